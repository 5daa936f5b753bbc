"""Takes off what terminals, launchers and loggers put around a program's output."""

import re
from collections.abc import Iterator

from opwalk.base import limits

_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d++)?"
# One of several processes, whose lines may be interleaved with the others'.
_SPEAKER = (
    r"\[(?:rank|default)\d++\]:|\[\d++,\d++\]<std(?:err|out)>:|\([^()\n]{1,60}? pid=\d++[^()\n]{0,40}+\)"
)
_STAMP = (
    rf"\[?\d{{4}}-\d\d-\d\d[T ]{_TIME}Z?\]?|(?:ERROR|WARNING|INFO) \d\d-\d\d {_TIME}(?: \[[\w./]++:\d++\])?"
    rf"|[EWI]\d{{4}} {_TIME} ++\d++ [\w./-]+?\.py:\d++\](?: \[[\d/_]++\])?"
    r"|>(?= |$)|[\w-]{1,60}[-_]\d++ ++\|(?= )(?!.*\|)"
)
_PREFIX = re.compile(rf"(?:(?:(?P<speaker>{_SPEAKER})|{_STAMP}) ?)+")
_TASK = re.compile(r"^ {0,4}(\d{1,5}): (?=Traceback)", re.M)  # as `srun --label` numbers them
_IN_A_STRING = "(most recent call last):\\n"  # as a log in JSON holds a traceback
_FENCE = re.compile(r"```\w*")


def cleaned(text: str) -> str:
    """Each process's lines are brought together, in order of its first."""
    text = _ESCAPE.sub("", text.encode(errors="replace").decode()).lstrip("\ufeff").replace("\xa0", " ")
    if _IN_A_STRING in text:
        text = text.replace("\\n", "\n").replace('\\"', '"')
    has_tasks = _TASK.search(text)
    spoken: dict[str, list[str]] = {}
    speaker = ""
    for line in text.splitlines():
        line = line if len(line) <= limits.NAME_CHARS else line.strip()[: limits.NAME_CHARS]
        if has_tasks and (task := line.partition(":"))[0].strip().isdecimal():
            speaker, line = task[0], task[2].removeprefix(" ")
        if prefix := _PREFIX.match(line):
            speaker, line = prefix["speaker"] or speaker, line[prefix.end() :]
        if not _FENCE.fullmatch(line):
            spoken.setdefault(speaker, []).append(line.rstrip())
    return "\n".join(line for lines in spoken.values() for line in lines).strip()


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end


def lines_with(text: str, sign: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """Each line that has the sign, with its offset. Only these need a costlier pattern."""
    done = 0
    while found := sign.search(text, done):
        start, done = line_start(text, found.start()), line_end(text, found.end())
        yield start, text[start:done]


def runs(text: str, frame: re.Pattern[str], boundary: re.Pattern[str]) -> Iterator[list[re.Match[str]]]:
    """The matches of `frame`, parted wherever `boundary` is found between two."""
    run: list[re.Match[str]] = []
    for found in frame.finditer(text):
        if run and boundary.search(text, run[-1].end(), found.start()):
            yield run
            run = []
        run.append(found)
    if run:
        yield run
