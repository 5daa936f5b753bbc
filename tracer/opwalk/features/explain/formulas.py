"""A `grad_fn`'s formula, and why an operator has none."""

import re

from opwalk.base.model import EdgeKind, Node, NodeKind, Place
from opwalk.base.traits import NodeTrait
from opwalk.features.explain.model import Entry, Explanation, Section, node_entry, place_of
from opwalk.features.explain.reach import name_entries, reaching
from opwalk.features.explain.sources import Sources
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.query.table import table_rows
from opwalk.link.symbols import operator_id

_GRAD_FN = re.compile(r"grad_fn=<([\w:]+)|<(\w+Backward\w*)[ >]|evaluate_function: ([\w:]+)")
_MOST_LINES = 14
_MOST_MAKERS = 5


def entry_lines(sources: Sources, derivative: Node) -> list[Entry]:
    place = place_of(derivative)
    quoted = sources.quote(place, derivative.end_line or 0, most=_MOST_LINES, depth=1) if place else []
    return [node_entry(derivative), *(line for line in quoted if not line.text.lstrip().startswith("#"))]


def formula_sections(sources: Sources, derivative: Node, *, brief: bool = False) -> list[Section]:
    store = sources.store
    formula = Section("Formula", tuple(entry_lines(sources, derivative)))
    if brief:
        return [formula]
    called = [
        store.node(target) for target in dict.fromkeys(e.target for e in store.out_edges(derivative.id))
    ]
    helpers = [
        n for n in called if n.kind == NodeKind.OPERATOR or (n.file and not n.traits & NodeTrait.METHOD)
    ]
    operators = [store.node(edge.source) for edge in store.in_edges(derivative.id)]
    operators.sort(key=lambda operator: operator.line or 0)
    recorded = [node_entry(operator) for operator in operators]
    recorded += name_entries(reaching(store, operators))[:1] if operators else []
    return [
        formula,
        *[Section("It calls", tuple(map(node_entry, helpers)))] * bool(helpers),
        Section("Recorded by", tuple(recorded)),
    ]


def backward_nodes(sources: Sources, text: str) -> list[Node]:
    """What `grad_fn=<...>`, or its bare name, stands for: a formula or a hand-written backward."""
    wrapped = _GRAD_FN.search(text)
    name = next(filter(None, wrapped.groups())) if wrapped else text
    name = name.rpartition("::")[2] if wrapped or "Backward" in name else name
    if not name.isidentifier() or not (wrapped or "Backward" in name):
        return []
    store = sources.store
    for spellings in ([name], [f"{name}{number}" for number in range(10)]):
        if found := [
            n for spelling in spellings for n in store.by_name(spelling) if n.kind == NodeKind.DERIVATIVE
        ]:
            return found
    written = [node for node in store.by_name("apply") if node.qualified.endswith(f"::{name}::apply")]
    # A custom Function's node is named after its class.
    custom = f"{name.removesuffix('Backward')}.backward"
    return written or [node for node in store.by_name("backward") if node.qualified.endswith(f".{custom}")]


def explain_written_backward(sources: Sources, backward: Node) -> Explanation:
    """A node that no formula describes, such as CopySlices or a custom Function's."""
    owner = re.split(r"::|\.", backward.qualified)[-2]
    making = re.compile(rf"(make_\w+<(\w+::)*|new (\w+::)*){owner}\b")
    makers = [
        Entry(holder.qualified, "", place, holder)
        for place in sources.mentions(owner)
        if making.search(sources.code_between(place, place.line))
        for holder in sources.holders(place)[:1]
    ]
    sections = (
        Section("Backward", tuple(entry_lines(sources, backward))),
        *[Section("Recorded by", tuple(makers[:_MOST_MAKERS]))] * bool(makers),
    )
    return Explanation("derivative", f"{owner} has a hand-written backward", sections)


def explain_missing_derivative(sources: Sources, name: str, *, forward: bool) -> Explanation | None:
    """`name` is as the error gives it: an operator, or the text of a `not_implemented` call."""
    store = sources.store
    namespace, _, local = name.rpartition("::")
    overloads = torch_symbols(store.symbols).overloads(
        namespace or terms.OPERATOR_NAMESPACE, re.split(r"\W", local)[0]
    )
    operators = [store.node(operator_id(overload.schema.qualified)) for overload in overloads]
    operators = [node for node in operators if not node.traits & NodeTrait.OUT_VARIANT] or operators
    formula_files = [file for file in sources.files if file[1].endswith(terms.DERIVATIVES_FILE)]
    refusing = [
        holder
        for tree, path in formula_files
        for number, line in enumerate(sources.lines(tree, path), 1)
        if not forward and re.search(rf'not_implemented\w*\(\s*"{re.escape(name)}"', line)
        for holder in sources.holders(Place(tree, path, number))[:1]
    ]
    own = {
        operator: [store.node(e.target) for e in store.out_edges(operator.id) if e.kind == EdgeKind.BACKWARD]
        for operator in operators
    }
    entries = [line for node in dict.fromkeys(refusing) for line in entry_lines(sources, node)]
    formula_file = formula_files[0][1] if formula_files else terms.DERIVATIVES_FILE
    summary = f"the entry in {formula_file} marks the derivative for {name} as not implemented"
    if not refusing:
        lacking = [
            operator for operator in operators if not own[operator] and not _is_composite(sources, operator)
        ]
        entries = [node_entry(operator, f"has no entry in {formula_file}") for operator in lacking]
        entries += [
            line
            for node in dict.fromkeys(node for nodes in own.values() for node in nodes)
            for line in entry_lines(sources, node)
        ]
        summary = f"{name} has no entry in {formula_file}"
        if not lacking:
            summary = f"{name} has an entry in {formula_file}"
            summary += "; forward mode needs a formula for each result" if forward else ""
    if not entries and not namespace:
        return None
    entries = entries or [
        Entry(
            f"{name} is not an operator in this tree"
            if not operators
            else f"{name} is composite here, so it needs none"
        )
    ]
    operators = [store.node(e.source) for node in refusing for e in store.in_edges(node.id)] or operators
    names = Section("Reached from", tuple(name_entries(reaching(store, operators))) if operators else ())
    return Explanation("error", summary, (Section("Derivative", tuple(entries)), names))


def _is_composite(sources: Sources, operator: Node) -> bool:
    """Autograd sees through it, so it needs no formula."""
    return any(row.reason == "alias" for row in table_rows(sources.store, operator, "Autograd"))
