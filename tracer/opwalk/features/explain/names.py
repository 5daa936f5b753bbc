"""A name that the graph has: an operator, a function, a Python name or a `grad_fn`."""

from collections.abc import Sequence

from opwalk.base.model import DispatchTable, Node, NodeKind
from opwalk.features.explain.conversions import conversion_sections
from opwalk.features.explain.formulas import formula_sections
from opwalk.features.explain.model import Explanation, Section, full_name, more, node_entry
from opwalk.features.explain.positions import position_sections
from opwalk.features.explain.reach import main_route, name_entries, reach_section, reaching
from opwalk.features.explain.sources import Sources
from opwalk.frameworks.pytorch.devices import device_of_key
from opwalk.frameworks.pytorch.query.table import dispatch_table, table_rows
from opwalk.query.trace import trace
from opwalk.store.graph import Store

_MOST_DEFINITIONS = 8
_KINDS = {"python": "Python name", "external": "call out of the tree", "stub": "dispatch stub"}


def definitions(nodes: Sequence[Node], title: str = "Definition") -> Section:
    entries = [
        node_entry(
            n, n.signature if n.kind in (NodeKind.OPERATOR, NodeKind.EXTERNAL) else "generated" * n.generated
        )
        for n in nodes[:_MOST_DEFINITIONS]
    ]
    rest = more(len(nodes), _MOST_DEFINITIONS)
    return Section(title, (*entries, *rest))


def backend_table(store: Store, operator: Node, asked: str = "Autograd") -> DispatchTable:
    """The backends that have a kernel of their own, and the key that was asked about."""
    table = dispatch_table(store, operator)
    rows = [r for r in table.rows if r.kernel and r.reason != "fallback" and device_of_key(r.key)]
    asked_rows = [] if any(row.key == asked for row in rows) else table_rows(store, operator, asked)
    return table._replace(rows=(*rows, *asked_rows))


def explain_nodes(sources: Sources, nodes: Sequence[Node]) -> Explanation:
    store, first = sources.store, nodes[0]
    if first.kind == NodeKind.DERIVATIVE:
        sections = [
            section for node in nodes for section in formula_sections(sources, node, brief=len(nodes) > 1)
        ]
        operator = first.signature.partition("(")[0]
        return Explanation("derivative", f"{first.name} is the backward of {operator}", tuple(sections))
    same = [node for node in nodes if node.qualified == first.qualified]
    if first.kind == NodeKind.OPERATOR:
        sections = [
            Section("Dispatch table", table=backend_table(store, first)),
            *[definitions(nodes[1:], "Other overloads")] * (len(nodes) > 1),
            Section("Reached from", tuple(name_entries(reaching(store, [first]))[:1])),
        ]
    elif first.kind == NodeKind.PYTHON:
        route = main_route(trace(store, same, None, backward=False))
        sections = [definitions(nodes), Section("Main route", graph=route)]
    else:
        lines = range(first.line or 0, (first.end_line or 0) + 1)
        sections = [
            definitions(nodes),
            *position_sections(sources, first, lines),
            *conversion_sections(sources, first, lines.start, lines.stop - 1),
            reach_section(store, same),
        ]
    kind = _KINDS.get(first.kind, first.kind)
    summary = f"{full_name(first)} is {'an' if kind[0] in 'aeiou' else 'a'} {kind}"
    return Explanation("name", summary, tuple(s for s in sections if s.entries or s.table or s.graph))
