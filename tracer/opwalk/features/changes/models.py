"""Whether the operators of a recorded run are all there on another device."""

from functools import cache

from opwalk.base.changes import DeviceCoverage, Support, SupportStatus
from opwalk.base.errors import InputError
from opwalk.base.guards import WHEN
from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.names import name_words, without_overload
from opwalk.base.recording import Status
from opwalk.base.traits import NodeTrait
from opwalk.features.changes.coverage import worst_first
from opwalk.features.changes.reach import are_akin
from opwalk.features.changes.rules import ChangeRules
from opwalk.features.profile.events import Kind, Span, Timeline
from opwalk.features.profile.rules import ProfileRules
from opwalk.store.graph import Store

_CALLERS_OF_A_UTILITY = 100
Overloads = tuple[Support, ...]


def model_coverage(
    store: Store, rules: ChangeRules, profiling: ProfileRules, whole: DeviceCoverage, timeline: Timeline
) -> DeviceCoverage:
    model = _Model(store, rules, profiling, whole)
    for call in sorted(timeline.operators(), key=lambda call: call.step is not None):
        model.add(call)
    if not (model.needed or model.unknown):
        raise InputError(f"{timeline.title} holds no calls of operators")
    listed = sorted(model.needed.values(), key=worst_first)
    unseen = []
    if timeline.status != Status.FINISHED:
        unseen.append("the run did not finish, so it may need more operators")
    if timeline.generated:
        unseen.append("the run has compiled kernels, which call no operators and are not judged")
    is_lacking = any(each.status == SupportStatus.MISSING and not each.doubt for each in listed)
    is_open = bool(model.unknown or unseen) or any(each.doubt for each in listed)
    runs = None if is_open and not is_lacking else not is_lacking
    notes = (*unseen, *whole.notes)
    return DeviceCoverage(whole.device, tuple(listed), tuple(sorted(model.unknown)), runs, True, notes)


class _Model:
    def __init__(
        self, store: Store, rules: ChangeRules, profiling: ProfileRules, whole: DeviceCoverage
    ) -> None:
        self.needed: dict[str, Support] = {}
        self.unknown: set[str] = set()
        self._store = store
        self._rules = rules
        self._profiling = profiling
        # A run that calls an operator for sparse tensors has such tensors.
        served = (
            e._replace(status=SupportStatus.NATIVE, kernel=None) if e.layouts else e for e in whole.operators
        )
        self._by_name = {each.operator.qualified: each for each in served}
        self._native = {
            without_overload(name) for name, e in self._by_name.items() if e.status == SupportStatus.NATIVE
        }
        self._callees = cache(self._find_callees)
        self._replaced: set[frozenset[str]] = set()  # the words of operators that the device would not choose
        self._overloads: dict[object, Overloads] = {}
        # The calls that the device would serve by other operators, each with any doubt that it is made.
        self._composite: dict[Span, tuple[Overloads, str | None]] = {}

    def add(self, call: Span) -> None:
        """Callers come before their callees, and the forward pass before the backward."""
        caller = next(
            (span for span in call.lineage() if span is not call and span.kind is Kind.OPERATOR), None
        )
        if caller is None:
            if not self._undoes_what_is_replaced(call):
                self._need_call(call, None)
        elif caller in self._composite:  # any other kernel does without the calls recorded under it
            self._add_inner(call, *self._composite[caller])

    def _add_inner(self, call: Span, caller: Overloads, doubt: str | None) -> None:
        owner, callees = caller[0].operator, self._callees(tuple(each.kernel for each in caller))
        is_chosen = callees.get(call.name)
        if is_chosen is None:
            return  # the recorded device had a kernel of its own, which made this call
        meant = self._meant(call)
        if not (is_chosen and meant and are_akin(call.name, owner.name)):
            self._need_call(call, doubt or (f"{owner.name} calls it for some devices" if is_chosen else None))
        elif call.name in self._native:
            self._need_call(call, doubt)
        else:
            self._replaced.add(frozenset(name_words(call.name)))
            if not any(name in self._native and are_akin(name, owner.name) for name in callees):
                self._need(
                    meant[0], f"{owner.name} chooses by device, and has no native choice", is_chosen=True
                )

    def _undoes_what_is_replaced(self, call: Span) -> bool:
        """A step of the backward pass is named after its forward operator."""
        words = set(name_words(call.step.name)) if call.step else set()
        return any(replaced <= words for replaced in self._replaced)

    def _need_call(self, call: Span, doubt: str | None) -> None:
        meant = self._meant(call)
        if not meant:
            self.unknown.add(call.name)
            return
        lacking = [each for each in meant if each.status == SupportStatus.MISSING or each.needs]
        is_mixed = 0 < len(lacking) < len(meant)
        self._need((lacking or meant)[0], "the trace does not say which overload" if is_mixed else doubt)
        if composites := tuple(each for each in meant if each.status == SupportStatus.COMPOSITE):
            self._composite[call] = (composites, doubt)

    def _meant(self, call: Span) -> Overloads:
        """The overloads that it may be. A profiler gives only the name, and perhaps the arguments' types."""
        key = (call.name, call.overload, tuple(each.type for each in call.inputs or ()))
        if key not in self._overloads:
            fitting = () if call.overload else self._profiling.described(self._store, call).overloads
            usual = [node for node in fitting if not (node.generated or node.traits & NodeTrait.OUT_VARIANT)]
            names = [node.qualified for node in usual or fitting] or [call.overload or call.name]
            self._overloads[key] = tuple(self._by_name[name] for name in names if name in self._by_name)
        return self._overloads[key]

    def _need(self, support: Support, doubt: str | None, *, is_chosen: bool = False) -> None:
        """A doubt matters only for what is missing, or for what the device might not choose."""
        for each in (support, *map(self._by_name.__getitem__, support.needs)):
            name = each.operator.qualified
            own = doubt if is_chosen or each.status == SupportStatus.MISSING else None
            known = self.needed.get(name, each._replace(doubt=own))
            calls = known.calls + (each is support)
            self.needed[name] = known._replace(calls=calls, doubt=own and known.doubt)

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
                    name = without_overload(callee.qualified)
                    found[name] = step[1] and found.get(name, True)
                elif edge.kind != EdgeKind.DISPATCH and step not in seen:
                    seen.add(step)
                    if self._store.fan_in(callee.id) < _CALLERS_OF_A_UTILITY:
                        pending.append(step)
        return found
