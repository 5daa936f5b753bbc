"""The rules, and what they report. docs/check.md has an entry for each rule."""

from typing import Literal, NamedTuple

from opwalk.base.model import Place

Severity = Literal["error", "warning"]

RULES = {
    "missing-kernel": "A kernel named in native_functions.yaml does not exist",
    "missing-structured-impl": "A structured kernel has no TORCH_IMPL_FUNC",
    "missing-structured-meta": "A structured operator has no TORCH_META_FUNC",
    "missing-delegate": "A structured_delegate names no structured operator",
    "missing-formula-helper": "A derivative formula calls a function that does not exist",
    "missing-stub-kernel": "An operator reaches a stub that has no kernel for its device",
    "unknown-stub": "A stub is not declared, or not defined",
    "unknown-function": "A registration names a function that does not exist",
    "unknown-schema": "A registration or a derivative names no schema",
    "wrong-namespace": "A registration stands in another namespace than its operator",
    "no-implementation": "A schema has no kernel",
    "duplicate-registration": "One key is registered twice",
    "argument-count": "A kernel and its schema disagree in argument count",
    "unknown-python-name": "Python uses an operator that nothing declares",
    "missing-device": "An operator has no kernel for a required device",
    "broken-route": "A pinned route does not resolve",
    "unread-source": "Part of the source could not be read, so it was not checked",
}


class Finding(NamedTuple):
    place: Place
    rule: str
    severity: Severity
    symbol: str
    key: str | None  # the dispatch key, where the fault is one key's
    message: str


def finding(
    place: Place, rule: str, symbol: str, message: str, *, key: str | None = None, doubt: str | None = None
) -> Finding:
    """Only what is certain is an error: a `doubt` says why this is not, and makes it a warning."""
    if doubt:
        return Finding(place, rule, "warning", symbol, key, f"{message} (a warning, as {doubt})")
    return Finding(place, rule, "error", symbol, key, message)


def conditional(condition: str | None) -> str | None:
    return condition and f"it is only built #if {condition}"


class Report(NamedTuple):
    findings: list[Finding]
    covered: dict[str, int]  # what was looked at, and how many
    notes: list[str]
    baselined: int = 0

    def count(self, severity: Severity) -> int:
        return sum(found.severity == severity for found in self.findings)
