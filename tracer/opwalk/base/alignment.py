"""Which lines of two versions of a text are the same."""

import operator
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple


class Stretch(NamedTuple):
    """Positions in each version. Where they differ, either range may be empty."""

    is_same: bool
    old: range
    new: range


def aligned(old: Sequence[str], new: Sequence[str], most_compared: int | None = None) -> list[Stretch]:
    """In order. If more than `most_compared` lines lie between the first edit and the last, all differ.

    Most edits are a few lines of a long file, and the matcher is slow, so it gets only that middle.
    """
    head = _alike_at_start(old, new)
    tail = _alike_at_start(old[head:][::-1], new[head:][::-1])
    was, now = range(head, len(old) - tail), range(head, len(new) - tail)
    if most_compared is not None and min(len(was), len(now)) > most_compared:
        middle = [Stretch(False, was, now)]
    else:
        matcher = SequenceMatcher(None, old[head : was.stop], new[head : now.stop])
        middle = [Stretch(tag == "equal", was[a:b], now[c:d]) for tag, a, b, c, d in matcher.get_opcodes()]
    start = Stretch(True, range(head), range(head))
    end = Stretch(True, range(was.stop, len(old)), range(now.stop, len(new)))
    return [start, *middle, end]


def _alike_at_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))
