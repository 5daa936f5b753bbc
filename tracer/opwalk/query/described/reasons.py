"""Which conditions decide each call of a route."""

from collections.abc import Iterator

from opwalk.base.model import Edge, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.evaluate.visits import Decision, Visit
from opwalk.query.described.conditions import explained, family, is_skipped, open_text, telling
from opwalk.query.described.work import Kept
from opwalk.query.hops import is_minor
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

_MOST_DECISIONS = 2


class Reasons:
    def __init__(self, store: Store, device: str) -> None:
        self._store, self._device = store, device
        self._rules = rules_of(store)

    def of(self, caller: Kept) -> Iterator[str | None]:
        """For each of its calls. A condition is given once, at the first call that it decides."""
        told: set[t.Syntax] = set()
        for call in caller.calls:
            if call.visit.because or not call.is_certain:
                yield call.visit.because if call.is_certain else _doubt(call, caller)
                continue
            deciding = [each for each in self._deciding(call, caller) if each.test not in told]
            told.update(each.test for each in deciding)
            yield (
                ", ".join(dict.fromkeys(filter(None, map(explained, telling(deciding)[-_MOST_DECISIONS:]))))
                or self._specialization(call.visit.node)
            )

    def _specialization(self, node: Node) -> str | None:
        """An extension's tell its kernels apart, where the framework's only repeat the dtype."""
        if not node.signature.startswith("<") or self._store.sources[node.tree].layout.marker:
            return None
        return f"specialized for {node.signature.partition('>(')[0]}>".replace(",", ", ")

    def _deciding(self, call: Kept, caller: Kept) -> list[Decision]:
        """The branches around it or, failing those, before it, that kept other work from running."""
        visit, site = call.visit, call.visit.site
        around = [
            each
            for each in call.under
            if each.truth is not None
            and (each.cases or not each.skipped or self._chooses(each, caller.visit, visit))
        ]
        if around and not any(each.truth for each in around):
            # In a chain of `else if`, the arm that was taken says more than those that were not.
            around = [each for each in call.under if each.truth and each.test.line > around[-1].test.line][
                :1
            ] or around
        before = (
            each
            for each in call.met
            if site
            and each.skipped
            and each.skipped[-1][1] <= site.line
            and all(each is not outer for outer in call.under)
        )
        return around or [
            each
            for each in before
            if self._chooses(each, caller.visit, visit, EdgeTrait.EARLY_EXIT | EdgeTrait.RESULT)
        ]

    def _chooses(self, decision: Decision, caller: Visit, call: Visit, traits: int = 0) -> bool:
        """Its other side does work, and does not make the same call."""
        edges = [edge for edge in self._store.out_edges(caller.node.id) if is_skipped(edge.line, decision)]
        if family(call.node) in (family(self._store.node(edge.target)) for edge in edges):
            return False
        return any(self._is_work(caller, edge) for edge in edges if not traits or edge.traits & traits)

    def _is_work(self, caller: Visit, edge: Edge) -> bool:
        callee = self._store.node(edge.target)
        is_helper = callee.kind == NodeKind.PYTHON and not (
            callee.generated or callee.traits & NodeTrait.PUBLIC
        )
        is_rival = self._rules.may_run_on(callee, self._device) and not self._rules.is_unusual(edge, callee)
        return is_rival and not (is_helper or is_minor(self._rules, edge, callee))


def _doubt(call: Kept, caller: Kept) -> str:
    visit = call.visit
    if undecided := [each for each in call.under if each.truth is None and each.facts]:
        return open_text(undecided[-1], visit.site.line if visit.site else 0)
    others = [
        each.visit for each in caller.calls if each.visit.node.id != visit.node.id and not each.is_certain
    ]
    if any(each.site == visit.site and family(each.node) == family(visit.node) for each in others):
        return "if this overload is the one meant"
    if any(each.site == visit.site for each in others):
        return "if this is the function meant"
    return "in a loop or a branch that the description leaves open"
