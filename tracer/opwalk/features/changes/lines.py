"""What a file's lines hold: code or not, a function, or something else that has a name."""

import re
from collections.abc import Iterator, Sequence

from opwalk.base.names import last_part
from opwalk.files.listing import CPP_SUFFIXES
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Facts, PythonKind

_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_DEFINE = re.compile(r"^ *# *define +(\w+)(?:.*\\\n)*.*", re.MULTILINE)
_PYTHON_GLOBAL = re.compile(r"^(\w+) *(?::[^=\n]+)?=.*(?:\n[ \t)\]}].*)*", re.MULTILINE)
_PYTHON_FUNCTIONS = (PythonKind.FUNCTION, PythonKind.PROPERTY, PythonKind.KERNEL)
Span = tuple[int, int]  # a first and a last line
Declaration = tuple[str, int, int]  # a name, with its first and last line


def overlaps(spans: Sequence[Span], first: int, last: int) -> bool:
    return any(start <= last and first <= end for start, end in spans)


def code_of(path: str, text: str) -> str:
    """Without comments, and with every line where it was."""
    return clean(text) if path.endswith(CPP_SUFFIXES) else _COMMENT_LINE.sub("", text)


def holds_word(content: bytes, word: bytes) -> bool:
    """The word comes first in the pattern, which lets the search skip ahead."""
    return word in content and bool(re.search(rb"%s\b(?<!\w%s)" % ((re.escape(word),) * 2), content))


def lines_outside(spans: Sequence[Span], others: Sequence[Span], code: str) -> list[Span]:
    """Those of `spans` that hold more than punctuation and are in none of `others`."""
    lines = code.split("\n")
    covered = {line for first, last in others for line in range(first, last + 1)}
    wanted = (line for first, last in spans for line in range(first, min(last, len(lines)) + 1))
    return [(line, line) for line in wanted if line not in covered and re.search(r"\w", lines[line - 1])]


def definitions(facts: Facts) -> Iterator[Declaration]:
    """Functions, by their qualified names."""
    yield from ((each.qualified, each.line, each.end_line) for each in facts.functions if each.body)
    for bound in facts.python_names:
        if bound.kind in _PYTHON_FUNCTIONS:
            yield bound.qualified, bound.line, bound.end_line


def declarations(facts: Facts, code: str, with_prototypes: bool) -> Iterator[Declaration]:
    """What other lines can name, and the graph has no node for."""
    pattern = _DEFINE if facts.path.endswith(CPP_SUFFIXES) else _PYTHON_GLOBAL
    for found in pattern.finditer(code):
        first = code.count("\n", 0, found.start()) + 1
        yield found[1], first, first + found[0].count("\n")
    classes = {f"{each.scope}::{each.name}".removeprefix("::") for each in facts.types}
    yield from ((each.name, each.line, each.end_line) for each in facts.types if each.scope not in classes)
    yield from ((each.name, each.line, each.line) for each in facts.variables if each.scope not in classes)
    yield from ((each.name, each.line, each.line) for each in facts.stubs)
    for function in facts.functions if with_prototypes else ():
        if not function.body and function.scope not in classes:
            yield function.name, function.line, function.end_line
    for bound in facts.python_names:
        if bound.kind in (PythonKind.ALIAS, PythonKind.IMPORT):
            yield last_part(bound.qualified), bound.line, bound.end_line
