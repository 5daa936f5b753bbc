"""The Python interface."""

import pytest

import opwalk


def test_a_node_from_one_answer_is_a_name_for_the_next(blend_tree):
    with opwalk.open_index(blend_tree) as index:
        (kernel,) = index.search("blend_elements", limit=1)
        assert index.show(kernel)[0].text.startswith("__global__ void blend_elements")
        callers = index.callers(kernel)
        route = index.trace(callers.nodes[callers.roots[0]], to=kernel)
        assert route.edges[-1].target == kernel.id
        operator = next(node for node in route.nodes.values() if node.kind == "operator")
        assert index.table(operator)[0].rows[0].kernel.qualified == "at::native::blend"
        assert route.nodes.keys() < index.export().nodes.keys()


def test_failures_are_typed_and_carry_suggestions(blend_tree, tmp_path):
    with pytest.raises(opwalk.InputError, match="no such folder"):
        opwalk.open_index(tmp_path / "absent")
    with opwalk.open_index(blend_tree) as index:
        with pytest.raises(opwalk.NotFoundError) as unknown:
            index.trace("torch.smoth")
        with pytest.raises(opwalk.AmbiguousError) as ambiguous:
            index.trace("blend_kernel")
    assert unknown.value.suggestions[0].startswith("torch.smooth")
    assert len(ambiguous.value.suggestions) == 2


def test_a_closed_index_says_so(blend_tree):
    with opwalk.open_index(blend_tree) as index:
        index.trace("blend")
    index.close()
    for question in (index.trace, index.callers, index.table, index.search, index.show):
        with pytest.raises(opwalk.InputError, match="closed"):
            question("blend")
    with pytest.raises(opwalk.InputError, match="closed"):
        index.export()
    assert index.trees[0].root == blend_tree
