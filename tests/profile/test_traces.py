"""A trace's kernels are charged to the right rows, and lead to their source."""

import pytest

from opwalk import NotFoundError
from traces import EACH, SOFTMAX, SUM, backward, events, frame, launch, op, span, step, write


@pytest.fixture
def profile_of(index, tmp_path):
    def profile(*threads, within=None, change=lambda listed: listed, **options):
        return index.profile(write(tmp_path / "t.json", change(events(*threads, **options))), within=within)

    return profile


def names(row):
    return [stage.node.name for stage in row.route]


def kernel_row(profile_of, operator, inputs, kernel):
    (row,) = profile_of([op(operator, inputs, launch((kernel, 5)))]).kernels
    return row


def test_backward_is_charged_to_the_module_and_line_that_caused_it(profile_of):
    found = profile_of(*step())
    assert (found.clock, found.microseconds, found.backward) == ("device", 1000, 300)
    assert [(row.path, row.forward, row.backward) for row in found.modules] == [
        (("Net_0",), 690, 300),
        (("Net_0", "Linear_1"), 400, 300),
        (("Net_0", "Linear_12"), 200, 0),
    ]
    assert [(*row.line[:2], row.forward, row.backward) for row in found.lines] == [
        ("model.py", 10, 400, 300),
        ("model.py", 20, 200, 0),
        ("model.py", 30, 90, 0),
        ("train.py", 3, 10, 0),
    ]
    assert [row[:3] for row in found.operators[:3]] == [
        ("aten::mm", 2, 700),
        ("aten::softmax", 1, 200),
        ("aten::add", 2, 90),
    ]


def test_the_last_operator_to_show_a_number_made_its_step(profile_of):
    number = {"Sequence number": 5}
    forward = [frame("a.py(1): first", op("add", **number)), frame("a.py(7): second", op("mm", **number))]
    found = profile_of(forward, [backward("MmBackward0", 5, op("mm", "", launch((SUM, 9))))])
    assert [(row.line.function, row.backward) for row in found.lines] == [("second", 9)]


@pytest.mark.parametrize(("within", "time"), [("Linear_1", 700), ("model.py:20", 200), ("step", 10)])
def test_within_takes_whole_names(profile_of, within, time):
    assert profile_of(*step(), within=within).microseconds == time


def test_within_a_name_that_is_not_there(profile_of):
    with pytest.raises(NotFoundError, match="is named 'Linear'"):
        profile_of(*step(), within="Linear")


def test_the_old_format_has_exact_lines_in_each_operator(profile_of):
    stack = "/env/lib/python3.7/site-packages/torch/nn/functional.py(1): linear;train.py(46): <module>"
    forward = op("mm", "", launch((SUM, 4)), **{"Call stack": stack, "Sequence number": 2})
    derivative = op(
        "MmBackward", "", op("mm", "", launch((SUM, 6))), **{"Sequence number": 2, "Fwd thread id": 1}
    )
    found = profile_of([span("user_annotation", "ProfilerStep#3", forward)], [derivative], is_old=True)
    ((line, *times, operator),) = found.lines
    assert (line[:4], times, operator) == (("train.py", 46, "<module>", True), [4, 6], "aten::mm")
    assert not found.modules


def test_a_kernel_belongs_to_the_operator_around_its_launch_whatever_its_number_says(profile_of):
    def misnumbered(listed):
        for event in listed:
            event["args"]["External id"] = 1
        return listed

    graph = launch((SUM, 1), (SUM, 1), name="cudaGraphLaunch")
    found = profile_of(
        [op("mean"), op("gelu", "", op("add", "", launch((SUM, 5)))), graph], change=misnumbered
    )
    assert [(row.operator, row.calls) for row in found.kernels] == [("aten::add", 1), (None, 2)]


def test_a_kernel_with_no_launch_has_no_operator(profile_of):
    found = profile_of(*step(), change=lambda listed: [e for e in listed if e["name"] != "cudaLaunchKernel"])
    assert [row.operator for row in found.kernels if row.kernel == SUM] == [None]
    assert any("5 kernels and transfers have no operator" in note for note in found.notes)


