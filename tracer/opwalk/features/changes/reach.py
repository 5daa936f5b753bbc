"""Climbs from changed code to all that leads to it, nearest first."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opwalk.base.changes import Reached
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.features.changes.rules import ChangeRules
from opwalk.query.frontier import Frontier
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

# A route that has hops in fewer levels always comes first; within one, a route that hands the result on.
_LEVEL_COST, _DETOUR_COST = 2000, 1000
_MOST_WRAPPERS = 2
_MOST_DOTS = 3


class Way(NamedTuple):
    """How one node gets to changed code."""

    node: Node
    onward: "Way | None" = None
    hops: int = 0
    # How many operators and public names on the way use the one below them as a step of other work.
    level: int = 0
    entry: Node | None = None  # the last operator or public name, which may be this node
    hands_on: bool = True  # since `entry`, each of a few callers has returned its callee's result
    functions: int = 0  # hand-written, since `entry`
    devices: frozenset[str] = frozenset()  # empty until a dispatch settles them
    is_backward: bool = False

    def reached(self) -> Reached:
        route, way = [self.node], self
        while way.onward:
            way = way.onward
            if not (way.node.generated and way.node.plumbing and way.onward):
                route.append(way.node)
        return Reached(self.node, tuple(route), self.is_backward)


def is_entry(node: Node) -> bool:
    return node.kind == NodeKind.OPERATOR or bool(node.traits & NodeTrait.PUBLIC)


def name_words(name: str) -> list[str]:
    """`batch` and `norm`, for `batch_norm_` and for `BatchNorm`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+", last_part(name))]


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
                queue.push(step.level * _LEVEL_COST + (not step.hands_on) * _DETOUR_COST + step.hops, step)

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
            return not way.is_backward  # the derivative of a derivative would reach nearly everything
        if edge.kind != EdgeKind.DISPATCH:
            return True
        device = self._query.device_of_key(edge.key or "")
        if device and way.devices and device not in way.devices:
            return False
        # A changed batching rule affects its operator. The operators that an unchanged one calls do not.
        return not way.entry or self._rules.is_usual(edge)

    def _is_built_for(self, caller: Node, devices: frozenset[str]) -> bool:
        return not devices or any(self._query.may_run_on(caller, device) for device in devices)

    def _step(self, way: Way, caller: Node, edges: list[Edge]) -> Way:
        keyed = {
            self._query.device_of_key(e.key or "") if e.kind == EdgeKind.DISPATCH else None for e in edges
        }
        devices = way.devices if None in keyed else frozenset(filter(None, keyed))
        is_backward = way.is_backward or all(edge.kind == EdgeKind.BACKWARD for edge in edges)
        functions = way.functions + (not caller.generated and caller.kind != NodeKind.OPERATOR)
        is_wrapper = functions <= _MOST_WRAPPERS and any(map(_hands_on, edges)) and not _is_remote(caller)
        hands_on = not way.entry or (way.hands_on and is_wrapper)
        step = Way(caller, way, way.hops + 1, way.level, way.entry, hands_on, functions, devices, is_backward)
        if not is_entry(caller):
            return step
        is_same_work = hands_on or (way.entry is not None and _is_named_within(caller, way.entry))
        return step._replace(level=way.level + (not is_same_work), entry=caller, hands_on=True, functions=0)


def _hands_on(edge: Edge) -> bool:
    return edge.kind not in (EdgeKind.CALL, EdgeKind.REFERENCE) or bool(edge.traits & EdgeTrait.RESULT)


def _is_remote(node: Node) -> bool:
    """A name deep in a subpackage is an application of an operator, not its way in."""
    return node.kind == NodeKind.PYTHON and node.name.count(".") > _MOST_DOTS


def _is_named_within(outer: Node, inner: Node) -> bool:
    """As `batch_norm` is in `native_batch_norm`."""
    return set(name_words(outer.name)) <= set(name_words(inner.name))
