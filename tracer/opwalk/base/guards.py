"""The conditions under which a call runs. A clause is its source text behind a one-character mark."""

from collections.abc import Iterable

WHEN = "+"  # inside `if` or `case`
OTHERWISE = "-"  # inside `else`
UNLESS_RETURNED = "~"  # after `if (...) return`
BUILT_WITH = "#"  # inside `#if`

Clauses = tuple[str, ...]
_CLAUSE_CHARS = 200


def shortened(condition: str) -> str:
    return condition if len(condition) <= _CLAUSE_CHARS else condition[:_CLAUSE_CHARS] + "…"


def is_negated(clause: str) -> bool:
    return clause[0] in (OTHERWISE, UNLESS_RETURNED)


def guard_text(clauses: Iterable[str]) -> str | None:
    """All the clauses as one expression."""
    return " && ".join(map(_expression, clauses)) or None


def _expression(clause: str) -> str:
    text = clause[1:]
    if is_negated(clause):
        return f"!({text})"
    if "||" in text or " or " in text:
        text = f"({text})"
    return f"#if {text}" if clause[0] == BUILT_WITH else text
