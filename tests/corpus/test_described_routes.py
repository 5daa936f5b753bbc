"""Operators that a run of the 2.6.0 wheel reaches, and near misses that it does not."""

import pytest


@pytest.mark.parametrize(
    ("call", "runs", "never"),
    [
        ("i8[7] == 1", "eq.Scalar", "eq.Tensor"),
        ("torch.nonzero(f32[5], as_tuple=True)", "nonzero_numpy", "nonzero.out"),
        ("torch.std(f32[3, 4], 1)", "std.dim", "std"),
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
