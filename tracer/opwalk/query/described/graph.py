"""The kept visits as a tree of calls, and that tree as a graph."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence

from opwalk.base.model import Call, Edge, Graph, NodeKind
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.values import Described, Items, Maybe, Value, is_known, shown
from opwalk.query.described.passages import passage_of
from opwalk.query.described.ranking import main_call
from opwalk.query.described.reasons import Reasons
from opwalk.query.described.work import Kept
from opwalk.query.routes import Routes
from opwalk.store.graph import Store

_OR = "; or "
_MOST_REASONS = 2
_MOST_NODES = 120


def calls_of(machine: Machine, kept: Kept, reasons: Reasons, edge: Edge | None = None) -> Call:
    """Calls that take the same route are counted, at the first of them."""
    visit, merged = kept.visit, dict[Hashable, Call]()
    heaviest = main_call(machine.store, kept)
    for order, (inner, because) in enumerate(zip(kept.calls, reasons.of(kept), strict=True)):
        made = inner.visit
        tree, file, line = made.site or (0, None, None)
        hop = Edge(visit.node.id, made.node.id, made.kind, tree, file, line, order, made.key)
        hop = _with_guard(machine.store, hop, inner.is_certain)._replace(
            main=inner is heaviest and (edge is None or edge.main),
            certain=inner.is_certain and (edge is None or edge.certain),
            because=because,
        )
        call = calls_of(machine, inner, reasons, hop)
        route = _route(call)
        merged[route] = _counted(merged[route], call) if route in merged else call
    tensors = (
        [shown(each) for each in _tensors(visit.arguments)] if visit.node.kind == NodeKind.OPERATOR else []
    )
    return Call(
        visit.node,
        edge,
        tuple(merged.values()),
        not kept.is_certain,
        1,
        tuple(tensors) if any(map(str.isalnum, "".join(tensors))) else (),
        visit.cut,
        kept.weight,
        passage_of(machine, visit),
    )


def _with_guard(store: Store, hop: Edge, is_certain: bool) -> Edge:
    """Values settle which function a sure call means. For any other, the index's doubt stands."""
    for known in store.out_edges(hop.source):
        if (known.target, known.line) == (hop.target, hop.line):
            return hop._replace(
                guard=known.guard, confidence=hop.confidence if is_certain else known.confidence
            )
    return hop


def _route(call: Call) -> Hashable:
    return call.node.id, call.is_open, call.cut, tuple(map(_route, call.calls))


def _counted(first: Call, again: Call) -> Call:
    """Two calls that only may run are as likely to be the two sides of one fork."""
    return _shared(first, again)._replace(times=1 if first.is_open else first.times + 1)


def _shared(first: Call, again: Call) -> Call:
    """What holds for both, since a condition's values or an operator's tensors may differ."""
    assert first.edge
    assert again.edge
    edge = _either(first.edge, again.edge)
    return first._replace(
        edge=edge,
        calls=tuple(_shared(*pair) for pair in zip(first.calls, again.calls, strict=True)),
        tensors=first.tensors if first.tensors == again.tensors else (),
        passage=first.passage.shared_with(again.passage),
    )


def _either(first: Edge, again: Edge) -> Edge:
    """A hop that is made twice. One sure call is reason enough; otherwise each has its own."""
    main = first.main or again.main
    if first.certain or again.certain:
        return (first if first.certain else again)._replace(main=main)
    reasons = [*dict.fromkeys(filter(None, [*(first.because or "").split(_OR), again.because]))]
    listed = [*reasons[:_MOST_REASONS], *["…"] * (len(reasons) > _MOST_REASONS)]
    return first._replace(main=main, because=_OR.join(listed) or None)


def _tensors(values: Sequence[Value]) -> Iterator[Value]:
    for value in values:
        held = value.value if type(value) is Maybe else value
        if isinstance(held, Described) and getattr(held.value, "is_defined", True) is not False:
            yield held
        elif type(held) is Items and is_known(held.value):
            yield from _tensors(held.value)


def trimmed(route: Call) -> Call:
    """Lesser calls lose their own until the graph is small enough to read."""
    lesser = route.lesser_first()

    def without(count: int) -> Call:
        folded = set(map(id, lesser[:count]))

        def kept(call: Call) -> Call:
            return call._replace(calls=() if id(call) in folded else tuple(map(kept, call.calls)))

        return kept(route)

    def fits(count: int) -> bool:
        return len({call.node.id for call in without(count).walk()}) <= _MOST_NODES

    return without(bisect_left(range(len(lesser)), True, key=fits))


def graph_of(store: Store, root: Call, notes: Sequence[str]) -> Graph:
    """The main route comes first, and the rest in order of execution."""
    routes, edges = Routes(store), dict[tuple[str, str], Edge]()
    routes.add_root(root.node)
    calls = sorted(root.walk(), key=lambda call: not (call.edge and call.edge.main))
    for call in calls:
        if call is not root and (edge := call.edge):
            routes.nodes.setdefault(edge.target, call.node)
            known = edges.get((edge.source, edge.target))
            edges[edge.source, edge.target] = _either(known, edge) if known else edge
    for edge in edges.values():
        routes.add([edge], main=edge.main)
    cuts = dict.fromkeys(
        f"{call.node.name} is not followed to its end: {call.cut}" for call in calls if call.cut
    )
    return routes.graph([*notes, *cuts])
