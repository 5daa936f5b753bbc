"""Conditions as they were met, with their values, and which of them decide a call."""

import re
from collections.abc import Iterator

from opwalk.base.model import Edge
from opwalk.base.text import shorten
from opwalk.evaluate.values import Unknown, Value, shown
from opwalk.evaluate.visits import Decision, Fact, Visit
from opwalk.query.described.work import Kept
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

_OPPOSITES = {"==": "!=", "<": ">=", ">": "<=", "is": "is not", "in": "not in"}
_OPPOSITES |= {opposite: sign for sign, opposite in _OPPOSITES.items()}
_QUALIFIERS = re.compile(r"(?:::)?\b(?:\w+::)+")
_LONGEST_PART = 90
_MOST_DECISIONS = 2
_LEAST_RIVAL_WEIGHT = 0.05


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
        value for side, text, value in sides if type(side) is not t.Constant and not text.endswith(value)
    ]
    says_more = set(values) - {"?"} and not (sign in ("==", "is") and len(values) == 1)
    return f"{left} {sign} {right}" + f" ({', '.join(values)})" * bool(says_more)


def _value(value: Value) -> str:
    return shorten(shown(value), _LONGEST_PART // 2)


def decision_text(decision: Decision) -> str:
    facts = decision.facts
    if len(facts) == 1 and (
        decision.label or (decision.truth and not facts[0].truth and _is_switch(decision))
    ):
        return f"{code(decision.test)} is {_value(facts[0].operands[0])}"
    return ", ".join(dict.fromkeys(map(fact_text, facts)))


def _is_switch(decision: Decision) -> bool:
    return decision.facts[0].syntax is decision.test


def open_text(decision: Decision) -> str:
    """What the call needs, and what would have to be known."""
    unknown = (value for fact in decision.facts for value in fact.operands if type(value) is Unknown)
    needed = ", ".join(dict.fromkeys(value.why for value in unknown if value.why))
    is_settling = isinstance(decision.test, t.Binary) and decision.test.sign in ("and", "or")
    left_open = [code(fact.syntax) for fact in decision.facts if fact.truth is None]
    if is_settling and len(left_open) == 1:
        needed = needed or left_open[0]
    text = f"{'if' if decision.label is None else 'unless'} {code(decision.test)}"
    return f"{text}; depends on {needed}" if needed else text


def is_skipped(line: int | None, decision: Decision) -> bool:
    return any(first <= (line or 0) <= last for first, last in decision.skipped)


class Reasons:
    def __init__(self, store: Store, device: str) -> None:
        self._store, self._device = store, device
        self._weights = rules_of(store).weights

    def of(self, caller: Kept) -> Iterator[str | None]:
        """For each of its calls. A condition is given once, at the first call that it decides."""
        told: set[t.Syntax] = set()
        for call in caller.calls:
            if not call.is_certain:
                yield _doubt(call, caller)
                continue
            deciding = [each for each in self._deciding(call, caller) if each.test not in told]
            told.update(each.test for each in deciding)
            yield ", ".join(dict.fromkeys(map(decision_text, deciding[-_MOST_DECISIONS:]))) or None

    def _deciding(self, call: Kept, caller: Kept) -> list[Decision]:
        """The branches around it or, failing those, before it, that kept other work from running."""
        visit, site = call.visit, call.visit.site
        around = [
            each
            for each in visit.under
            if each.truth is not None and (not each.skipped or self._shuts_out_work(each, caller.visit))
        ]
        before = (
            each
            for each in call.within.decisions
            if site and each.skipped and each.skipped[-1][1] <= site.line and each not in visit.under
        )
        return around or [each for each in before if self._shuts_out_work(each, caller.visit)]

    def _shuts_out_work(self, decision: Decision, caller: Visit) -> bool:
        edges = self._store.out_edges(caller.node.id)
        return any(self._is_work(caller, edge) for edge in edges if is_skipped(edge.line, decision))

    def _is_work(self, caller: Visit, edge: Edge) -> bool:
        return self._weights.call(self._store, caller.node, edge, self._device) >= _LEAST_RIVAL_WEIGHT


def _doubt(call: Kept, caller: Kept) -> str:
    visit = call.visit
    if undecided := [each for each in visit.under if each.truth is None and each.facts]:
        return open_text(undecided[-1])
    twins = (each.visit for each in caller.calls if each.visit.node.id != visit.node.id)
    if any(
        each.site == visit.site and each.node.name.split(".")[0] == visit.node.name.split(".")[0]
        for each in twins
    ):
        return "if this overload is the one meant"
    return "in a loop or a branch that the description leaves open"
