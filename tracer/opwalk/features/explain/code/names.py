"""A name that the graph has: an operator, a function, a Python name or a derivative."""

from collections.abc import Sequence
from contextlib import suppress

from opwalk.base.errors import NotFoundError
from opwalk.base.explained import Function, Name
from opwalk.base.model import Graph, Node, NodeKind, lines_in
from opwalk.features.explain.code.conversions import conversions
from opwalk.features.explain.reach import reach_of
from opwalk.features.explain.rules import Context
from opwalk.query.names import candidates
from opwalk.query.trace import trace


def explain_name(context: Context, text: str) -> Name | None:
    with suppress(NotFoundError):
        return explain_nodes(context, candidates(context.store, text, suggest=False))
    return None


def explain_nodes(context: Context, nodes: Sequence[Node]) -> Name:
    if declared := context.rules.declared_nodes(context, nodes):
        return declared
    first = nodes[0]
    same = [node for node in nodes if node.qualified == first.qualified]
    if first.kind == NodeKind.PYTHON:
        return Function(tuple(nodes), onward=_main_route(trace(context.store, same, None, backward=False)))
    lines = lines_in(first)
    signatures = context.rules.signatures(context, first, lines)
    return Function(
        tuple(nodes), reach_of(context, same), None, signatures, conversions(context, first, lines)
    )


def _main_route(graph: Graph) -> Graph | None:
    edges = tuple(edge for edge in graph.edges if edge.main)
    kept = {end: graph.nodes[end]._replace(folded=0) for e in edges for end in (e.source, e.target)}
    return Graph(graph.trees, (edges[0].source,), kept, edges) if edges else None
