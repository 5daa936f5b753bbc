"""Python's stacks: from the interpreter, IPython and Colab, Rich, pytest and py-spy."""

import re
from collections.abc import Iterator

from opwalk.features.explain.clues import PastedFrame, Stack
from opwalk.features.explain.formats.text import line_start, runs

_NUMBER = r"(?P<line>\d{1,9})"
_BOUNDARY = re.compile(r"most recent call|(?:Error|Exception): |^Thread ", re.M)
_FRAME = re.compile(
    rf'File "(?P<file>[^"\n]{{1,1000}}+)", line {_NUMBER}(?:,? in (?P<name>\S++))?[^\n]*+'
    r'(?=(?:\n(?![^\n]{0,200}?File ")(?P<code>[^\n]*+)(?:\n(?P<below>[^\n]*+))?)?)'
)
_CARETS = re.compile(r"[~^]++")
_NOTEBOOK_FRAME = re.compile(
    r"^(?:(?:File )?(?P<file>[^\s\"][^\n\"]{0,400}?\.py|<ipython-input[^>\n]*+>)(?::\d++,?)?"
    r"|(?:Input )?(?:Cell )?(?P<cell>In ?\[\d*+\])(?:, line \d++)?,?)"
    r"(?: in (?P<name><[^>\n]*+>|[\w.]++)[^\n]*+)?\n"
    rf"(?:(?: [^\n]*+)?\n){{0,40}}?-++> *+{_NUMBER}(?P<code>[^\n]*+)",
    re.M,
)
_BOXED_FRAME = re.compile(
    rf"│ (?P<file>[^\s│:]*+(?: ++│\n│ [^\s│:]++)?(?::\\[^\s│:]*+)?):{_NUMBER} in[ │\n]++(?P<name>[\w<>]++)"
    r"(?:[^❱\n]*+\n){1,12}?│ ❱ *+\d++(?P<code>[^\n]*+)"
)
_PYTEST_SHORT = re.compile(rf"^(?P<file>\S+?\.py):{_NUMBER}: in (?P<name>\S++)\n(?P<code>[^\n]*+)", re.M)
_SAMPLED = re.compile(
    r"^ *+(?!Thread |Python v)(?P<name>[^\s(#][^\n]{0,2000}?) "
    r"\((?P<file>[^()\s:]++(?::\\[^():]++)?)(?::(?P<line>\d{1,9}))?\)$",
    re.M,
)
_THREAD = re.compile(r"^(?:Thread|Process) (?:0x)?[0-9A-Fa-f]++[ :]", re.M)


def _frame(found: re.Match[str], code: str, marked: str = "") -> PastedFrame:
    parts = found.groupdict()
    name = (parts["name"] or "<module>").rpartition(".")[2]
    file = re.sub(r" *│\n│ ", "", parts["file"] or parts["cell"])
    return PastedFrame(name, file, int(found["line"]), code.strip(), marked)


def _with_code(text: str, found: re.Match[str]) -> PastedFrame:
    """A logger's prefix is as wide on the line of code as on the one above it."""
    margin = found.start() - line_start(text, found.start())
    code, below = (found["code"] or ""), (found["below"] or "")
    if not code[margin:].startswith(" ") and (margin or _BOUNDARY.search(code)):
        return _frame(found, "")
    carets = _CARETS.fullmatch(below[margin:].strip()) and _CARETS.search(below, margin)
    return _frame(found, code[margin:], code[carets.start() : carets.end()] if carets else "")


def tracebacks(text: str) -> Iterator[Stack]:
    for run in runs(text, _FRAME, _BOUNDARY):
        frames = tuple(_with_code(text, found) for found in run)
        # As faulthandler prints them.
        if "call first" in text[max(run[0].start() - 100, 0) : run[0].start()]:
            yield Stack(run[0].start(), frames)
        else:
            yield Stack(run[-1].start(), frames[::-1], awaits_message=True)


def _outermost_first(text: str, pattern: re.Pattern[str]) -> Iterator[Stack]:
    for run in runs(text, pattern, _BOUNDARY):
        frames = tuple(_frame(found, found["code"].strip(" │")) for found in reversed(run))
        yield Stack(run[-1].start(), frames, awaits_message=True)


def notebook_tracebacks(text: str) -> Iterator[Stack]:
    return _outermost_first(text if "->" in text else "", _NOTEBOOK_FRAME)


def boxed_tracebacks(text: str) -> Iterator[Stack]:
    return _outermost_first(text if "❱" in text else "", _BOXED_FRAME)


def pytest_tracebacks(text: str) -> Iterator[Stack]:
    return _outermost_first(text if ": in " in text else "", _PYTEST_SHORT)


def sampled_stacks(text: str) -> Iterator[Stack]:
    """py-spy's, in which native frames may stand among Python's."""
    first = _THREAD.search(text) or re.match(r" *+\S++ \(\S+?\.(?:py:\d++|so[.\d]*+)\)\n", text)
    for run in runs(text, _SAMPLED, _THREAD) if first and "(" in text else ():
        frames = [PastedFrame(found["name"], found["file"], int(found["line"] or 0)) for found in run]
        python = tuple(frame for frame in frames if frame.file.endswith((".py", ">")))
        if python:
            yield Stack(run[0].start(), python, tuple(f for f in frames if not f.file.endswith((".py", ">"))))
