"""Native stacks: numbered as gdb, lldb, the sanitizers and frameworks print them, or glibc's and macOS's."""

import re
from collections.abc import Iterator

from opwalk.features.explain.clues import PastedFrame, Stack
from opwalk.features.explain.formats.text import runs

# gdb continues a long frame on indented lines.
_NUMBERED = re.compile(
    r"^[ *]*+(?:frame )?#(?P<number>\d{1,9}):? ++(?:0x[0-9a-f]++ (?:in )?)?(?:[^\s`]*+`)?"
    r"(?P<rest>[^\n]*+(?:\n {2,}+(?:at |from |\w++=|\()[^\n]*+){0,20}+)",
    re.M,
)
_GLIBC = r"[^\s(]++\((?P<symbol>[\w.$]*+)\+0x[0-9a-f]++\) ?\[0x[0-9a-f]++\]"
_MACOS = r"(?P<number>\d{1,9}) ++\S++ ++0x[0-9a-f]++ ++(?P<rest>[^\n]*+)"
_BY_SYMBOL = re.compile(rf"^(?:\[[^\]\n]{{1,80}}+\] ){{0,2}}+ *+(?:{_GLIBC}|{_MACOS})", re.M)
_BLANK = re.compile(r"\n\n")
_SOURCE = re.compile(r"\s(?:at |from )?([^\s:]++(?::\\[^\s:]++)?):(\d{1,9})(?::\d++)?(?: \[opt\])?$")
_TRAILER = re.compile(r" \+ (?:0x)?[0-9a-f]++\b.*| from \S++$| \([^\s+]++\+0x[0-9a-f]++\).*")


def native_frame(printed: str, number: int | None = None) -> PastedFrame:
    printed = " ".join(printed.split())
    source = _SOURCE.search(printed)
    function = _TRAILER.sub("", printed[: source.start()] if source else printed)
    file, line = (source[1], int(source[2])) if source else ("", 0)
    return PastedFrame(function, file, line, number=number)


def numbered_frames(text: str) -> Iterator[Stack]:
    """A stack ends where the numbers start again."""
    start, frames = 0, list[PastedFrame]()
    for found in _NUMBERED.finditer(text if "#" in text else ""):
        number = int(found["number"])
        if frames and number <= (frames[-1].number or 0):
            yield Stack(start, native=tuple(frames))
            frames = []
        start = start if frames else found.start()
        frames.append(native_frame(found["rest"], number))
    if frames:
        yield Stack(start, native=tuple(frames))


def symbol_frames(text: str) -> Iterator[Stack]:
    for run in runs(text if "0x" in text else "", _BY_SYMBOL, _BLANK):
        frames = (native_frame(found["symbol"] or found["rest"] or "", n) for n, found in enumerate(run))
        yield Stack(run[0].start(), native=tuple(frames))
