"""What C's `assert`, compute-sanitizer and the checks around a vendor's calls print."""

import re
from collections.abc import Iterator

from opwalk.features.explain.clues import Clue, Location, Message, Named, PastedFrame, Stack, Weight
from opwalk.features.explain.formats.debuggers import native_frame
from opwalk.features.explain.formats.text import lines_with

_ASSERTION_SIGN = re.compile(r"[Aa]ssertion (?:[`']|failed: )")
_ASSERTION = re.compile(r"[Aa]ssertion [`'](?P<condition>.{1,2000}?)[`'] failed")
_APPLE_ASSERTION = re.compile(
    r"Assertion failed: \((?P<condition>.{1,2000})\), function (?P<function>[^,]++), "
    r"file (?P<file>[^,]++), line (?P<line>\d{1,9})"
)
_PLACE = re.compile(
    r"(?<![^\s:])(?P<file>[^\s:]++):(?P<line>\d{1,9}): (?:(?!block: )(?P<function>.+?): (?!:))?"
)
_REPORT_SIGN = re.compile(r"========= ")
_FAULT = re.compile(
    r"========= (?:Error: )?((?:Invalid|Uninitialized|Misaligned|Race|Potential|Barrier|Out-of|Illegal)\b.*)"
)
_FAULTING = re.compile(
    r"=========\s++(?:\w++ (?:access|Thread \S++) )?at (?:0x[0-9a-f]++ in )?"
    r"(?:(?P<file>\S+?):(?P<line>\d{1,9}):)?(?P<rest>.*)"
)
_FRAME = re.compile(r"=========\s++(?:Device|Host) Frame: ?(?:\S+?:\d++:)?(.*?)(?: \[0x[0-9a-f]++\].*)?$")
_OFFSET = re.compile(r"\+0x[0-9a-f]++(?: in (?P<file>\S+?):(?P<line>\d{1,9}))?$")
_CALLING = re.compile(r"when calling `(\w++ ?\([^`]{0,2000}+)")


def assertions(text: str) -> Iterator[Clue]:
    """Each thread of a kernel prints its own line, so a repeat is dropped."""
    seen = set[str]()
    for start, line in lines_with(text, _ASSERTION_SIGN):
        found = _ASSERTION.search(line) or _APPLE_ASSERTION.search(line)
        if found is None or found[0] in seen:
            continue
        seen.add(found[0])
        where = found if found.re is _APPLE_ASSERTION else _PLACE.search(line[: min(found.start(), 2000)])
        file, number, function = where.group("file", "line", "function") if where else ("", 0, "")
        yield Message(start, found[0], weight=Weight.FAULT)
        yield Location(start + 1, file, int(number), function or "", found["condition"])


def sanitizer_reports(text: str) -> Iterator[Clue]:
    """The first report: the others are most often its other threads."""
    start, frames = None, list[PastedFrame]()
    for at, line in lines_with(text, _REPORT_SIGN):
        if fault := _FAULT.search(line):
            if start is not None:
                break
            start = at
            yield Message(at, fault[1], weight=Weight.FAULT)
        elif start is not None and (where := _FAULTING.search(line) or _FRAME.search(line)):
            printed = where["rest"] if where.re is _FAULTING else where[1]
            offset = _OFFSET.search(printed)
            frame = native_frame(printed[: offset.start()] if offset else printed, len(frames))
            for source in (where, offset):
                if source and source.groupdict().get("file"):
                    frame = frame._replace(file=source["file"], line=int(source["line"]))
            frames.append(frame)
            if "Host Frame" not in line:
                yield Named(at, frame.function)
    if start is not None and frames:
        yield Stack(start + 1, native=tuple(frames))


def failed_calls(text: str) -> Iterator[Location]:
    return (Location(found.start(), condition=found[1]) for found in _CALLING.finditer(text))
