"""Sorts a log's clues into incidents: one message, with the stacks and places that belong to it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from opwalk.features.explain.clues import (
    Clue,
    Location,
    Message,
    Named,
    PastedFrame,
    Stack,
    Undefined,
    Weight,
)

_NEARBY = 4000  # characters between a message and what is still its own
_MOST_ALIKE = 50
_CHAINED = "During handling of the above exception"
_FIGURES = re.compile(r"\d++")


@dataclass
class Incident:
    at: int
    message: Message | None = None
    python: tuple[PastedFrame, ...] = ()  # both innermost first
    native: tuple[PastedFrame, ...] = ()
    locations: list[Location] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    undefined: Undefined | None = None
    is_handled: bool = False  # the program caught it, and then failed otherwise

    @property
    def weight(self) -> float:
        """A stack alone says more than a warning."""
        if self.undefined:
            return Weight.EXCEPTION
        return self.message.weight if self.message else Weight.WARNING - 0.5

    @property
    def clues(self) -> int:
        return bool(self.python) + bool(self.native) + len(self.locations)


def incidents(clues: Iterable[Clue]) -> list[Incident]:
    """Of those that differ only in their figures, the fullest stands for all."""
    found: list[Incident] = []
    awaits = False
    for clue in sorted(clues, key=attrgetter("at")):
        last = found[-1] if found and clue.at - found[-1].at < _NEARBY else None
        match clue:
            case Message() if last and awaits:
                last.message, last.at, awaits = clue, clue.at, False
            case Message():
                found.append(Incident(clue.at, clue))
                awaits = False
            case Stack(python=()) if last and not last.native:
                last.native = clue.native
            case Stack():
                found.append(Incident(clue.at, None, clue.python, clue.native))
                awaits = clue.awaits_message
            case Location() | Named() | Undefined():
                if last is None:
                    found.append(last := Incident(clue.at))
                _add(last, clue)
    return _at_either_end(_distinct(found))


def _at_either_end(found: list[Incident]) -> list[Incident]:
    """Of very many alike, the first are the likeliest causes and the last the likeliest to be asked about."""
    alike: dict[tuple[float, bool], list[Incident]] = {}
    for incident in found:
        alike.setdefault((incident.weight, bool(incident.clues)), []).append(incident)
    return [
        each
        for group in alike.values()
        for each in (*group[:_MOST_ALIKE], *group[_MOST_ALIKE:][-_MOST_ALIKE:])
    ]


def _add(incident: Incident, clue: Location | Named | Undefined) -> None:
    if isinstance(clue, Location):
        incident.locations.append(clue)
    elif isinstance(clue, Named):
        incident.names += [clue.name] * (len(incident.names) < _MOST_ALIKE)
    else:
        incident.undefined = incident.undefined or clue


def _distinct(found: list[Incident]) -> list[Incident]:
    kept: dict[object, Incident] = {}
    for incident in found:
        text = incident.message.text if incident.message else ""
        incident.is_handled = _CHAINED in text.partition("Traceback")[0]
        key = _FIGURES.sub("", text.partition("\n")[0][:200]) or (incident.python[:3], incident.native[:9])
        if key not in kept or incident.clues > kept[key].clues:
            kept[key] = incident
    return list(kept.values())
