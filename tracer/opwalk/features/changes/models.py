"""Whether the operators of a recorded run are all there on another device."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from opwalk.base.changes import DeviceCoverage, Support, SupportStatus
from opwalk.base.errors import InputError
from opwalk.base.guards import WHEN
from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.recording import Method, Recording
from opwalk.base.traits import NodeTrait
from opwalk.features.changes.coverage import worst_first
from opwalk.features.changes.reach import name_words
from opwalk.features.changes.rules import ChangeRules
from opwalk.store.graph import Store

_CALLERS_OF_A_UTILITY = 100
_STEM_LETTERS = 4


class Used(NamedTuple):
    """A recorded operator, with those that it called."""

    name: str
    has_overload: bool  # a profiler leaves that out of the name
    calls: list["Used"]


def operators_in(recording: Recording) -> list[Used]:
    top: list[Used] = []
    inside: list[list[Used]] = []  # for each call, where the operators under it go
    for call in recording.calls:
        frame, holder = recording.frames[call.frame], top if call.parent is None else inside[call.parent]
        if frame.kind == NodeKind.OPERATOR:
            holder.append(Used(frame.qualified, recording.method != Method.PROFILER, []))
            holder = holder[-1].calls
        inside.append(holder)
    return top


def model_coverage(
    store: Store, rules: ChangeRules, whole: DeviceCoverage, used: Sequence[Used]
) -> DeviceCoverage:
    if not used:
        raise InputError("no operator was recorded, so there is nothing to look up")
    model = _Model(store, rules, whole)
    model.add(used)
    listed = sorted(model.needed.values(), key=worst_first)
    is_lacking = any(each.status == SupportStatus.MISSING and not each.doubt for each in listed)
    is_open = bool(model.unknown) or any(each.doubt for each in listed)
    runs = False if is_lacking else None if is_open else True
    return DeviceCoverage(whole.device, tuple(listed), tuple(sorted(model.unknown)), runs, True, whole.notes)


class _Model:
    def __init__(self, store: Store, rules: ChangeRules, whole: DeviceCoverage) -> None:
        self.needed: dict[str, Support] = {}
        self.unknown: set[str] = set()
        self._store = store
        self._rules = rules
        self._by_name = {each.operator.qualified: each for each in whole.operators}
        self._overloads: dict[str, list[Support]] = {}
        for each in sorted(whole.operators, key=lambda each: (each.operator.tree, each.operator.line)):
            self._overloads.setdefault(_family(each.operator.qualified), []).append(each)
        self._callees = cache(self._find_callees)
        self._meant = cache(self._find_meant)

    def add(self, used: Iterable[Used]) -> None:
        pending: list[tuple[Used, str | None]] = [(each, None) for each in used]
        while pending:
            call, doubt = pending.pop()
            meant = self._meant(call.name, call.has_overload)
            if not meant:
                self.unknown.add(call.name)
                continue
            lacking = [each for each in meant if each.status == SupportStatus.MISSING or each.needs]
            is_mixed = 0 < len(lacking) < len(meant)
            self._need(
                (lacking or meant)[0], "the recording does not say which overload" if is_mixed else doubt
            )
            # Any other kernel does its work without the calls that were recorded under it.
            if composites := tuple(each for each in meant if each.status == SupportStatus.COMPOSITE):
                pending += self._inside(composites, call.calls, doubt)

    def _find_meant(self, name: str, has_overload: bool) -> list[Support]:
        if has_overload or "." in name:
            return [self._by_name[name]] if name in self._by_name else []
        overloads = self._overloads.get(name, [])
        usual = [
            o for o in overloads if not (o.operator.generated or o.operator.traits & NodeTrait.OUT_VARIANT)
        ]
        return usual or overloads

    def _need(self, support: Support, doubt: str | None, *, is_chosen: bool = False) -> None:
        """A doubt matters only for what is missing, or for what the device might not choose."""
        for each in (support, *map(self._by_name.__getitem__, support.needs)):
            name = each.operator.qualified
            own = doubt if is_chosen or each.status == SupportStatus.MISSING else None
            known = self.needed.get(name, each._replace(doubt=own))
            self.needed[name] = known._replace(calls=known.calls + 1, doubt=own and known.doubt)

    def _inside(
        self, composites: tuple[Support, ...], calls: Sequence[Used], doubt: str | None
    ) -> Iterator[tuple[Used, str | None]]:
        owner, callees = composites[0].operator, self._callees(tuple(each.kernel for each in composites))
        for call in calls:
            meant = self._meant(call.name, call.has_overload)
            is_chosen = callees.get(_family(call.name))
            if is_chosen is None:
                continue  # the recorded device had a kernel of its own, which made this call
            if not (is_chosen and meant and _is_akin(meant[0].operator, owner)):
                yield call, doubt or (f"{owner.name} calls it for some devices" if is_chosen else None)
            elif meant[0].status == SupportStatus.NATIVE:
                yield call, doubt
            elif not self._has_own_choice(owner, callees):
                self._need(
                    meant[0],
                    f"{owner.name} chooses by device, and none of its choices is native",
                    is_chosen=True,
                )

    def _has_own_choice(self, owner: Node, callees: dict[str, bool]) -> bool:
        choices = (
            each for name, is_chosen in callees.items() if is_chosen for each in self._meant(name, False)
        )
        return any(each.status == SupportStatus.NATIVE and _is_akin(each.operator, owner) for each in choices)

    def _find_callees(self, kernels: tuple[Node | None, ...]) -> dict[str, bool]:
        """The operators that they can call, and whether only under a condition on the device."""
        found: dict[str, bool] = {}
        pending = [(kernel.id, False) for kernel in kernels if kernel]
        seen = set(pending)
        for caller, is_chosen in pending:
            for edge in self._store.out_edges(caller):
                callee = self._store.node(edge.target)
                conditions = (clause for clause in edge.clauses if clause[0] == WHEN)
                step = (callee.id, is_chosen or any(map(self._rules.chooses_by_device, conditions)))
                if callee.kind == NodeKind.OPERATOR:
                    name = _family(callee.qualified)
                    found[name] = step[1] and found.get(name, True)
                elif edge.kind != EdgeKind.DISPATCH and step not in seen:
                    seen.add(step)
                    pending += [step] if self._store.fan_in(callee.id) < _CALLERS_OF_A_UTILITY else []
        return found


def _family(operator: str) -> str:
    return operator.partition(".")[0]


def _is_akin(operator: Node, owner: Node) -> bool:
    """As `cudnn_convolution` and `slow_conv2d` are to `convolution`: a way of doing the same work."""
    stems = {word[:_STEM_LETTERS] for word in name_words(owner.name)}
    return any(word[:_STEM_LETTERS] in stems for word in name_words(operator.name))
