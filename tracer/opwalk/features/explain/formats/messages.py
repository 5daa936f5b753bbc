"""The lines that state an error: Python's exceptions and warnings, C++'s `what()`, and glog's errors."""

import re
from collections.abc import Iterator

from opwalk.features.explain.clues import Clue, Location, Message, PastedFrame, Stack, Weight
from opwalk.features.explain.formats.text import lines_with

LONGEST_MESSAGE = 3000
_LONGEST_PREFIX = 400
_SIGN = re.compile(
    r"(?:Error|Exception|Warning|Failed|Unsupported|what\(\)|exception of type [\w:]++)(?::|$)", re.M
)
_HEAD = re.compile(
    r"(?<![\w.:])(?:(?P<name>[\w.]*?(?:Error|Exception|Warning)|\w++\.[\w.]*?(?:Failed|Unsupported))"
    r"|what\(\)|exception of type (?P<thrown>[\w:]+?))(?:: ++|:?$)"
)
_CODE = re.compile(r"\b(?:except|raise|class|import)\b")
_WARNED_AT = re.compile(r"(?P<file>\S+?\.py|<[^>]*+>):(?P<line>\d{1,9}): $")
_LOG_SIGN = re.compile(r"\.(?:cpp|cc|cu|h|hpp|mm):\d{1,9}\] ")
_LOGGED = re.compile(
    r"\[?(?P<level>[EFW])(?:\d{3,8}+)? [\d:. ]*+(?P<file>[\w./-]++):(?P<line>\d{1,9})\] (?:Warning: )?"
)
_FUNCTION = re.compile(r" \(function (\w++)\)$")
_PYTEST_MARGIN = re.compile(r"\nE {3,}+")


def _heads(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each line's offset, and the name of the exception on it."""
    for start, line in lines_with(text, _SIGN):
        head = _HEAD.search(line, 0, _LONGEST_PREFIX)
        if head and not _CODE.search(line, 0, head.start()) and not _LOGGED.match(line):
            is_mere_mention = head.end() == len(line) and line[: head.start()].strip(" E|")
            yield from [] if is_mere_mention else [(start, head)]


def exceptions(text: str) -> Iterator[Clue]:
    heads = list(_heads(text))
    ends = [*(start for start, _ in heads[1:]), len(text)]
    for (start, head), end in zip(heads, ends, strict=False):
        name, begins = head["name"] or head["thrown"] or "", start + head.end()
        said = _PYTEST_MARGIN.sub("\n", text[begins : min(begins + LONGEST_MESSAGE, end)])
        if warned := name.endswith("Warning") and _WARNED_AT.match(head.string[: head.start()].lstrip()):
            below = said.partition("\n")[2].partition("\n")[0]
            code = below.strip() if below.startswith("  ") else ""
            frame = PastedFrame("", warned["file"], int(warned["line"]), code)
            yield Stack(start, (frame,), awaits_message=True)
        yield Message(begins, said, name, Weight.WARNING if name.endswith("Warning") else Weight.EXCEPTION)


def logged_errors(text: str) -> Iterator[Clue]:
    for start, line in lines_with(text, _LOG_SIGN):
        if logged := _LOGGED.match(line):
            function = _FUNCTION.search(line)
            said = line[logged.end() : function.start() if function else None][:LONGEST_MESSAGE]
            yield Message(start, said, "", Weight.WARNING if logged["level"] == "W" else Weight.LOGGED)
            yield Location(start + 1, logged["file"], int(logged["line"]), function[1] if function else "")
