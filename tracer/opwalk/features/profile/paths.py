"""Ways through the source from a recorded call: by evaluating it, or else by the index's edges."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Protocol

from opwalk.base import limits
from opwalk.base.errors import NotFoundError, OpwalkError
from opwalk.base.model import Call, Graph, Node, NodeKind, Place, place_of
from opwalk.base.profile import Stage
from opwalk.base.traits import NodeTrait
from opwalk.features.profile.events import Span
from opwalk.features.profile.rules import Described, ProfileRules
from opwalk.query.connect import connect
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

Route = tuple[Stage, ...]
_MOST_WRAPPERS = 4


class Tracing(Protocol):
    def __call__(
        self, name: str, *, device: str, to: str | None = None, assume: Mapping[str, object]
    ) -> Graph: ...


class Paths:
    """An evaluation can take a second, so each is shared, and there are only so many."""

    def __init__(
        self, store: Store, rules: ProfileRules, trace: Tracing, device: str, assume: Mapping[str, object]
    ) -> None:
        self.store, self.rules, self.device = store, rules, device
        self._trace, self._assume = trace, assume
        self._described: dict[tuple[str, int], Described] = {}
        self._evaluated: dict[str, Call | None] = {}
        self.between = cache(self._between)

    def described(self, call: Span) -> Described:
        key = call.name, id(call.inputs)
        if key not in self._described:
            self._described[key] = self.rules.described(self.store, call)
        return self._described[key]

    def evaluated(self, calls: Sequence[Span], *, is_needed: bool = True) -> tuple[str, Call] | None:
        """For one of several calls that did the same: one that was evaluated before, or else the first.

        Half of the evaluations are kept for routes that the index's edges alone cannot give.
        """
        most = limits.TRACE_EVALUATIONS if is_needed else limits.TRACE_EVALUATIONS // 2
        texts = [text for call in calls if (text := self.described(call).text)]
        text = next((text for text in texts if text in self._evaluated), None)
        if text is None and texts and len(self._evaluated) < most:
            text = texts[0]
            try:
                self._evaluated[text] = self.towards(text, None, self.device)
            except OpwalkError:  # the arguments of another release may not fit
                self._evaluated[text] = None
        root = self._evaluated[text] if text else None
        return (text, root) if text and root else None

    def towards(self, text: str, target: str | None, device: str) -> Call | None:
        evaluated = self._trace(text, device=device, to=target, assume=self._assume).evaluated
        return evaluated.route if evaluated else None

    def _between(self, starts: tuple[Node, ...], ends: tuple[Node, ...], device: str | None = None) -> Route:
        """Empty if there is no way."""
        if not (starts and ends):
            return ()
        try:
            graph = connect(self.store, starts, ends, device or self.device, backward=False)
        except NotFoundError:
            return ()
        onward = {edge.source: edge for edge in graph.edges if edge.main}
        route = [Stage(graph.nodes[graph.roots[0]])]
        while edge := onward.pop(route[-1].node.id, None):
            route.append(Stage(graph.nodes[edge.target], edge))
        return tuple(route)

    def served(self, call: Span) -> Route:
        """As far as the hand-written function that serves the operator."""
        overloads, rules = self.described(call).overloads, rules_of(self.store)
        if not overloads:
            return ()
        node, route = overloads[0], [Stage(overloads[0])]
        edges = rules.serving(self.store.out_edges(node.id), rules.devices[self.device])
        for _ in range(_MOST_WRAPPERS):
            stages = [Stage(self.store.node(edge.target), edge) for edge in edges]
            if not (stages := [stage for stage in stages if not stage.node.traits & NodeTrait.META]):
                break
            node = stages[-1].node
            if not node.generated:
                return (*route, stages[-1])
            edges = list(self.store.out_edges(node.id))
        return tuple(route)


def each_path(call: Call, above: tuple[Call, ...] = ()) -> Iterator[tuple[Call, ...]]:
    """To every call in the tree, those on the main route first."""
    yield (path := (*above, call))
    for inner in sorted(call.calls, key=lambda inner: not (inner.edge and inner.edge.main)):
        yield from each_path(inner, path)


def main_path(call: Call) -> Route:
    on_main = (path for path in each_path(call) if all(step.edge and step.edge.main for step in path[1:]))
    return as_route(max(on_main, key=len))


def as_route(path: Sequence[Call]) -> Route:
    return tuple(Stage(call.node, call.edge) for call in path)


def serving_place(route: Route) -> Place | None:
    """The first hand-written function or, if only generated code leads to a stub, the route's end."""
    for stage in route:
        if stage.node.kind == NodeKind.STUB:
            return place_of(route[-1].node)
        if stage.node.kind in (NodeKind.FUNCTION, NodeKind.PYTHON) and not stage.node.generated:
            return place_of(stage.node)
    return None
