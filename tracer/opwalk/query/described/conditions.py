"""Conditions as they were met, with their values, and which of them decide a call."""

import re
from collections.abc import Iterator

from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.base.text import shorten
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.evaluate.values import Unknown, Value, shown
from opwalk.evaluate.visits import Decision, Fact, Visit
from opwalk.query.described.work import Kept
from opwalk.query.hops import is_minor
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

_OPPOSITES = {"==": "!=", "<": ">=", ">": "<=", "is": "is not", "in": "not in"}
_OPPOSITES |= {opposite: sign for sign, opposite in _OPPOSITES.items()}
_QUALIFIERS = re.compile(r"(?:::)?\b(?:\w+::)+")
_LONGEST_PART = 90
_MOST_DECISIONS = 2


def code(syntax: t.Syntax) -> str:
    return shorten(_QUALIFIERS.sub("", " ".join(syntax.text.split())), _LONGEST_PART)


def fact_text(fact: Fact) -> str:
    """As a true statement: `dim_size > 1024 (5185)`."""
    syntax, operands = fact.syntax, fact.operands
    if not (isinstance(syntax, t.Binary) and syntax.sign in _OPPOSITES and len(operands) == 2):
        is_plain = fact.truth is None or type(operands[0]) is bool or shown(operands[0]) == "?"
        text = f"({code(syntax)})" if isinstance(syntax, t.Binary) else code(syntax)
        return f"{'not ' * (fact.truth is False)}{text}{'' if is_plain else f' ({_value(operands[0])})'}"
    left, right = code(syntax.left), code(syntax.right)
    sign = _OPPOSITES[syntax.sign] if fact.truth is False else syntax.sign
    sides = zip((syntax.left, syntax.right), (left, right), map(_value, operands), strict=True)
    values = [
        value for side, text, value in sides if type(side) is not t.Constant and not _names(text, value)
    ]
    says_more = set(values) - {"?"} and not (sign in ("==", "is") and len(values) == 1)
    return f"{left} {sign} {right}" + f" ({', '.join(values)})" * bool(says_more)


def _names(text: str, value: str) -> bool:
    """As `kHalf` does."""
    return text.rpartition(".")[2] in (value, f"k{value}")


