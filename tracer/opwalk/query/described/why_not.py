"""Why a described call does not reach a place: the call that it passed by, and the conditions behind that."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opwalk.base.errors import NotReachedError
from opwalk.base.guards import BUILT_WITH, guard_text
from opwalk.base.model import Edge, EdgeKind, Node, Obstacle, is_parser
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.values import shown
from opwalk.evaluate.visits import Decision, Evaluation, Visit
from opwalk.query.described.conditions import code, decision_text, family, is_skipped
from opwalk.query.described.passages import passage_of
from opwalk.query.routes import source_notes
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

_MOST_EXPLORED = 20_000
_FARTHER = 3


class Gap(NamedTuple):
    """A call that a visit did not make, and that could lead to the target."""

    visit: Visit
    edge: Edge


class _Reason(NamedTuple):
    visit: Visit
    line: int | None
    text: str

    def __str__(self) -> str:
        return f"{self.text}, in {self.visit.node.name}  {self.visit.node.file}:{self.line}"


def nearest_gaps(store: Store, root: Visit, ends: Sequence[Node], device: str) -> list[Gap]:
    """By the index's own edges, fewest hops to go first. A little farther ones may be another way there."""
    visits: dict[str, list[Visit]] = {}
    for visit in root.walk():
        if visit.kind != EdgeKind.REFERENCE:
            visits.setdefault(visit.node.id, []).append(visit)
    rules, gaps, hops_left = rules_of(store), list[Gap](), _FARTHER
    level, seen = [end.id for end in ends], {end.id for end in ends}
    is_elsewhere = not any(rules.may_run_on(end, device) for end in ends)
    while level and hops_left and len(seen) < _MOST_EXPLORED:
        edges = [
            edge for target in level for edge in store.in_edges(target) if edge.kind != EdgeKind.BACKWARD
        ]
        gaps += [Gap(visit, edge) for edge in edges for visit in visits.get(edge.source, ())]
        hops_left -= bool(gaps)
        sources = dict.fromkeys(
            edge.source for edge in edges if edge.source not in seen and edge.source not in visits
        )
        seen.update(sources)
        level = [each for each in sources if is_elsewhere or rules.may_run_on(store.node(each), device)]
    return gaps


