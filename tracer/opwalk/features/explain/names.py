"""A name that the graph has: an operator, a function, a Python name or a derivative."""

from collections.abc import Sequence

from opwalk.base.explanation import Explanation, ExplanationKind, Section
from opwalk.base.model import Node, NodeKind
from opwalk.features.explain.conversions import conversion_section
from opwalk.features.explain.entries import full_name, more, node_entry
from opwalk.features.explain.reach import main_route, reach_section
from opwalk.features.explain.rules import Context
from opwalk.query.trace import trace

_MOST_DEFINITIONS = 8
_KINDS = {"python": "Python name", "external": "call out of the tree", "stub": "dispatch stub"}


def definitions(nodes: Sequence[Node], title: str = "Definition") -> Section:
    signed = (NodeKind.OPERATOR, NodeKind.EXTERNAL)
    entries = [node_entry(n, n.signature if n.kind in signed else "generated" * n.generated) for n in nodes]
    return Section(title, (*entries[:_MOST_DEFINITIONS], *more(len(nodes), _MOST_DEFINITIONS)))


def what_it_is(node: Node) -> str:
    kind = _KINDS.get(node.kind, node.kind)
    return f"{full_name(node)} is {'an' if kind[0] in 'aeiou' else 'a'} {kind}"


def explain_nodes(context: Context, nodes: Sequence[Node]) -> Explanation:
    if declared := context.rules.declared_nodes(context, nodes):
        return declared
    first = nodes[0]
    same = [node for node in nodes if node.qualified == first.qualified]
    if first.kind == NodeKind.PYTHON:
        route = main_route(trace(context.store, same, None, backward=False))
        sections = [definitions(nodes), Section("Main route", graph=route)]
    else:
        lines = range(first.line or 0, (first.end_line or 0) + 1)
        sections = [
            definitions(nodes),
            *context.rules.code_sections(context, first, lines),
            conversion_section(context, first, lines.start, lines.stop - 1),
            reach_section(context, same),
        ]
    return Explanation(ExplanationKind.NAME, what_it_is(first), tuple(sections))
