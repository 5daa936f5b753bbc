"""How a device serves each operator, and who needs those that it lacks."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from functools import cache

from opwalk.base.changes import DeviceCoverage, Support, SupportStatus
from opwalk.base.guards import is_negated
from opwalk.base.model import Confidence, Edge, EdgeKind, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.features.changes.rules import ChangeRules
from opwalk.store.graph import Store

_ORDER = {status: position for position, status in enumerate(SupportStatus)}


def coverage(store: Store, rules: ChangeRules, device: str) -> DeviceCoverage:
    served = {node.id: rules.support(store, node, device) for node in rules.operators(store)}
    listed = sorted(_Needs(store, rules, device, served).filled_in(), key=worst_first)
    return DeviceCoverage(device, tuple(listed), notes=tuple(rules.coverage_notes(store, device)))


def worst_first(support: Support) -> tuple[int, bool, int, bool, int, str]:
    urgency = not support.needs, -support.calls, support.is_specialised, -support.needed_by
    return _ORDER[support.status], *urgency, support.operator.qualified


class _Needs:
    """Carries each missing operator up to its callers, as one bit of a number."""

    def __init__(self, store: Store, rules: ChangeRules, device: str, served: Mapping[str, Support]) -> None:
        self._store = store
        self._rules = rules
        self._device = device
        self._served = served
        lacking = (each for each in served.values() if each.status == SupportStatus.MISSING)
        self._missing = [each.operator for each in lacking if each.layouts is None]
        self._callers = cache(self._find_callers)

    def filled_in(self) -> Iterator[Support]:
        always, usually = self._carried(must_be_sure=True), self._carried(must_be_sure=False)
        self._store.load(usually)
        public = Counter(bits for id, bits in usually.items() if self._is_public_name(id))
        needed_by = Counter[str]()
        for bits, count in public.items():
            for name in self._names(bits):
                needed_by[name] += count
        for identifier, support in self._served.items():
            if support.status == SupportStatus.MISSING:
                operator = support.operator
                is_specialised = self._rules.is_specialised(self._store, operator, self._device)
                yield support._replace(needed_by=needed_by[operator.qualified], is_specialised=is_specialised)
            else:
                yield support._replace(needs=tuple(self._names(always.get(identifier, 0))))

    def _is_public_name(self, identifier: str) -> bool:
        """A class is counted by the method that calling it runs."""
        return self._store.node(identifier).traits & (NodeTrait.PUBLIC | NodeTrait.CLASS) == NodeTrait.PUBLIC

    def _names(self, bits: int) -> Iterator[str]:
        while bits:
            lowest = bits & -bits
            yield self._missing[lowest.bit_length() - 1].qualified
            bits ^= lowest

    def _carried(self, *, must_be_sure: bool) -> dict[str, int]:
        held = {operator.id: 1 << position for position, operator in enumerate(self._missing)}
        pending, is_pending = deque(held), set(held)
        while pending:
            is_pending.remove(callee := pending.popleft())
            for caller, is_sure in self._callers(callee).items():
                if (is_sure or not must_be_sure) and held[callee] & ~held.get(caller, 0):
                    held[caller] = held.get(caller, 0) | held[callee]
                    if caller not in is_pending:
                        is_pending.add(caller)
                        pending.append(caller)
        return held

    def _find_callers(self, callee: str) -> dict[str, bool]:
        """Those that call it for a usual input, and whether they do so for every input."""
        callers: dict[str, bool] = {}
        for edge in self._store.in_edges(callee):
            if self._is_usual(edge):
                callers[edge.source] = callers.get(edge.source, False) or self._is_sure(edge)
        return callers

    def _is_usual(self, edge: Edge) -> bool:
        if edge.kind == EdgeKind.DISPATCH:
            # A device's own kernel is taken to call only what the device has.
            support = self._served.get(edge.source)
            if support is None or support.status != SupportStatus.COMPOSITE:
                return False
            return support.kernel == self._store.node(edge.target)
        if edge.kind == EdgeKind.BACKWARD or edge.traits & EdgeTrait.CHECK:
            return False
        if self._store.node(edge.source).kind in (NodeKind.BINDING, NodeKind.PYTHON):
            support = self._served.get(edge.target)
            if support and support.operator.traits & NodeTrait.OUT_VARIANT:
                return False  # few calls pass `out=`
        return all(is_negated(each) and not self._rules.chooses_by_device(each) for each in edge.clauses)

    def _is_sure(self, edge: Edge) -> bool:
        is_direct = edge.kind != EdgeKind.REFERENCE and not edge.traits & (EdgeTrait.LAMBDA | EdgeTrait.LOOP)
        is_certain = edge.confidence != Confidence.AMBIGUOUS and edge.clauses == edge.obvious
        return is_direct and is_certain and self._store.node(edge.source).kind != NodeKind.PYTHON