class WhyNot:
    def __init__(self, machine: Machine, evaluation: Evaluation) -> None:
        self._machine, self._store, self._raised = machine, machine.store, evaluation.raised

    def error(self, target: str, gaps: Sequence[Gap]) -> NotReachedError:
        if not gaps:
            return NotReachedError(
                "; ".join(
                    [f"{target} is not reached: nothing that runs leads to it", *source_notes(self._store)]
                )
            )
        # That a binding chose another overload is the reason only if there is no other.
        gaps = [gap for gap in gaps if not self._is_unchosen(gap)] or gaps
        trails = [list(self._trail(gap)) for gap in gaps]
        doubts = [self._doubt(gap) for gap, trail in zip(gaps, trails, strict=True) if not trail]
        trail = next(filter(None, trails), None)
        if trail is None:
            return NotReachedError(f"{target} may be reached: {doubts[0]}")
        consequences = [f"so {reason}" for reason in reversed(trail[:-1])]
        others = [f"it may be reached another way: {doubt}" for doubt in doubts[:1]]
        obstacles = [
            Obstacle(visit.node, line, text, passage_of(self._machine, visit))
            for visit, line, text in reversed(trail)
        ]
        return NotReachedError(f"{target} is not reached: {trail[-1]}", [*consequences, *others], obstacles)

    def _is_unchosen(self, gap: Gap) -> bool:
        callee = self._store.node(gap.edge.target)
        return is_parser(gap.visit.node) and any(_is_overload(call, gap, callee) for call in gap.visit.calls)

    def _doubt(self, gap: Gap) -> _Reason:
        callee = self._store.node(gap.edge.target)
        why = f" ({gap.visit.cut})" if gap.visit.cut else ""
        return _Reason(gap.visit, gap.edge.line, f"the call of {callee.name} is not evaluated{why}")

    def _trail(self, gap: Gap) -> Iterator[_Reason]:
        """From the branch that passes the call by to the innermost condition behind it."""
        visit, edge = gap
        line, callee = edge.line or 0, self._store.node(edge.target)
        parts = [each for each in visit.walk() if each is visit or _is_lambda_of(each, visit)]
        skipping = [each for part in parts for each in part.decisions if is_skipped(line, each)]
        made = [call for part in parts for call in part.calls]
        built_with = guard_text(clause for clause in edge.clauses if clause[0] == BUILT_WITH)
        if edge.kind == EdgeKind.DISPATCH:
            for served in [call for call in made if call.kind == EdgeKind.DISPATCH][:1]:
                passed = "another " * (callee.name == served.node.name) + callee.name
                text = f"{served.node.name} serves {served.key}, and {passed} is for {edge.key}"
                yield _Reason(visit, visit.node.line, text)
        elif skipping:
            yield from self._behind(visit, skipping[0], _wanted(skipping[0], line))
        elif rival := next((call for call in made if _is_overload(call, gap, callee)), None):
            other = rival.node
            yield _Reason(
                visit, line, f"the arguments select {other.name}{other.signature} at line {other.line}"
            )
        elif self._raised and any(each is self._raised.visit for each in visit.walk()):
            failing = self._raised.visit or visit
            place = self._raised.place
            yield _Reason(
                failing, place.line if place else None, f"the call fails first ({self._raised.message})"
            )
        elif visit.left_at and visit.left_at < line and (settled := _settled(visit.left_under)):
            yield _Reason(visit, visit.left_at, "it returns first")
            yield from self._behind(visit, settled[-1])
        elif built_with:
            yield _Reason(visit, line, f"the assumed build does not meet {built_with}")

    def _lines(self, visit: Visit, first: int, last: int) -> str:
        node = visit.node
        return (
            "\n".join(self._store.indexed_text(node.tree, node.file).split("\n")[first - 1 : last])
            if node.file
            else ""
        )

    def _behind(self, visit: Visit, decision: Decision, wanted: str | None = None) -> Iterator[_Reason]:
        source = decision.facts[-1].source if decision.facts else None
        if wanted and (passed := self._passed_over(visit, wanted)):
            deeper = list(self._behind(*passed))
        elif isinstance(source, Decision):
            deeper = list(self._behind(visit, source))
        else:
            deeper = list(self._returning(source)) if source else []
        text = (decision_text(decision) or code(decision.test)) + f", not {wanted}" * bool(
            wanted and decision.cases
        )
        yield _Reason(visit, decision.test.line, text + ("" if deeper else _variables(decision, text)))
        yield from deeper

    def _returning(self, visit: Visit) -> Iterator[_Reason]:
        """Why it gave its result."""
        settled, last = _settled(visit.left_under), visit.calls[-1] if visit.calls else None
        line = visit.left_at or 0
        is_own_test = bool(settled) and settled[-1].test.end_line >= line and not settled[-1].skipped
        is_handed_on = last and last.site and line and last.site.line >= line and not last.in_test
        if visit.node.plumbing:
            return
        if last and is_handed_on and not is_own_test and (deeper := list(self._returning(last))):
            yield _Reason(visit, line, f"{last.node.name} gives {shown(last.result)}")
            yield from deeper
        elif settled:
            yield from self._behind(visit, settled[-1])

    def _passed_over(self, visit: Visit, wanted: str) -> tuple[Visit, Decision] | None:
        """The innermost branch, in something that the visit called, that would have returned the value."""
        returning = re.compile(rf"\breturn\b[^;]*\b{re.escape(wanted)}\b")
        found = [
            (last - first, each, decision)
            for each in visit.walk()
            if each is not visit and each.left_at
            for decision in each.decisions
            for first, last in decision.skipped
            if returning.search(self._lines(each, first, last))
        ]
        return min(found, key=lambda entry: entry[0])[1:] if found else None


def _wanted(decision: Decision, line: int) -> str | None:
    """The value that a switch or a comparison wanted."""
    labels = [case.label for case in decision.cases if case.line <= line <= case.end_line]
    compared = (fact.syntax for fact in decision.facts if fact.truth is False)
    labels += [each.right for each in compared if isinstance(each, t.Binary) and each.sign == "=="]
    return next((code(each) for each in labels if isinstance(each, t.Name)), None)


def _settled(decisions: Sequence[Decision]) -> list[Decision]:
    return [each for each in decisions if each.truth is not None and each.facts]


def _variables(decision: Decision, said: str) -> str:
    """For the parts whose own values say nothing."""
    mute = (fact for fact in decision.facts if {*map(shown, fact.operands)} <= {"?", "True", "False"})
    values = {name: shown(value) for fact in mute for name, value in fact.names if type(value) is not bool}
    known = [f"{name} is {value}" for name, value in values.items() if value != "?" and value not in said]
    return f" ({', '.join(known)})" if known else ""


def _is_lambda_of(visit: Visit, author: Visit) -> bool:
    return visit.kind == EdgeKind.REFERENCE and visit.node.id == author.node.id


def _is_overload(call: Visit, gap: Gap, callee: Node) -> bool:
    # A template's own body, which only refuses, is entered when its argument is unknown.
    is_namesake = family(call.node) == family(callee) and call.is_certain and bool(call.calls or call.left_at)
    is_same_call = gap.edge.kind == EdgeKind.BIND or bool(call.site and call.site.line == gap.edge.line)
    return is_namesake and (is_same_call or is_parser(gap.visit.node))
