"""Which visits lead to work. Allocation, views, checks and predicates do not."""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.evaluate.visits import Decision, Visit
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

# How much each kind of end says about a call; the main route goes to the heaviest.
_MENTION, _OPERATOR, _LOOP, _KERNEL, _LAUNCH, _LIBRARY, _GOAL = range(1, 8)
_NO_WORK_OF_ITS_OWN = NodeTrait.VIEW | NodeTrait.FACTORY | NodeTrait.QUERY
_BOOKKEEPING = NodeTrait.QUERY | NodeTrait.META | NodeTrait.SPECIAL_MEMBER
_RETURNED = EdgeTrait.RESULT | EdgeTrait.FEEDS_RESULT


class Kept(NamedTuple):
    visit: Visit
    under: tuple[Decision, ...]  # the branches around it, in its caller and in any lambda between
    met: list[Decision]  # all those of the same code
    is_certain: bool  # given that its caller runs
    calls: list["Kept"]
    weight: int

    @property
    def does_work(self) -> bool:
        return self.weight > _MENTION

    @property
    def size(self) -> int:
        return 1 + sum(call.size for call in self.calls)

    @property
    def lacks_kernel(self) -> bool:
        return self.visit.lacks_kernel or any(call.lacks_kernel for call in self.calls)

    @property
    def is_goal(self) -> bool:
        return self.weight == _GOAL


class Extent(IntEnum):
    """How much counts as work. A route shows the least that gives it something to show."""

    WORK = auto()
    LOST_CALLS = auto()  # even those that are handed no data
    COPIES = auto()
    VIEWS = auto()


class _Made(NamedTuple):
    visit: Visit
    under: tuple[Decision, ...]
    met: list[Decision]
    is_certain: bool


def _calls_by_author(root: Visit) -> dict[Visit, list[_Made]]:
    """What a lambda calls belongs to the function that wrote it, not to the helper that calls it back."""
    made: dict[Visit, list[_Made]] = {}

    def gather(visit: Visit, above: list[Visit], author: int) -> None:
        """`above` ends with the visit, and `author` is a position in it."""
        for call in visit.calls:
            path = [*above, call]
            if call.kind == EdgeKind.REFERENCE:
                writers = (at for at in reversed(range(len(above))) if above[at] in made)
                writer = next((at for at in writers if above[at].node.id == call.node.id), author)
                above[writer].computes |= call.computes
                gather(call, path, writer)
            else:
                is_certain = all(step.is_certain for step in path[author + 1 :])
                is_called_back = visit is not above[author]
                under = (*path[author + 1].under, *call.under) if is_called_back else call.under
                met = [*above[author].decisions, *visit.decisions] if is_called_back else visit.decisions
                made[above[author]].append(_Made(call, under, met, is_certain))
                made[call] = []
                gather(call, path, len(above))

    made[root] = []
    gather(root, [root], 0)
    return made


