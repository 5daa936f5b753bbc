"""Operators that a run of the 2.6.0 wheel reaches, and near misses that it does not."""

import pytest


@pytest.mark.parametrize(
    ("call", "runs", "never"),
    [
        ("i8[7] == 1", "eq.Scalar", "eq.Tensor"),
        ("torch.nonzero(f32[5], as_tuple=True)", "nonzero_numpy", "nonzero.out"),
        ("torch.std(f32[3, 4], 1)", "std.dim", "std"),
        ("torch.add(f32[3], 2, f32[3])", "add.Tensor", "add.Scalar"),
        ("f32[2, 4].addmm(0.5, f32[2, 3], f32[3, 4])", "addmm", "addmm.out"),
        ("torch.sub(f32[3], 2, f32[3], out=f32[3])", "sub.out", "sub.Tensor"),
        ("bool(f32[1])", "is_nonzero", "nonzero"),
        ("f32[1].item()", "_local_scalar_dense", "_to_copy"),
        ("torch.range(0, 3)", "range.step", "range"),
        ("F.dropout(f32[3, 4], 0.2)", "mul.Tensor", "mul_.Tensor"),
        ("torch.einsum('bik,bkj->bij', f32[2, 3, 4], f32[2, 4, 5])", "bmm", "mul.Tensor"),
        ("f32[4, 5].to_sparse_csr().relu()", "relu", "ccol_indices"),
    ],
)
def test_the_operator_that_runs_is_certain(corpus, call, runs, never):
    graph = corpus.index().trace(call)
    certain = {graph.nodes[edge.target].qualified for edge in graph.edges if edge.certain}
    assert graph.raises is None
    assert f"aten::{runs}" in certain
    assert f"aten::{never}" not in {node.qualified for node in graph.nodes.values()}


@pytest.mark.parametrize("device", ["hpu", "xpu", "privateuse1"])
def test_a_backend_from_another_tree_is_not_said_to_lack_a_kernel(corpus, device):
    assert corpus.index().trace("torch.cumsum(f32[3], 0)", device=device).raises is None


def test_an_unknown_dtype_is_named_as_what_ends_a_route(cli, corpus, monkeypatch):
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    answer = cli("trace", "torch.mm(x, f32[3, 3])", "--device", "cuda", "--src", corpus.index().trees[0].root)
    assert "gemm it calls depends on a type that is unknown" in answer.out


def test_a_list_of_unknown_items_takes_the_overload_that_its_declared_type_does(corpus):
    graph = corpus.index().trace("torch.isin(f32[5], f32[20])", unfold_all=True)
    assert "aten::index_put_" in {node.qualified for node in graph.nodes.values()}


def test_a_binding_with_no_operator_is_given_its_tensor(corpus):
    assert corpus.index().trace("f32[3].numpy()", device="cpu").raises is None
    assert "can't convert cuda:0" in corpus.index().trace("f32[3].numpy()", device="cuda").raises.message
