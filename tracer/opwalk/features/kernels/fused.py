"""The operators in a generated kernel's name. Underscores both join them and stand inside them."""

from collections.abc import Mapping
from typing import NamedTuple

_LONGEST_NAME = 12  # words


class _Reading(NamedTuple):
    """Compares as its faults, worst first."""

    unknown: int
    unsorted: int
    pieces: int
    names: tuple[str, ...]


def split_fused(joined: str, operators: Mapping[str, str]) -> tuple[str, ...]:
    """`operators` gives each short name's qualified one. A run of words that names none is kept as it is."""
    words = joined.split("_") if joined else []
    best = [_Reading(0, 0, 0, ())]  # for each number of words from the start
    for end in range(1, len(words) + 1):
        starts = range(max(end - _LONGEST_NAME, 0), end)
        best.append(min(_extended(best[start], words[start:end], operators) for start in starts))
    return tuple(operators.get(name, name) for name in best[-1].names if name.strip("_"))


def _extended(before: _Reading, words: list[str], operators: Mapping[str, str]) -> _Reading:
    name = "_".join(words)
    unknown = 0 if name in operators else len(words)
    # Generators list the names in alphabetical order.
    is_unsorted = bool(before.names) and name <= before.names[-1]
    return _Reading(
        before.unknown + unknown, before.unsorted + is_unsorted, before.pieces + 1, (*before.names, name)
    )
