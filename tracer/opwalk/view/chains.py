"""Cuts a graph into unbranched chains, in the order a reader should meet them."""

from typing import NamedTuple

from opwalk.base.model import Edge, Graph, Node


class Chain(NamedTuple):
    origin: Node | None  # the node it branches from; None when it starts at a root
    steps: list[tuple[Edge | None, Node]]
    rejoins: bool  # its last node was met before


def chains(graph: Graph) -> list[Chain]:
    """Every edge and root appears once. The main route is the first chain."""
    unused: dict[str, list[Edge]] = {}
    for edge in reversed(graph.edges):
        unused.setdefault(edge.source, []).append(edge)
    met: set[str] = set()

    def follow(origin: Node | None, edge: Edge | None, node: Node) -> Chain:
        steps = [(edge, node)]
        while node.id not in met:
            met.add(node.id)
            if not unused.get(node.id) or (edge and edge.main and not unused[node.id][-1].main):
                return Chain(origin, steps, rejoins=False)
            edge = unused[node.id].pop()
            node = graph.nodes[edge.target]
            steps.append((edge, node))
        return Chain(origin, steps, rejoins=True)

    found = []
    for edge in graph.edges:
        if edge.source not in met:
            found.append(follow(None, None, graph.nodes[edge.source]))
        # A node's branches stay together, where the likeliest of them belongs.
        is_next = bool(unused[edge.source]) and unused[edge.source][-1] is edge
        while is_next and unused[edge.source]:
            branch = unused[edge.source].pop()
            found.append(follow(graph.nodes[edge.source], branch, graph.nodes[branch.target]))
    return found + [follow(None, None, graph.nodes[root]) for root in graph.roots if root not in met]