class Work:
    def __init__(self, store: Store, device: str, root: Visit) -> None:
        self._store, self._device, self._root = store, device, root
        self._rules = rules_of(store)
        self._made = _calls_by_author(root)

    def leading_to(self, is_goal: Callable[[Visit], bool]) -> Kept | None:
        return self._kept(
            lambda visit, *_: _GOAL * is_goal(visit), goes_into=lambda visit: not is_goal(visit)
        )

    def route(self, failing: Visit | None, extent: Extent) -> Kept:
        def weigh(visit: Visit, above: list[Visit]) -> int:
            if visit is failing:
                return _GOAL
            is_first = not any(each.node.kind == NodeKind.OPERATOR for each in above)
            is_listed = visit.node.kind == NodeKind.OPERATOR and extent >= Extent.VIEWS - is_first
            is_listed |= self._rules.mentions_copies and visit.is_incidental
            weight = self._weight(visit, above, extent)
            # What is filled or checked on the way says less than the work that it is for.
            operators = [each for each in above if each.node.kind == NodeKind.OPERATOR]
            checks = (self._rules.only_prepares(each.node) for each in above[1:] if each not in operators)
            if (
                weight > _OPERATOR
                and extent < Extent.COPIES
                and (any(map(self._is_idle, operators[1:])) or any(checks))
            ):
                weight = min(weight, _OPERATOR)
            return weight or _MENTION * (is_listed or bool(visit.because))

        while failing and failing not in self._made:  # a lambda
            failing = next((each for each in self._made if each.node.id == failing.node.id), None)
        kept = self._kept(weigh) or Kept(
            self._root, (), [], True, _kernels(self._made[self._root], self._made), 0
        )
        return self._with_results(kept) if extent == Extent.VIEWS and not kept.does_work else kept

    def derivatives(self) -> Kept | None:
        """The way to each derivative and its work, and to each place where the forward route is cut."""

        def weigh(visit: Visit, above: list[Visit]) -> int:
            path = [*above, visit]
            start = next((at for at, each in enumerate(path) if each.kind == EdgeKind.BACKWARD), None)
            if start is None:
                is_lost = visit.cut and (visit.arguments or visit.node.kind != NodeKind.UNRESOLVED)
                return _MENTION * bool(
                    is_lost and not any(each.in_test or each.is_incidental for each in path)
                )
            return self._weight(visit, above[start:], Extent.WORK) or _OPERATOR * (path[start] is visit)

        return self._kept(weigh)

    def _with_results(self, kept: Kept) -> Kept:
        """Where nothing is computed, a route goes on to where its result is made."""
        if kept.calls:
            return kept._replace(calls=[self._with_results(call) for call in kept.calls])
        edges = self._store.out_edges(kept.visit.node.id)
        returned = {edge.target for edge in edges if edge.traits & _RETURNED}
        calls = [each for each in self._made[kept.visit] if each.visit.node.id in returned]
        calls = [each for each in calls if each.visit.node.traits & NodeTrait.RETURNS_TENSOR][-1:]
        return kept._replace(calls=[self._with_results(Kept(*call, [], _MENTION)) for call in calls])

    def _kept(
        self, weigh: Callable[[Visit, list[Visit]], int], goes_into: Callable[[Visit], bool] = bool
    ) -> Kept | None:
        def keep(made: _Made, above: list[Visit]) -> Kept | None:
            visit = made.visit
            inner = self._made[visit] if goes_into(visit) else []
            calls = [kept for call in inner if (kept := keep(call, [*above, visit]))]
            weight = max([weigh(visit, above), *(call.weight for call in calls)])
            if not weight:
                return None
            return Kept(*made, calls or _kernels(inner, self._made), weight)

        return keep(_Made(self._root, (), [], True), [])

    def _weight(self, visit: Visit, above: list[Visit], extent: Extent) -> int:
        node, path, with_copies = visit.node, [*above, visit], extent >= Extent.COPIES
        if not with_copies and any(each.is_incidental for each in path):
            return 0
        if any(each.node.kind == NodeKind.KERNEL for each in path) or visit.kind == EdgeKind.LAUNCH:
            return _KERNEL if any(each.node.kind == NodeKind.STUB for each in above) else _LAUNCH
        if node.kind == NodeKind.OPERATOR:
            return 0 if self._is_idle(visit) else _OPERATOR
        # A condition's own code is no work, though an operator or a library that it runs is.
        start = max((at for at, each in enumerate(path) if each.node.kind == NodeKind.OPERATOR), default=0)
        inside = path[start + 1 :]
        if node.kind == NodeKind.EXTERNAL:
            return _LIBRARY * self._rules.vendor_computes(node)
        if any(each.in_test for each in inside):
            return 0
        if node.kind == NodeKind.STUB:
            return _KERNEL * (not any(call.node.traits & NodeTrait.QUERY for call in visit.calls))
        if any(each.node.traits & _BOOKKEEPING and each.kind != EdgeKind.DISPATCH for each in inside):
            return 0
        if node.kind == NodeKind.UNRESOLVED:
            is_first = not any(each.node.kind == NodeKind.OPERATOR for each in above)
            is_in_python = above and above[-1].node.kind == NodeKind.PYTHON
            return _OPERATOR * bool(
                visit.arguments or (extent == Extent.LOST_CALLS and is_first and is_in_python)
            )
        if self._loops(visit) and not path[start].node.traits & NodeTrait.VIEW:
            # Inside the loop, only its own file's routines are more than arithmetic.
            outer = next((each for each in inside[:-1] if self._loops_over_data(each.node)), visit)
            return _LOOP * (outer.node.file == node.file)
        only_checks = node.plumbing or self._rules.only_prepares(node)
        is_aside = only_checks or (start > 0 and self._is_idle(path[start]) and not with_copies)
        return _MENTION * (visit.cut is not None and not is_aside)

    def _is_idle(self, operator: Visit) -> bool:
        node = operator.node
        return bool(
            operator.is_incidental or node.traits & _NO_WORK_OF_ITS_OWN or self._rules.only_prepares(node)
        )

    def _loops(self, visit: Visit) -> bool:
        node, traits = visit.node, visit.node.traits
        only_asks = traits & NodeTrait.QUERY and not traits & NodeTrait.FUNCTOR
        is_looping = (visit.computes or self._loops_over_data(node)) and not (node.plumbing or only_asks)
        is_looping &= not node.generated
        return bool(is_looping and self._rules.is_operator_code(node) and not self._rules.only_prepares(node))

    def _loops_over_data(self, node: Node) -> bool:
        return bool(node.traits & NodeTrait.LOOPS_OVER_DATA)


def _kernels(calls: list[_Made], made: dict[Visit, list[_Made]]) -> list[Kept]:
    """An operator or a stub is never shown without its kernel, nor a name without its target."""
    chosen = (call for call in calls if call.visit.kind in (EdgeKind.DISPATCH, EdgeKind.ALIAS, EdgeKind.BIND))
    return [Kept(*call, _kernels(made[call.visit], made), _MENTION) for call in chosen]