def _value(value: Value) -> str:
    return shorten(shown(value), _LONGEST_PART // 2)


def decision_text(decision: Decision) -> str:
    if decision.cases and len(decision.facts) == 1:
        return f"{code(decision.test)} is {_value(decision.facts[0].operands[0])}"
    return ", ".join(
        dict.fromkeys(fact_text(fact) for fact in decision.facts if type(fact.syntax) is not t.Constant)
    )


def _explained(decision: Decision) -> str:
    """A flag that one part of a longer condition has settled is given with that part."""
    source = decision.facts[0].source if len(decision.facts) == 1 else None
    is_brief = isinstance(source, Decision) and len(source.facts) == 1
    return decision_text(decision) + (
        f": {decision_text(source)}" if isinstance(source, Decision) and is_brief else ""
    )


def _telling(decisions: list[Decision]) -> list[Decision]:
    """Once `mode == "floor"`, it is no news that `mode != "trunc"`."""

    def compared(decision: Decision, truth: bool) -> str | None:
        fact = decision.facts[0] if len(decision.facts) == 1 else None
        test = fact.syntax if fact and fact.truth is truth else None
        return test.left.text if isinstance(test, t.Binary) and test.sign == "==" else None

    known = {compared(each, True) for each in decisions} - {None}
    return [each for each in decisions if compared(each, False) not in known]


def _open_text(decision: Decision, line: int) -> str:
    """What a call on that line needs, and what would have to be known."""
    unknown = (value for fact in decision.facts for value in fact.operands if type(value) is Unknown)
    needed = ", ".join(dict.fromkeys(value.why for value in unknown if value.why))
    left_open = [code(fact.syntax) for fact in decision.facts if fact.truth is None]
    if len(left_open) == 1 and isinstance(decision.test, t.Binary) and decision.test.sign in ("and", "or"):
        needed = needed or left_open[0]
    test, is_taken = decision.test, decision.label is None
    if isinstance(test, t.Unary) and test.sign == "not":
        test, is_taken = test.operand, not is_taken
    text = f"{'if' if is_taken else 'unless'} {code(test)}"
    if decision.cases:
        labels = [case.label for case in decision.cases if case.line <= line <= case.end_line]
        named = " or ".join(code(label) if label else "anything else" for label in labels)
        text = f"if {code(decision.test)} is {shorten(named, _LONGEST_PART // 2) or 'another case'}"
    return f"{text}; depends on {needed}" if needed else text


def is_skipped(line: int | None, decision: Decision) -> bool:
    return any(first <= (line or 0) <= last for first, last in decision.skipped)


_OTHER_PACKAGE, _OWN_WORK = 1, 2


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
                ", ".join(dict.fromkeys(filter(None, map(_explained, _telling(deciding)[-_MOST_DECISIONS:]))))
                or self._specialization(call.visit.node)
            )

    def _specialization(self, node: Node) -> str | None:
        """An extension's tell its kernels apart, where the framework's only repeat the dtype."""
        if not node.signature.startswith("<") or self._store.sources[node.tree].layout.marker:
            return None
        return f"specialized for {node.signature.partition('>(')[0]}>".replace(",", ", ")

    def main(self, caller: Kept) -> Kept | None:
        """The call that does most of its caller's work."""

        def share(call: Kept) -> tuple[int, ...]:
            edges = [e for e in self._store.out_edges(caller.visit.node.id) if e.target == call.visit.node.id]
            is_aside = bool(edges) and all(is_minor(self._rules, e, call.visit.node) for e in edges)
            return (
                call.is_goal,
                self._ownership(call),
                not is_aside,
                call.visit.kind == EdgeKind.LAUNCH,  # its own kernel, before those of its helpers
                call.weight,
                call.is_certain,
                call.size * call.does_work,
            )

        # What a loop over data asks of other operators only prepares for it.
        is_a_loop = caller.visit.node.traits & NodeTrait.LOOPS_OVER_DATA and not caller.is_goal
        calls = [
            each for each in caller.calls if not (is_a_loop and each.visit.node.kind == NodeKind.OPERATOR)
        ]
        if len(calls) < 2:
            return next(iter(calls), None)
        # What an extension does before its trail is lost most often only prepares for that call.
        own = [each for each in calls if self._ownership(each) == _OWN_WORK]
        if own and not caller.is_goal and _ends_in_loss(own[-1]):
            return own[-1]
        return max(reversed(calls), key=share)

    def _ownership(self, call: Kept) -> int:
        """An extension's own work comes first, then what it asks of other packages, then the framework's."""
        visit, sources = call.visit, self._store.sources
        if not visit.site or sources[visit.site.tree].layout.marker:
            return 0
        if call.calls:
            return max(map(self._ownership, call.calls))
        if visit.node.kind == NodeKind.UNRESOLVED:
            return _OWN_WORK if visit.is_own_loss else _OTHER_PACKAGE
        node = visit.node
        if node.kind == NodeKind.EXTERNAL:
            is_frameworks = node.signature == self._store.rules.files.title
        else:
            is_frameworks = node.kind == NodeKind.OPERATOR or bool(sources[node.tree].layout.marker)
        return _OWN_WORK if call.does_work and not is_frameworks else 0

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


def _ends_in_loss(call: Kept) -> bool:
    return _ends_in_loss(call.calls[-1]) if call.calls else call.visit.is_own_loss


def family(node: Node) -> str:
    """The same for overloads."""
    return node.name.partition(".")[0] if node.kind == NodeKind.OPERATOR else node.name


def _doubt(call: Kept, caller: Kept) -> str:
    visit = call.visit
    if undecided := [each for each in call.under if each.truth is None and each.facts]:
        return _open_text(undecided[-1], visit.site.line if visit.site else 0)
    others = [
        each.visit for each in caller.calls if each.visit.node.id != visit.node.id and not each.is_certain
    ]
    if any(each.site == visit.site and family(each.node) == family(visit.node) for each in others):
        return "if this overload is the one meant"
    if any(each.site == visit.site for each in others):
        return "if this is the function meant"
    return "in a loop or a branch that the description leaves open"
