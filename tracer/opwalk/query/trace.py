"""Routes from a name down to its kernels: the main one, then the real alternatives."""

from collections.abc import Sequence

from opwalk.base.errors import NotFoundError
from opwalk.base.model import EdgeKind, Graph, Hop, Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.query.frontier import Frontier
from opwalk.query.hops import Hops
from opwalk.query.ranking import Place, Ranking
from opwalk.query.routes import Routes
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_MOST_NODES = 70
_LONGEST_ROUTE = 40
# An alternative's share of its best sibling's score, multiplied down from the root, must stay above this.
_FAINTEST_SHOWN = 0.3
_BRANCH_DISCOUNT = 0.85
_WORTH_A_DETOUR = 0.15
# With this many callers, a helper or an operator is common ground rather than part of this name's story.
_SHARED = 40
_WORTH_RETELLING = 0.6


def start_places(nodes: Sequence[Node], *, backward: bool) -> list[Place]:
    return [Place(node, backward and node.kind != NodeKind.DERIVATIVE) for node in nodes]


def trace(
    store: Store, starts: Sequence[Node], device: str | None, *, backward: bool, plumbing: bool = False
) -> Graph:
    selection = _Selection(store, start_places(starts, backward=backward), device, plumbing=plumbing)
    if backward and all(place.seeking_derivative for place in selection.shown):
        raise NotFoundError(
            f"no route from {starts[0].name} reaches a derivative; it may not be differentiable"
        )
    unseen = _unseen_derivatives(store, selection.routes.graph(), selection.shown)
    return selection.routes.graph([*_notes(selection, device), *unseen])


def unfold(store: Store, starts: Sequence[Node], device: str | None, *, backward: bool) -> Graph:
    """Everything that can be reached, after the main route."""
    places = start_places(starts, backward=backward)
    selection = _Selection(store, places, device, plumbing=True)
    routes, main = Routes(store), selection.routes.graph()
    for node in (main.nodes[main.roots[0]], *starts):
        routes.add_root(node)
    routes.add((edge for edge in main.edges if edge.main), main=True)
    seen = set(places)
    for place in places:
        for hop in place.leaving(selection.hops):
            routes.add([hop.edge])
            if (after := place.after(hop)) not in seen:
                seen.add(after)
                places.append(after)
    return routes.graph(_unseen_derivatives(store, routes.graph(), seen))


