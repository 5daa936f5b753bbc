"""A `grad_fn`'s formula, and why an operator has none."""

import re
from collections.abc import Sequence

from opwalk.base.diagnosis import MissingDerivative
from opwalk.base.explained import Derivative, Formula, citation
from opwalk.base.model import EdgeKind, Node, NodeKind, Place, Reason, place_of
from opwalk.base.traits import NodeTrait
from opwalk.features.explain.reach import reach_of
from opwalk.features.explain.rules import Context, Known
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.explain.operators import overloads
from opwalk.frameworks.pytorch.query.table import table_rows

_GRAD_FN = re.compile(r"grad_fn=<([\w:]+)|<(\w+Backward\w{0,80})[ >]|evaluate_function: ([\w:]+)")
_MOST_LINES = 14
_MOST_MAKERS = 5


def _formula(context: Context, derivative: Node) -> Formula:
    place = place_of(derivative)
    return Formula(derivative, place and context.quote(place, derivative.end_line or 0, most=_MOST_LINES))


def explain_formulas(context: Context, nodes: Sequence[Node]) -> Derivative:
    store, first = context.store, nodes[0]
    found = Derivative(tuple(_formula(context, node) for node in nodes), first.signature.partition("(")[0])
    if len(nodes) > 1:
        return found
    called = map(store.node, dict.fromkeys(edge.target for edge in store.out_edges(first.id)))
    helpers = [
        n for n in called if n.kind == NodeKind.OPERATOR or (n.file and not n.traits & NodeTrait.METHOD)
    ]
    operators = [store.node(edge.source) for edge in store.in_edges(first.id)]
    operators.sort(key=lambda operator: operator.line or 0)
    reach = reach_of(context, operators) if operators else None
    return found._replace(helpers=tuple(helpers), recorders=tuple(map(citation, operators)), reach=reach)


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


def explain_written_backward(context: Context, backward: Node) -> Derivative:
    """A node that no formula describes, such as CopySlices or a custom Function's."""
    owner = re.split(r"::|\.", backward.qualified)[-2]
    making = re.compile(rf"(make_\w+<(\w+::)*|new (\w+::)*){owner}\b")
    makers = [
        citation(holder, place)
        for place in context.mentions(owner)
        if making.search(context.code_between(place, place.line))
        for holder in context.holders(place)[:1]
    ]
    return Derivative((_formula(context, backward),), owner, True, recorders=tuple(makers[:_MOST_MAKERS]))


def missing_derivative(context: Context, name: str, *, forward: bool) -> Known | None:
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
    written = dict.fromkeys(refusing or (node for nodes in own.values() for node in nodes))
    lacking = [
        node for node in operators if not refusing and not own[node] and not _is_composite(context, node)
    ]
    if not (written or lacking or namespace):
        return None
    file = formula_files[0][1] if formula_files else terms.DERIVATIVES_FILE
    formulas = tuple(_formula(context, node) for node in written)
    cause = MissingDerivative(name, file, forward, bool(refusing), formulas, tuple(lacking), bool(operators))
    return Known(
        cause, [store.node(e.source) for node in refusing for e in store.in_edges(node.id)] or operators
    )


def _is_composite(context: Context, operator: Node) -> bool:
    """Autograd sees through it, so it needs no formula."""
    return any(row.reason == Reason.ALIAS for row in table_rows(context.store, operator, "Autograd"))
