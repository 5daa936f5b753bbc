"""How a described call goes through one function's source."""

from enum import StrEnum, auto
from typing import NamedTuple


class Outcome(StrEnum):
    TRUE = auto()
    FALSE = auto()
    CASE = auto()  # a switch took one
    OPEN = auto()
    VARIES = auto()  # it is met more than once, and comes out differently


class Verdict(NamedTuple):
    """One condition. `values` are those that settled it, or what is missing to settle it."""

    first_line: int
    line: int  # its last
    outcome: Outcome
    values: tuple[str, ...] = ()


class Passage(NamedTuple):
    skipped: frozenset[int] = frozenset()  # the lines that are sure not to run
    verdicts: tuple[Verdict, ...] = ()

    def shared_with(self, other: "Passage") -> "Passage":
        """What holds for both of two calls."""
        verdicts = tuple(verdict for verdict in self.verdicts if verdict in other.verdicts)
        return Passage(self.skipped & other.skipped, verdicts)
