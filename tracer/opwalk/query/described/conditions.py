"""Conditions in words, as they were met and with their values."""

import re

from opwalk.base.model import Node, NodeKind
from opwalk.base.names import without_overload
from opwalk.base.text import shorten
from opwalk.evaluate.values import Unknown, Value, shown
from opwalk.evaluate.visits import Decision, Fact
from opwalk.syntax import tree as t

_OPPOSITES = {"==": "!=", "<": ">=", ">": "<=", "is": "is not", "in": "not in"}
_OPPOSITES |= {opposite: sign for sign, opposite in _OPPOSITES.items()}
_QUALIFIERS = re.compile(r"(?:::)?\b(?:\w+::)+")
_LONGEST_PART = 90


def code(syntax: t.Syntax) -> str:
    return shorten(_QUALIFIERS.sub("", " ".join(syntax.text.split())), _LONGEST_PART)


def fact_text(fact: Fact) -> str:
    """As a true statement: `dim_size > 1024 (5185)`."""
    syntax, operands = fact.syntax, fact.operands
    if not (isinstance(syntax, t.Binary) and syntax.sign in _OPPOSITES and len(operands) == 2):
        is_plain = fact.truth is None or type(operands[0]) is bool or shown(operands[0]) == "?"
        text = f"({code(syntax)})" if isinstance(syntax, t.Binary) else code(syntax)
        return f"{'not ' * (fact.truth is False)}{text}{'' if is_plain else f' ({value_text(operands[0])})'}"
    left, right = code(syntax.left), code(syntax.right)
    sign = _OPPOSITES[syntax.sign] if fact.truth is False else syntax.sign
    sides = zip((syntax.left, syntax.right), (left, right), map(value_text, operands), strict=True)
    values = [
        value for side, text, value in sides if type(side) is not t.Constant and not is_name_of(text, value)
    ]
    says_more = set(values) - {"?"} and not (sign in ("==", "is") and len(values) == 1)
    return f"{left} {sign} {right}" + f" ({', '.join(values)})" * bool(says_more)


def is_name_of(text: str, value: str) -> bool:
    """As `kHalf` does."""
    return text.rpartition(".")[2] in (value, f"k{value}")


def value_text(value: Value) -> str:
    return shorten(shown(value), _LONGEST_PART // 2)


def decision_text(decision: Decision) -> str:
    if decision.cases and len(decision.facts) == 1:
        return f"{code(decision.test)} is {value_text(decision.facts[0].operands[0])}"
    return ", ".join(
        dict.fromkeys(fact_text(fact) for fact in decision.facts if type(fact.syntax) is not t.Constant)
    )


def explained(decision: Decision) -> str:
    """A flag that one part of a longer condition has settled is given with that part."""
    source = decision.facts[0].source if len(decision.facts) == 1 else None
    is_brief = isinstance(source, Decision) and len(source.facts) == 1
    return decision_text(decision) + (
        f": {decision_text(source)}" if isinstance(source, Decision) and is_brief else ""
    )


def telling(decisions: list[Decision]) -> list[Decision]:
    """Once `mode == "floor"`, it is no news that `mode != "trunc"`."""

    def compared(decision: Decision, truth: bool) -> str | None:
        fact = decision.facts[0] if len(decision.facts) == 1 else None
        test = fact.syntax if fact and fact.truth is truth else None
        return test.left.text if isinstance(test, t.Binary) and test.sign == "==" else None

    known = {compared(each, True) for each in decisions} - {None}
    return [each for each in decisions if compared(each, False) not in known]


def open_text(decision: Decision, line: int) -> str:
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


def family(node: Node) -> str:
    """The same for overloads."""
    return without_overload(node.name) if node.kind == NodeKind.OPERATOR else node.name
