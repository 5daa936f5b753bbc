"""What only a GPU's trace shows. test_on_pytorch.py plants the rest in real models."""

import pytest

from traces import SUM, events, launch, op, span, write

WAIT = span("cuda_runtime", "cudaStreamSynchronize", own=50)
KERNEL = launch((SUM, 7))


def transfer(direction):
    copy = launch((f"Memcpy {direction}", 3), name="cudaMemcpyAsync", category="gpu_memcpy")
    return op("to", "", op("_to_copy", "", op("copy_", "", copy, WAIT)))


def converted(source, target, *inner):
    return op("to", "", op("_to_copy", "", op("copy_", f"{target}:8 {source}:8", *inner)))


@pytest.mark.parametrize(
    ("call", "kind", "microseconds", "words"),
    [
        (transfer("DtoH"), "sync", 58, "from the GPU to the host"),
        (transfer("HtoD"), "sync", 58, "without non_blocking=True"),
        (op("index", "", op("nonzero", "", WAIT)), "sync", 54, "indexing with a mask"),
        (op("mul", "c10::Half:8 float:8", KERNEL), "cast", 7, "mixes f16[8] with f32[8]"),
        (
            op("reshape", "", op("clone", "float:2x3/1x2", op("copy_", "", KERNEL))),
            "copy",
            7,
            "strides [1, 2]",
        ),
        (op("_foreach_add_", "", *[op("add_", "", KERNEL)] * 2), "fallback", 14, "a kernel for each tensor"),
        (op("lstm", "", *[op("_thnn_fused_lstm_cell", "", KERNEL)] * 3), "fallback", 21, "without cuDNN"),
    ],
)
def test_waste_is_found_once_with_its_cost(index, tmp_path, call, kind, microseconds, words):
    (found,) = index.profile(write(tmp_path / "t.json", events([call, op("add", "", KERNEL)]))).findings
    assert (found.kind, found.calls, found.microseconds) == (kind, 1, microseconds)
    assert words in found.message


def test_what_was_asked_for_or_costs_nothing_is_no_finding(index, tmp_path):
    autocast = op("mm", "c10::Half:8 float:8", converted("float", "c10::Half", KERNEL), op("mm"))
    calls = [
        span("cuda_runtime", "cudaDeviceSynchronize"),
        op("item", "float:", op("_local_scalar_dense", "float:")),  # of a tensor on the host
        op("contiguous", "float:2x3/1x2", op("clone", "float:2x3/1x2", op("copy_", "", KERNEL))),
        op("mul", "c10::Half:8 double:", KERNEL),
        op("sum", "bool:8", converted("bool", "long", KERNEL)),
        converted("float", "double", KERNEL),
        autocast,
    ]
    assert index.profile(write(tmp_path / "t.json", events(calls))).findings == ()
