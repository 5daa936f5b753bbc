"""The shortest routes along the index's edges: up from some code to Python, or down from a call to code."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from opwalk.base.explained import Reach
from opwalk.base.guards import is_negated
from opwalk.base.model import Confidence, Edge, EdgeKind, Graph, Node, NodeKind, is_wrapper
from opwalk.base.names import name_words, without_overload
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.features.explain.rules import Context
from opwalk.query.frontier import Frontier
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_MOST_ABOVE, _MOST_BELOW, _MOST_TO_MEET = 600, 1200, 80  # nodes that a search visits
_MOST_NAMES = 12
MOST_ENDS = 16
_SHARED_BY = 4  # with more operators than this above it, code has no route of its own
_SLACK, _WIDE_SLACK = 3.0, 9.0  # past the nearest find, a search goes on for this long
# A hop costs 1. These are added to it.
_DOUBTS = {Confidence.EXACT: 0.0, Confidence.INFERRED: 0.5, Confidence.AMBIGUOUS: 1.0}
_GUARDED = _VARIANT = 0.25
_ASIDE = 3.0  # into another operator


class Route(NamedTuple):
    cost: float
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...] = ()

    def graph(self, store: Store) -> Graph | None:
        """As in a trace, a generated wrapper is stepped over."""
        kept, edges = [self.nodes[0]], list[Edge]()
        hop = None
        for edge, node in zip(self.edges, self.nodes[1:], strict=True):
            hop = (hop or edge)._replace(target=node.id, main=True)
            if not is_wrapper(node) and node not in kept:
                kept.append(node)
                edges.append(hop)
                hop = None
        return Graph(store.trees, (kept[0].id,), {n.id: n for n in kept}, tuple(edges)) if edges else None


def _cost(store: Store, caller: Node, edge: Edge, callee: Node, device: str | None) -> float:
    """Infinite for an edge that an eager call on that device does not take."""
    rules = rules_of(store)
    keyed = rules.device_of_key(edge.key or "")
    is_elsewhere = device and (keyed not in (None, device) or not rules.may_run_on(callee, device))
    if is_elsewhere or edge.kind == EdgeKind.BACKWARD or edge.traits & EdgeTrait.NOT_EAGER:
        return math.inf
    cost = 1 + _DOUBTS[edge.confidence] - is_wrapper(callee)
    cost += _GUARDED * any(not is_negated(clause) for clause in edge.clauses)
    if callee.kind == NodeKind.OPERATOR:
        return cost + _ASIDE * (caller.kind == NodeKind.FUNCTION) + _VARIANT * _is_variant(callee)
    if keyed and not device:
        cost += list(rules.devices).index(keyed) / 10  # the usual devices are listed first
    if edge.kind == EdgeKind.DISPATCH and edge.key:  # another layout's or mode's kernel is a last resort
        plain = rules.devices.get(keyed or device or "") or next(iter(rules.devices.values()))
        cost += 0 if edge.key == plain or rules.serving([edge], plain) else _WIDE_SLACK
    return cost + (max(caller.name.count(".") - 2, 0) * _ASIDE if caller.kind == NodeKind.PYTHON else 0)


def _is_variant(operator: Node) -> bool:
    """It writes to an argument."""
    return bool(operator.traits & NodeTrait.OUT_VARIANT) or without_overload(operator.qualified).endswith("_")


def _needs_out(caller: Node, callee: Node) -> bool:
    """A binding calls this overload only if it is given `out=`."""
    return caller.kind == NodeKind.BINDING and bool(callee.traits & NodeTrait.OUT_VARIANT)


def _search(
    store: Store, starts: Sequence[Node], device: str | None, *, upwards: bool, gives_out: bool = True
) -> Iterator[Route]:
    """A route to each node, the shortest first. It always runs from caller to callee."""
    queue, seen = Frontier(Route(0, (node,)) for node in starts), set[str]()
    for _, route in queue:
        node = route.nodes[0 if upwards else -1]
        if node.id in seen:
            continue
        seen.add(node.id)
        yield route
        edges = store.in_edges(node.id) if upwards else store.out_edges(node.id)
        store.load(edge.source if upwards else edge.target for edge in edges)
        for edge in edges:
            caller, callee = store.node(edge.source), store.node(edge.target)
            cost = route.cost + _cost(store, caller, edge, callee, device)
            cost += _WIDE_SLACK * (not gives_out and _needs_out(caller, callee))
            if cost < math.inf and upwards and caller.id not in seen:
                queue.push(cost, Route(cost, (caller, *route.nodes), (edge, *route.edges)))
            elif cost < math.inf and not upwards and callee.id not in seen:
                queue.push(cost, Route(cost, (*route.nodes, callee), (*route.edges, edge)))


def routes_down(
    store: Store, starts: Sequence[Node], ends: Sequence[Node], device: str | None, *, gives_out: bool
) -> dict[str, Route]:
    """To those of the ends that are about as near as the nearest. The search is made from both sides."""
    below: dict[str, Route] = {}
    for route in islice(_search(store, starts, device, upwards=False, gives_out=gives_out), _MOST_BELOW):
        below[route.nodes[-1].id] = route
        if route.nodes[-1] in ends and all(end.id in below for end in ends):
            break
    found = {end.id: below[end.id] for end in ends if end.id in below}
    for end in [end for end in ends if end.id not in below][:MOST_ENDS]:
        for up in islice(_search(store, [end], device, upwards=True, gives_out=gives_out), _MOST_TO_MEET):
            if down := below.get(up.nodes[0].id):
                found[end.id] = Route(down.cost + up.cost, down.nodes + up.nodes[1:], down.edges + up.edges)
                break
    nearest = min((route.cost for route in found.values()), default=0)
    return {end: route for end, route in found.items() if route.cost <= nearest + _WIDE_SLACK}


def _words(node: Node) -> str:
    """Between underscores, so that one name is found in another only by whole words."""
    return f"_{'_'.join(name_words(node.qualified))}_"


def _operators(route: Route) -> list[Node]:
    return [node for node in route.nodes if node.kind == NodeKind.OPERATOR]


def _is_namesake(route: Route) -> bool:
    """The code is named after where the route starts, or else the operator nearest to it is."""
    start, others = route.nodes[0], [route.nodes[-1], *_operators(route)[-1:]]
    wraps_another = len(_operators(route)) > 1
    return any(_words(start) in _words(node) for node in others[: 1 + wraps_another])


def _nearest(routes: list[Route]) -> list[Route]:
    """Namesakes first, however far. A name that merely uses another public name says nothing new."""
    near = [route for route in routes if route.cost <= routes[0].cost + _SLACK]
    direct = [
        route for route in near if not any(node.traits & NodeTrait.PUBLIC for node in route.nodes[1:-1])
    ]
    return [*filter(_is_namesake, routes), *direct]


def reach_of(context: Context, nodes: Sequence[Node], device: str | None = None) -> Reach:
    device = device or context.device(nodes[0].file)
    above: list[Route] = []
    public: list[Route] = []
    for route in _search(context.store, nodes, device, upwards=True):
        if len(above) > _MOST_ABOVE or (public and route.cost > public[0].cost + _WIDE_SLACK):
            break
        above.append(route)
        public += [route] * bool(route.nodes[0].traits & NodeTrait.PUBLIC)
    own = _nearest([route for route in above if _operators(route) == [route.nodes[0]]])
    public = _nearest(public)
    # A formula that calls the code's operator matters only if users cannot call that themselves.
    formulas = [
        r for r in above if r.nodes[0].kind == NodeKind.DERIVATIVE and len(_operators(r)) <= (not public)
    ]
    best = next(iter(public or own), None)
    is_shared = len({_words(route.nodes[0]) for route in own}) > _SHARED_BY
    return Reach(
        _first([route.nodes[0].name for route in public]),
        _first([route.nodes[0].qualified for route in own]),
        _first([route.nodes[0].name for route in _nearest(formulas)]),
        best.graph(context.store) if best and (_is_namesake(best) or not is_shared) else None,
    )


def _first(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:_MOST_NAMES]