class _Selection:
    """Adds whole routes, likeliest first, until the rest are too faint or the view is full."""

    def __init__(self, store: Store, roots: Sequence[Place], device: str | None, *, plumbing: bool) -> None:
        weights = rules_of(store).weights
        topic = weights.topic(root.node.qualified for root in roots)
        self.hops = Hops(store, device, plumbing=plumbing, topic=topic)
        self.routes = Routes(store)
        self.shown: set[Place] = set()
        self.main_end = roots[0]
        self._ranking = ranking = Ranking(self.hops, roots)
        self._names: set[str] = set()
        self._calls: set[tuple[str, str]] = set()
        self._pending = Frontier[tuple[Hop | None, Place]]()
        scores = [
            min(ranking.payoff(root), 0.25) * weights.overload(root.node) * 0.98**at
            for at, root in enumerate(roots)
        ]
        for score, root in zip(scores, roots, strict=True):
            self._offer(score / max(scores) if any(scores) else 1.0, None, root)
        for cost, (hop, place) in self._pending:
            self._add_route(-cost, hop, place)

    def _offer(self, share: float, hop: Hop | None, place: Place) -> None:
        if share >= _FAINTEST_SHOWN:
            self._pending.push(-share, (hop, place))

    def _add_route(self, share: float, first: Hop | None, start: Place) -> None:
        is_main = not self.shown
        places, hops = self._best_route(start, share)
        fresh = [place for place in places if place not in self.shown]
        # Another overload that only passes through the same names again says nothing new.
        is_repeat = all(_family(place.node) in self._names for place in fresh)
        # Nor does the same function for another dtype.
        is_repeat |= first is not None and (first.edge.source, self._sibling(start.node)) in self._calls
        if not is_main and (is_repeat or len(self.routes.nodes) + len(fresh) > _MOST_NODES):
            return
        if first is None:
            self.routes.add_root(start.node)
        self.routes.add([hop.edge for hop in (first, *hops) if hop], main=is_main)
        self._calls.update((hop.edge.source, self._sibling(hop.node)) for hop in (first, *hops) if hop)
        self.main_end = places[-1] if is_main else self.main_end
        self.shown.update(fresh)
        self._names.update(_family(place.node) for place in fresh)
        for place in fresh:
            # One way through a helper that every operator shares is enough.
            if self._is_shared(place, NodeKind.FUNCTION):
                share *= 0.45 if place != start or first else 1
            if share >= _WORTH_RETELLING or not self._is_shared(place, NodeKind.OPERATOR):
                self._offer_alternatives(share, place)

    def _offer_alternatives(self, share: float, place: Place) -> None:
        ranked = self._ranking.ranked(place)
        is_dispatch = place.node.kind in (NodeKind.OPERATOR, NodeKind.STUB, NodeKind.DERIVATIVE)
        discount = 1.0 if is_dispatch else _BRANCH_DISCOUNT
        for score, hop in ranked:
            if not self.routes.has(hop.edge) and score >= max(_WORTH_A_DETOUR, self._threshold(place, hop)):
                self._offer(share * discount * (score / ranked[0][0]) ** 0.7, hop, place.after(hop))

    def _best_route(self, start: Place, share: float) -> tuple[list[Place], list[Hop]]:
        """Ends where the work is done, or on joining a route that is already shown."""
        places, hops = [start], list[Hop]()
        while places[-1] not in self.shown and len(places) < _LONGEST_ROUTE:
            here = places[-1]
            if share < _WORTH_RETELLING and self._is_shared(here, NodeKind.OPERATOR):
                break
            onward = (
                hop
                for score, hop in self._ranking.ranked(here)
                if score > self._threshold(here, hop) and not self._leads_back(here.after(hop), places)
            )
            if (hop := next(onward, None)) is None:
                break
            places.append(here.after(hop))
            hops.append(hop)
        return places, hops

    def _leads_back(self, place: Place, route: list[Place]) -> bool:
        """A kernel that converts its input and calls its own operator again has not got anywhere."""
        is_new_operator = place.node.kind == NodeKind.OPERATOR and place not in route
        if is_new_operator and (ranked := self._ranking.ranked(place)):
            place = place.after(ranked[0][1])
        return any(place._replace(device=earlier.device) == earlier for earlier in route)

    def _threshold(self, place: Place, hop: Hop) -> float:
        """The more a function does itself, the better a call must look for the route to go on."""
        if place.seeking_derivative or hop.edge.kind not in (EdgeKind.CALL, EdgeKind.REFERENCE):
            return 0.0
        work = self.hops.weights.own_work(place.node)
        if work >= 0.5:
            return 0.12 if work < 0.8 else 0.25
        is_telling = hop.node.kind == NodeKind.OPERATOR or place.node.kind == NodeKind.DERIVATIVE
        return 0.012 if is_telling or self.hops.weights.is_gateway(hop.node) else 0.06

    def _sibling(self, node: Node) -> str:
        """The same for a function's specializations and overloads, but not for different devices' kernels."""
        return f"{node.qualified} {self.hops.rules.device_of_file(node.file or '')}"

    def _is_shared(self, place: Place, kind: NodeKind) -> bool:
        is_kind = place.node.kind == kind and not place.seeking_derivative
        least = _SHARED // 3 if (place.node.file or "").endswith(".cuh") else _SHARED
        return is_kind and self.hops.store.fan_in(place.node.id) >= least


def _family(node: Node) -> str:
    if node.kind == NodeKind.OPERATOR:
        return f"operator {last_part(node.name)}"
    return f"{node.qualified} {node.file}"


def _unseen_derivatives(store: Store, graph: Graph, places: set[Place]) -> list[str]:
    composite = rules_of(store).composite_keys
    seeking = {place.node.id for place in places if place.seeking_derivative}
    return [
        f"{graph.nodes[edge.source].name} is a composite: its derivative comes from the operators that "
        f"{graph.nodes[edge.target].name} calls, and the wheel lacks that body"
        for edge in graph.edges
        if edge.key in composite and edge.source in seeking
        if graph.nodes[edge.target].traits & NodeTrait.COMPILED
    ]


def _notes(selection: _Selection, device: str | None) -> list[str]:
    end = selection.main_end.node
    if end.kind == NodeKind.OPERATOR and not end.file:
        return [f"{end.name} is defined elsewhere; add its tree with --src to follow it"]
    if end.kind in (NodeKind.OPERATOR, NodeKind.STUB):
        return [f"{end.name} has no kernel{f' for {device}' if device else ''} in the indexed source"]
    return []