@pytest.mark.parametrize(("sizes", "host"), [("4x32", "narrow_rows"), ("4x33", "wide_rows")])
def test_the_recorded_shapes_choose_the_route(profile_of, sizes, host):
    row = kernel_row(profile_of, "softmax", f"float:{sizes} 1", SOFTMAX)
    assert names(row) == ["aten::softmax", "softmax_cuda", host, "softmax_rows"]
    assert row.call == f"torch.ops.aten.softmax.default(f32[{sizes.replace('x', ', ')}], 1)"


def test_a_shared_kernel_leads_on_to_its_functor(profile_of):
    row = kernel_row(profile_of, "add", "", SUM)
    wrapped = ["each_element", "PairFunctor::operator()", "SumFunctor::operator()"]
    assert names(row) == ["aten::add", "add_cuda", "launch_each", *wrapped]
    assert (row.label, str(row.source)) == (
        "each_element<SumFunctor>",
        "aten/src/ATen/native/cuda/Kernels.cu:4",
    )


@pytest.mark.parametrize(
    ("inputs", "kernel", "end"),
    [
        ("float:4x8 float:8x8", "ampere_sgemm_64x64_nn", ["gemm_float", "cublasSgemm"]),
        ("float:2x4x8 float:8x8", "a_name_that_says_nothing", ["gemm_half", "cublasGemmEx"]),
        ("", "ampere_sgemm_64x64_nn", ["mm_cuda", "cuBLAS"]),
    ],
)
def test_a_vendors_kernel_leads_to_the_call_that_is_sure(profile_of, inputs, kernel, end):
    row = kernel_row(profile_of, "mm", inputs, kernel)
    assert (row.library, names(row)[-2:]) == ("cuBLAS", end)


def test_another_releases_kernel_gets_a_note_and_no_wrong_source(profile_of):
    gone = [(EACH.format("GoneFunctor"), "add"), ("at::native::new_product(float*)", "mm")]
    found = profile_of([op(name, "float:4x8 float:8x8", launch((kernel, 5))) for kernel, name in gone])
    assert [(row.source, row.library) for row in found.kernels] == [(None, None)] * 2
    assert "this source lacks GoneFunctor, new_product" in found.notes[-1]


def test_rocm_has_the_same_rows(profile_of):
    wait = span("cuda_runtime", "hipMemcpyWithStream")
    product = launch(("Cijk_Alik_Bljk_SB_MT64x64", 5), name="hipExtModuleLaunchKernel")
    found = profile_of([op("mm", "float:4x8 float:8x8", product), op("item", "", wait)])
    assert (found.kernels[0].library, names(found.kernels[0])[-1]) == ("rocBLAS or hipBLASLt", "cublasSgemm")
    assert [row.kind for row in found.findings] == ["sync"]


@pytest.mark.parametrize(("name", "is_shown"), [("made.py", True), ("secret.txt", False)])
def test_a_compiled_kernel_names_its_operators_and_its_file(profile_of, tmp_path, name, is_shown):
    kernel = "triton_poi_fused_add_gelu_3"
    (tmp_path / name).write_text(f"import triton\n\ndef {kernel}(x):\n    pass\n")
    call = span("cpu_op", kernel, launch((kernel, 5)), kernel_file=str(tmp_path / name))
    (row,) = profile_of([op("CompiledFunction", "", call)]).kernels
    assert (row.operator, row.fused) == ("CompiledFunction", ("aten::add", "aten::gelu"))
    assert (row.generated and row.generated.line) == (3 if is_shown else None)


def test_a_bare_trace_says_which_options_add_the_rest(profile_of):
    notes = " ".join(profile_of([op("add", "", launch((SUM, 5)))]).notes)
    assert "with_stack=True" in notes
    assert "record_shapes=True" in notes
    assert "with_stack=True" not in " ".join(profile_of(*step()).notes)
