"""How well a site's fixed texts spell a message, and what the message printed between them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

_SCRAP = 4  # a text this short could match anywhere, so it only parts values
_LONG_TEXT = 20
_CLOSE_WORDING = 86
_SURE_LETTERS, _FEWEST_LETTERS = 24, 8
_LONGEST_VALUE = 400
_LETTERS = re.compile(r"[^\W\d]")
_ALTERNATIVE = re.compile(r"[?:]\s*\(?$")
_VALUE_CODE = re.compile(r"\w")


class Said(NamedTuple):
    """A message on one line. The pasted lines after its first may belong to it or not."""

    text: str
    first_line: int  # its length
    is_whole: bool  # it was printed after an exception's name, so it starts where the site's text does


class Fit(NamedTuple):
    letters: float  # how many of the message's letters are the site's own
    is_reworded: bool
    is_strong: bool  # enough to name the site with no other clue
    values: tuple[tuple[str, str], ...]  # the code before a text, with what stands in its place


def said(text: str, *, is_whole: bool) -> Said:
    first = text.strip().partition("\n")[0]
    return Said(squeeze(text), len(squeeze(first)), is_whole)


def squeeze(text: str) -> str:
    return " ".join(text.split())


def _letters(text: str) -> int:
    return len(_LETTERS.findall(text))


def _find(text: str, message: Said, position: int) -> tuple[int, int, bool] | None:
    """Where a text stands in the message, and whether word for word."""
    limit = max(message.first_line, position + _LONGEST_VALUE) + len(text)
    at = message.text.find(text, position, limit)
    if at >= 0:
        return at, at + len(text), True
    pasted = message.text[: message.first_line].rstrip(".… ")
    at = pasted.rfind(text[: 2 * _SCRAP], position)
    if at >= 0 and text.startswith(pasted[at:]):  # the paste stops inside it
        return at, message.first_line, True
    if len(text) < _LONG_TEXT or len(message.text) - position < _LONG_TEXT // 2:
        return None
    near = fuzz.partial_ratio_alignment(text, message.text[position:limit], score_cutoff=_CLOSE_WORDING)
    return (position + near.dest_start, position + near.dest_end, near.score == 100) if near else None


def fit(parts: Sequence[str], message: Said, *, is_built_up: bool = False) -> Fit | None:
    """`parts` are code and text in turn. A text that is built up may have gone without some of them."""
    covered = missed = 0.0
    position, start, is_reworded = 0, None, False
    values: list[tuple[str, str]] = []
    pending = [parts[0]]  # since the last text that was found
    for at in range(1, len(parts), 2):
        text = squeeze(parts[at])
        found = _find(text, message, position) if len(text) > _SCRAP else None
        if found:
            gap = message.text[position : found[0]]
            missed += _absent(pending[1::2], gap)
            values += _values(pending, gap)
            covered += _letters(message.text[found[0] : found[1]]) * (1 if found[2] else 0.8)
            if start is None:
                start = found[0] if not any(map(_VALUE_CODE.search, pending)) else 0
            position, is_reworded, pending = found[1], is_reworded or not found[2], [parts[at + 1]]
            continue
        is_optional = is_built_up or _ALTERNATIVE.search(parts[at - 1])
        if len(text) > _SCRAP and not is_optional:
            is_past_end = covered and not _letters(message.text[position : message.first_line])
            missed += _letters(text) * (0.05 if is_past_end else 1 if covered or message.is_whole else 0.3)
        pending += [text if len(text) <= _SCRAP and not is_optional else "", parts[at + 1]]
    rest = message.text[position : max(position, message.first_line)]
    missed += _absent(pending[1::2], rest) / 2
    values += _values(pending, rest)
    if covered < _FEWEST_LETTERS or missed > 0.5 * covered:
        # Another release may have rewritten all but its opening words.
        opening = squeeze(parts[1]) if len(parts) > 1 else ""
        is_opening = _letters(opening) >= _SURE_LETTERS and message.text.startswith(opening)
        return Fit(_letters(opening), is_reworded=True, is_strong=True, values=()) if is_opening else None
    # Words around the site's own, where it prints no value, are somebody else's.
    has_tail = any(map(_VALUE_CODE.search, pending)) or is_built_up
    foreign = _letters(message.text[: start or 0]) + (0 if has_tail else _letters(rest))
    share = covered / max(_letters(message.text[: max(position, message.first_line)]), 1)
    is_sure = covered >= _SURE_LETTERS or (share >= 0.4 and not foreign) or share >= 0.8
    is_strong = share >= 0.6 if is_reworded or missed > 0.15 * covered else is_sure
    return Fit(
        covered - missed - foreign / 10, is_reworded or missed > 0.3 * covered, is_strong, tuple(values)
    )


def _absent(scraps: list[str], gap: str) -> int:
    return 2 * sum(max(scraps.count(scrap) - gap.count(scrap), 0) for scrap in set(scraps) if scrap)


def _values(parts: list[str], gap: str) -> list[tuple[str, str]]:
    """Parts the gap at the scraps between its values."""
    values, rest = [], gap.strip()
    for at in range(0, len(parts), 2):
        value, rest = rest, ""
        if at + 1 < len(parts):
            scrap = parts[at + 1]
            value, rest = (
                _split(value, scrap) if scrap else (value, "") if _is_last(parts, at) else ("", value)
            )
        if _VALUE_CODE.search(parts[at]) and value.strip():
            values.append((parts[at], value.strip()))
    return values


def _is_last(parts: list[str], at: int) -> bool:
    """With nothing between two values, there is no telling where the first ends."""
    return not any(parts[at + 1 :: 2]) and not any(map(_VALUE_CODE.search, parts[at + 2 :: 2]))


def _split(text: str, scrap: str) -> tuple[str, str]:
    """At the first scrap outside brackets."""
    depth = 0
    for at, character in enumerate(text):
        if depth <= 0 and text.startswith(scrap, at):
            return text[:at], text[at + len(scrap) :]
        depth += (character in "([") - (character in ")]")
    return "", ""
