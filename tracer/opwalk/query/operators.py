"""The operators that a name stands for."""

from collections.abc import Sequence

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.store.graph import Store


def bound_operators(store: Store, starts: Sequence[Node]) -> list[Node]:
    """Those that it is, or that aliases and bindings alone lead to."""
    nodes = starts
    while nodes and nodes[0].kind in (NodeKind.PYTHON, NodeKind.BINDING):
        edges = [edge for node in nodes for edge in store.out_edges(node.id)]
        if not (nodes[0].kind == NodeKind.BINDING and nodes[0].generated):
            edges = [edge for edge in edges if edge.kind in (EdgeKind.ALIAS, EdgeKind.BIND)]
        nodes = [store.node(edge.target) for edge in edges]
    return [node for node in dict.fromkeys(nodes) if node.kind == NodeKind.OPERATOR]


def operators_behind(store: Store, starts: list[Node]) -> list[Node]:
    """Those that it is bound to, or else the first that its trace meets."""
    if bound := bound_operators(store, starts):
        return bound
    from opwalk.query.trace import trace

    met = trace(store, starts, None, backward=False).nodes.values()
    return [node for node in met if node.kind == NodeKind.OPERATOR][:1]
