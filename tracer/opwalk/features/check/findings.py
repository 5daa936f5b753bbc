"""What rules make their findings with."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process

from opwalk.base.findings import Finding, Severity
from opwalk.base.model import Place

_CLOSE_ENOUGH = 65


def finding(
    place: Place,
    rule: str,
    symbol: str,
    message: str,
    *,
    key: str | None = None,
    doubt: str | None = None,
    about: str = "",
) -> Finding:
    """Only what is certain is an error: a `doubt` says why this is not, and makes it a warning."""
    if doubt:
        return warning(place, rule, symbol, f"{message} (a warning, as {doubt})", key=key, about=about)
    return Finding(rule, Severity.ERROR, symbol, key, *place, message, about=about)


def warning(
    place: Place, rule: str, symbol: str, message: str, *, key: str | None = None, about: str = ""
) -> Finding:
    """For a rule whose message itself says when the fault shows."""
    return Finding(rule, Severity.WARNING, symbol, key, *place, message, about=about)


def conditional(condition: str | None) -> str | None:
    return condition and f"it is only built #if {condition}"


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message: the likeliest intended name, if there is one."""
    match = process.extractOne(
        name, sorted(set(known) - {name}), scorer=fuzz.ratio, score_cutoff=_CLOSE_ENOUGH
    )
    return f"; the nearest name is {match[0]}" if match else ""
