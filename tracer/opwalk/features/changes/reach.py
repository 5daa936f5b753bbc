"""Climbs from changed code to all that leads to it, nearest first."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opwalk.base.changes import Reached
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, is_wrapper
from opwalk.base.names import name_words
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.features.changes.rules import ChangeRules
from opwalk.query.frontier import Frontier
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_MOST_HOPS = 1000
_MOST_WRAPPERS = 2
_MOST_DOTS = 3  # a name deeper in a package applies operators, and is not their way in
_STEM_LETTERS = 4
_EMPTY_STEMS = frozenset({"back", "forw", "impl", "nati", "copy", "out", "to"})


class Way(NamedTuple):
    """How one node gets to changed code."""

    node: Node
    onward: "Way | None" = None
    hops: int = 0
    # How many operators and public names on the way use the one below them as a step of other work.
    level: int = 0
    entry: Node | None = None  # the last operator or public name, which may be this node
    hands_on: bool = True  # since `entry`, each of a few callers has returned its callee's result
    is_plain: bool = True  # and there is only one, which always does so
    functions: int = 0  # hand-written, since `entry`
    devices: frozenset[str] = frozenset()  # empty until a dispatch settles them
    is_backward: bool = False
    operators: int = 0  # below this node

    def reached(self) -> Reached:
        route, way = [self.node], self
        while way.onward:
            way = way.onward
            if not (is_wrapper(way.node) and way.onward):
                route.append(way.node)
        return Reached(self.node, tuple(route), self.is_backward)


def is_entry(node: Node) -> bool:
    return node.kind == NodeKind.OPERATOR or bool(node.traits & NodeTrait.PUBLIC)


class Climb:
    def __init__(self, store: Store, rules: ChangeRules) -> None:
        self._store = store
        self._rules = rules
        self._query = rules_of(store)

    def from_(self, starts: Iterable[Way]) -> Iterator[Way]:
        """By rising level. A node comes again only with devices that its earlier ways lacked."""
        queue = Frontier(way._replace(entry=way.node if is_entry(way.node) else None) for way in starts)
        seen: dict[str, frozenset[str]] = {}
        for _, way in queue:
            known = seen.get(way.node.id)
            if known is not None and (not known or (way.devices and way.devices <= known)):
                continue
            seen[way.node.id] = way.devices and way.devices | (known or frozenset())
            yield way
            for step in self._steps_up(way):
                queue.push(_cost(step), step)

    def _steps_up(self, way: Way) -> Iterator[Way]:
        by_caller: dict[str, list[Edge]] = {}
        for edge in self._store.in_edges(way.node.id):
            if self._may_take(way, edge):
                by_caller.setdefault(edge.source, []).append(edge)
        self._store.load(by_caller)
        for source, edges in by_caller.items():
            caller = self._store.node(source)
            if not way.entry or self._is_built_for(caller, way.devices):
                yield self._step(way, caller, edges)

    def _may_take(self, way: Way, edge: Edge) -> bool:
        if edge.kind == EdgeKind.BACKWARD:
            # The derivative of a derivative would reach nearly everything.
            return not way.is_backward and self._runs_on(edge, way.devices)
        if edge.kind != EdgeKind.DISPATCH:
            return True
        if way.is_backward and not self._rules.is_differentiated_through(edge):
            return False
        device = self._query.device_of_key(edge.key or "")
        if device and way.devices and device not in way.devices:
            return False
        # A changed batching rule affects its operator. The operators that an unchanged one calls do not.
        return not way.entry or (
            self._rules.is_usual(edge) and (bool(device) or self._runs_on(edge, way.devices))
        )

    def _runs_on(self, edge: Edge, devices: frozenset[str]) -> bool:
        """Whether one of the devices has the edge's operator and, for a dispatch, takes this kernel."""
        operator = self._store.node(edge.source)
        if not devices or operator.kind != NodeKind.OPERATOR:
            return True
        serving = [each for device in devices for each in self._rules.serving(self._store, operator, device)]
        return edge in serving if edge.kind == EdgeKind.DISPATCH else bool(serving)

    def _is_built_for(self, caller: Node, devices: frozenset[str]) -> bool:
        return not devices or any(self._query.may_run_on(caller, device) for device in devices)

    def _step(self, way: Way, caller: Node, edges: list[Edge]) -> Way:
        keyed = {
            self._query.device_of_key(e.key or "") if e.kind == EdgeKind.DISPATCH else None for e in edges
        }
        devices = way.devices if None in keyed else frozenset(filter(None, keyed))
        is_backward = way.is_backward or all(edge.kind == EdgeKind.BACKWARD for edge in edges)
        functions = way.functions + (not caller.generated and caller.kind != NodeKind.OPERATOR)
        handing = [edge for edge in edges if self._hands_on(edge)]
        hands_on = not way.entry or (way.hands_on and bool(handing) and functions <= _MOST_WRAPPERS)
        is_plain = way.is_plain and functions <= 1 and any(edge.clauses == edge.obvious for edge in handing)
        is_plain &= caller.kind != NodeKind.DERIVATIVE
        passage = (hands_on, is_plain, functions)
        operators = way.operators + (way.node.kind == NodeKind.OPERATOR)
        step = Way(caller, way, way.hops + 1, way.level, way.entry, *passage, devices, is_backward, operators)
        if not is_entry(caller):
            return step
        level = way.level + (not _does_the_same_work(step))
        return step._replace(level=level, entry=caller, hands_on=True, is_plain=True, functions=0)

    def _hands_on(self, edge: Edge) -> bool:
        if edge.kind == EdgeKind.DISPATCH:  # not from a kernel for some other layout
            return edge.key in self._query.devices.values() or not self._query.device_of_key(edge.key or "")
        return edge.kind not in (EdgeKind.CALL, EdgeKind.REFERENCE) or bool(edge.traits & EdgeTrait.RESULT)


def _cost(way: Way) -> int:
    """In each level, what calls no operator comes first, then what hands a result on, then the rest."""
    return (3 * way.level + bool(way.operators) + (not way.hands_on)) * _MOST_HOPS + way.hops


def _does_the_same_work(way: Way) -> bool:
    """Whether an operator or a public name is a way in to the one below it, rather than a user of it."""
    outer, inner = way.node, way.entry
    if inner is None or set(name_words(outer.name)) <= set(name_words(inner.name)):
        return True  # as `batch_norm` is for `native_batch_norm`
    if outer.kind != NodeKind.OPERATOR:
        return way.hands_on and outer.name.count(".") <= _MOST_DOTS
    return way.hands_on and (way.is_plain or are_akin(outer.name, inner.name))


def are_akin(one: str, other: str) -> bool:
    """As `convolution` and `slow_conv2d` are."""
    stems = [{word[:_STEM_LETTERS] for word in name_words(name)} - _EMPTY_STEMS for name in (one, other)]
    return not stems[0].isdisjoint(stems[1])
