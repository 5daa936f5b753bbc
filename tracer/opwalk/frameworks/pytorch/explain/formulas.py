"""A `grad_fn`'s formula, and why an operator has none."""

import re
from collections.abc import Sequence

from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import EdgeKind, Node, NodeKind, Place, Reason
from opwalk.base.traits import NodeTrait
from opwalk.features.explain.entries import node_entry, place_of
from opwalk.features.explain.reach import name_entries, reaching
from opwalk.features.explain.rules import Context
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.explain.operators import overloads
from opwalk.frameworks.pytorch.query.table import table_rows

_GRAD_FN = re.compile(r"grad_fn=<([\w:]+)|<(\w+Backward\w{0,80})[ >]|evaluate_function: ([\w:]+)")
_MOST_LINES = 14
_MOST_MAKERS = 5


def entry_lines(context: Context, derivative: Node) -> list[Entry]:
    place = place_of(derivative)
    quoted = context.quote(place, derivative.end_line or 0, most=_MOST_LINES, depth=1) if place else []
    return [node_entry(derivative), *(line for line in quoted if not line.text.lstrip().startswith("#"))]


def formula(context: Context, derivative: Node) -> Section:
    return Section("Formula", tuple(entry_lines(context, derivative)))


def explain_formulas(context: Context, nodes: Sequence[Node]) -> Explanation:
    sections = [formula(context, node) for node in nodes]
    sections += _uses(context, nodes[0]) if len(nodes) == 1 else ()
    summary = f"{nodes[0].name} is the backward of {nodes[0].signature.partition('(')[0]}"
    return Explanation(ExplanationKind.DERIVATIVE, summary, tuple(sections))


def _uses(context: Context, derivative: Node) -> list[Section]:
    store = context.store
    called = map(store.node, dict.fromkeys(edge.target for edge in store.out_edges(derivative.id)))
    helpers = [
        n for n in called if n.kind == NodeKind.OPERATOR or (n.file and not n.traits & NodeTrait.METHOD)
    ]
    operators = [store.node(edge.source) for edge in store.in_edges(derivative.id)]
    operators.sort(key=lambda operator: operator.line or 0)
    recorded = [node_entry(operator) for operator in operators]
    recorded += name_entries(reaching(context, operators))[:1] if operators else []
    return [Section("It calls", tuple(map(node_entry, helpers))), Section("Recorded by", tuple(recorded))]


def backward_nodes(context: Context, text: str) -> list[Node]:
    """What `grad_fn=<...>`, or its bare name, stands for: a formula or a hand-written backward."""
    wrapped = _GRAD_FN.search(text)
    name = next(filter(None, wrapped.groups())) if wrapped else text
    name = name.rpartition("::")[2] if wrapped or "Backward" in name else name
    if not name.isidentifier() or not (wrapped or "Backward" in name):
        return []
    store = context.store
    for spellings in ([name], [f"{name}{number}" for number in range(10)]):
        if found := [n for each in spellings for n in store.by_name(each) if n.kind == NodeKind.DERIVATIVE]:
            return found
    written = [node for node in store.by_name("apply") if node.qualified.endswith(f"::{name}::apply")]
    # A custom Function's node is named after its class.
    custom = f"{name.removesuffix('Backward')}.backward"
    return written or [node for node in store.by_name("backward") if node.qualified.endswith(f".{custom}")]


def explain_written_backward(context: Context, backward: Node) -> Explanation:
    """A node that no formula describes, such as CopySlices or a custom Function's."""
    owner = re.split(r"::|\.", backward.qualified)[-2]
    making = re.compile(rf"(make_\w+<(\w+::)*|new (\w+::)*){owner}\b")
    makers = [
        Entry(holder.qualified, "", place, holder)
        for place in context.mentions(owner)
        if making.search(context.code_between(place, place.line))
        for holder in context.holders(place)[:1]
    ]
    sections = (
        Section("Backward", tuple(entry_lines(context, backward))),
        Section("Recorded by", tuple(makers[:_MOST_MAKERS])),
    )
    return Explanation(ExplanationKind.DERIVATIVE, f"{owner} has a hand-written backward", sections)


def explain_missing_derivative(context: Context, name: str, *, forward: bool) -> Explanation | None:
    """`name` is as the error gives it: an operator, or the text of a `not_implemented` call."""
    store = context.store
    namespace, _, local = name.rpartition("::")
    operators = overloads(store, re.split(r"\W", local)[0], namespace or terms.OPERATOR_NAMESPACE)
    operators = [node for node in operators if not node.traits & NodeTrait.OUT_VARIANT] or operators
    formula_files = [file for file in context.files if file[1].endswith(terms.DERIVATIVES_FILE)]
    refusing = [
        holder
        for tree, path in formula_files
        for number, line in enumerate(context.lines(tree, path), 1)
        if not forward and re.search(rf'not_implemented\w*\(\s*"{re.escape(name)}"', line)
        for holder in context.holders(Place(tree, path, number))[:1]
    ]
    own = {
        operator: [store.node(e.target) for e in store.out_edges(operator.id) if e.kind == EdgeKind.BACKWARD]
        for operator in operators
    }
    entries = [line for node in dict.fromkeys(refusing) for line in entry_lines(context, node)]
    formula_file = formula_files[0][1] if formula_files else terms.DERIVATIVES_FILE
    summary = f"the entry in {formula_file} marks the derivative for {name} as not implemented"
    if not refusing:
        lacking = [node for node in operators if not own[node] and not _is_composite(context, node)]
        entries = [node_entry(operator, f"has no entry in {formula_file}") for operator in lacking]
        written = dict.fromkeys(node for nodes in own.values() for node in nodes)
        entries += [line for node in written for line in entry_lines(context, node)]
        summary = f"{name} has no entry in {formula_file}"
        if not lacking:
            summary = f"{name} has an entry in {formula_file}"
            summary += "; forward mode needs a formula for each result" if forward else ""
    if not entries and not namespace:
        return None
    why = "is composite here, so it needs none" if operators else "is not an operator in this tree"
    entries = entries or [Entry(f"{name} {why}")]
    operators = [store.node(e.source) for node in refusing for e in store.in_edges(node.id)] or operators
    names = Section("Reached from", tuple(name_entries(reaching(context, operators))) if operators else ())
    return Explanation(ExplanationKind.ERROR, summary, (Section("Derivative", tuple(entries)), names))


def _is_composite(context: Context, operator: Node) -> bool:
    """Autograd sees through it, so it needs no formula."""
    return any(row.reason == Reason.ALIAS for row in table_rows(context.store, operator, "Autograd"))
