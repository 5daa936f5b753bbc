"""A raising site, and the keys that a message finds it by."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import Struct

SWITCH = "DISPATCH"  # in a macro's name
RETURNED = "return"  # in place of a variable that keeps the text
LONGEST_TEXT = 1500
LONGEST_CODE = 240
_LONGEST_GAP = 30  # in lines, between two statements that add to one text
_HOLE = re.compile(r"(%[-+#.\d*]*(?:ll?|z)?[sdufgirxpRSU]|\{(?:[^{}]|\{[^{}]*\})*\})")
_ESCAPE = re.compile(r"\\(.)", re.S)
_WORD = re.compile(r"[a-z]+")


class Raise(Struct, array_like=True, gc=False, frozen=True):
    line: int
    end_line: int
    # The macro, function or exception. Without one, the statement only puts text in `kept_in`.
    raiser: str
    condition: str = ""
    # The message: code that gives a value, fixed text, code again and so on. It starts and ends with code.
    parts: tuple[str, ...] = ("",)
    kept_in: str = ""

    @property
    def is_switch(self) -> bool:
        """On a dtype. Its one text is the label that it reports."""
        return SWITCH in self.raiser


def brief(code: str) -> str:
    return " ".join(code[:LONGEST_CODE].split())


def message_parts(written: Sequence[str]) -> tuple[str, ...]:
    """From code and literals in turn. A literal's `%d` or `{x}` becomes code too."""
    parts = [brief(written[0])]
    for at in range(1, len(written), 2):
        literal = written[at][:LONGEST_TEXT]
        if "\\" in literal:
            literal = _ESCAPE.sub(lambda escape: " " if escape[1] in "nt\n" else escape[1], literal)
        parts += _HOLE.split(literal) if "%" in literal or "{" in literal else [literal]
        parts.append(brief(written[at + 1]))
    return tuple(parts)


def add_kept(sites: list[Raise], new: Raise, *, appends: bool) -> None:
    """Statements that append to one variable spell one message between them."""
    last = sites[-1] if sites else None
    if appends and last and last.kept_in == new.kept_in and new.line - last.end_line <= _LONGEST_GAP:
        parts = (*last.parts[:-1], f"{last.parts[-1]};{new.parts[0]}", *new.parts[1:])
        sites[-1] = Raise(last.line, new.end_line, "", "", parts, last.kept_in)
    else:
        sites.append(new)


def word_pairs(text: str) -> Iterable[str]:
    return map(" ".join, pairwise(_WORD.findall(text.lower())))


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def condition_key(condition: str) -> str:
    return "?" + "".join(brief(condition).split())[:60]


def keys_of(site: Raise) -> set[str]:
    """A few, so that part of a message, or another release's wording, still finds it."""
    texts = site.parts[1::2]
    pairs = [pair for text in texts for pair in word_pairs(text)]
    if pairs:
        return {pairs[0], *sorted(pairs, key=len)[-2:]}
    lone = words(" ".join(texts))
    if lone:
        return {max(lone, key=len)}
    return {condition_key(site.condition)} if site.condition else set()
