"""Modes, Inductor, collectives, Metal and libtorch on PyTorch's own source."""

import pytest


def names(graph):
    return {node.name for node in graph.nodes.values()}


@pytest.mark.parametrize(
    ("call", "options", "shown", "never"),
    [
        (
            "F.linear(f32[4, 8], f32[2, 8])",
            {"device": "cuda", "under": "autocast"},
            "cublasGemmEx",
            "cublasSgemm",
        ),
        ("torch.mm(f32[4, 5], f32[5, 6])", {"under": "vmap"}, "aten::bmm", "addmm_impl_cpu_"),
        ("dist.all_reduce(f32[8])", {"device": "cuda"}, "ncclAllReduce", "gloo::allreduce"),
        ("dist.all_reduce(f32[8])", {"device": "cpu"}, "gloo::allreduce", "ncclAllReduce"),
        ("torch.exp(f32[8])", {"device": "mps"}, "exp_kernel", "exp_complex_kernel"),
        ("f32[8].cpu().to('mps')", {"device": "mps"}, "MPSStream::copy_and_sync", "autorelease"),
    ],
)
def test_the_route(corpus, call, options, shown, never):
    found = names(corpus.index().trace(call, **options))
    assert shown in found
    assert never not in found


@pytest.mark.parametrize(
    ("operator", "fate"),
    [("exp", "lowered"), ("histc", "fallback"), ("_softmax", "decomposed"), ("special_bessel_j1", "lowered")],
)
def test_what_inductor_does(corpus, operator, fate):
    rows = corpus.index().table(f"aten::{operator}.default")[0].rows
    usual = next(row for row in rows if row.key == "Inductor")
    assert usual.reason == fate
    assert usual.kernel.file
