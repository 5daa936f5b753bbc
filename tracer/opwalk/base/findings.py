"""What a check reports."""

from collections.abc import Mapping
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from opwalk.base.model import Place

DEFAULT_BASELINE = Path("opwalk-baseline.json")


class Severity(StrEnum):
    ERROR = auto()
    WARNING = auto()


class Finding(NamedTuple):
    rule: str
    severity: Severity
    symbol: str
    key: str | None  # the dispatch key, where the fault is one key's
    tree: int
    file: str
    line: int
    message: str
    excerpt: tuple[str, ...] = ()  # the line before, if there is one, and the line itself
    about: str = ""  # what needs the symbol, such as an operator and a key

    @property
    def place(self) -> Place:
        return Place(self.tree, self.file, self.line)

    @property
    def identity(self) -> tuple[str, str, str]:
        """Moving lines does not change it."""
        return self.rule, self.symbol, self.key or ""


class Coverage(NamedTuple):
    """How much was looked at."""

    operators: int
    stubs: int
    derivatives: int
    paths: int
    paths_resolved: int
    pinned_routes: int
    bindings: int = 0


class Report(NamedTuple):
    findings: tuple[Finding, ...]
    covered: Coverage
    notes: tuple[str, ...]
    rules: Mapping[str, str]  # each with its title
    baseline: Path | None = None
    baselined: int = 0  # the findings that it hides
    accepted: int = 0  # its entries

    @property
    def errors(self) -> list[Finding]:
        return [found for found in self.findings if found.severity == Severity.ERROR]

    @property
    def warnings(self) -> list[Finding]:
        return [found for found in self.findings if found.severity == Severity.WARNING]
