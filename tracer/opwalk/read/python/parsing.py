"""Parses Python with tree-sitter, in such a way that a syntax error costs one function or statement.

The parser's own recovery may swallow the definitions after an error. So a file that it cannot read whole is
cut into statements by brackets and indentation, those at fault are emptied, and the rest is parsed again.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from opwalk.read.trees import parse_python, row_of_fault

_TOKEN = re.compile(
    rb"""(?P<text> \#.* | \\\n | (?P<long>'''|\"\"\") (?:\\[\s\S]|(?!(?P=long))[^\\])*+ (?P=long)
                 | (?P<short>['"]) (?:\\[\s\S]|(?!(?P=short)).)*+ (?P=short) )
      | (?P<unclosed> ['"].* )
      | (?P<generic> \b(?:def|class|type)[ \t]+[\w\x80-\xff]+[ \t]*\[ )
      | (?P<star> (?:(?<=[,=\[])|(?<=\breturn)|(?<=\byield)|(?<=\bin)) [ \t]* \* (?=[ \t]*[(\[{'"]) )
      | (?P<open> [(\[{] ) | (?P<close> [)\]}] ) | \n (?P<margin> [ \t\f]* )""",
    re.VERBOSE,
)
_NEVER_IN_BRACKETS = re.compile(rb"(?:async +)?def\b|class\b|import\b|from +[\w.]+ +import\b|@\w")
_CONTINUES = re.compile(rb"\s*(?:else|elif|except|finally)\b")
_FUNCTION = re.compile(rb"\s*(?:async\s+)?def\b")
_LAZY = re.compile(rb"^(\s*)lazy +(?=import\b|from\b)")


class Parsed(NamedTuple):
    root: Node
    code: bytes  # what the nodes' offsets refer to; its lines are numbered as the text's
    warnings: list[tuple[int, str]]


class _Line(NamedTuple):
    """A logical line, with the blank lines after it."""

    number: int
    indent: int
    code: bytes
    fault: str  # if one can be told without parsing


def parse(text: str) -> Parsed:
    """Raises RecursionError or TimeoutError for a file past a limit."""
    code = text.encode(errors="replace")
    with suppress(TimeoutError):
        if not (root := parse_python(code)).has_error:
            return Parsed(root, code, [])
    warnings: list[tuple[int, str]] = []
    lines = list(_logical_lines(code))
    code = b"\n" * (lines[0].number - 1) + _mended(lines, warnings) if lines else b""
    if (root := parse_python(code)).has_error:
        return parse("")._replace(warnings=[(row_of_fault(root) + 1, "skipped: invalid syntax")])
    return Parsed(root, code, warnings)


def _fault(code: bytes) -> int | None:
    """How many lines down the first error is."""
    with suppress(TimeoutError):
        return row_of_fault(root) if (root := parse_python(code)).has_error else None
    return 0


def _logical_lines(code: bytes) -> Iterator[_Line]:
    """Respells the valid Python that the grammar lacks.

    That is a line in brackets to the left of its block, a star before a bracket in a bare tuple, a type
    parameter's default, and a lazy import.
    """
    code = b"\n" + code + b"\n"
    parts: list[bytes] = []
    opened: list[bytes] = []
    number = indent = done = 0
    fault, type_parameters = "", None  # where they start among the parts
    for token in _TOKEN.finditer(code):
        parts += code[done : token.start()], token[0]
        done, kind = token.end(), token.lastgroup
        if kind == "generic" and not opened:
            type_parameters = len(parts)
        if kind in ("open", "generic"):
            opened.append(token[0])
        elif kind == "close":
            fault = fault or ("" if opened else "a bracket closes nothing")
            del opened[-1:]
            if type_parameters and not opened:
                breaks = [part for part in parts[type_parameters:] if part.startswith(b"\n")]
                parts[type_parameters:], type_parameters = [b"T", *breaks, b"]"], None
        elif kind == "unclosed":
            fault = "a string is never closed"
        elif kind == "star" and opened[-1:] != [b"("]:
            parts[-1] = b" +"
        elif kind == "text" and not opened and token[0].startswith(b"#"):
            parts.pop()  # a long run of comments takes quadratic time
        elif kind == "margin":
            width = len(token["margin"].rpartition(b"\f")[2].replace(b"\t", b" " * 8))
            if opened and done < len(code) and not (width <= indent and _NEVER_IN_BRACKETS.match(code, done)):
                parts.append(b" " * (indent - width))
            elif not code.startswith((b"\n", b"#"), done):
                line = b"".join(parts[:-1]) + b"\n"
                if line.strip():
                    fault = fault or ("a bracket is never closed" if opened else "")
                    fault = "it holds a NUL byte" if b"\0" in line else fault
                    yield _Line(number, indent, _LAZY.sub(rb"\1", line), fault)
                number += line.count(b"\n")
                parts, indent, opened, fault, type_parameters = [token["margin"]], width, [], "", None


def _statements(lines: list[_Line]) -> Iterator[list[_Line]]:
    """Each with its decorators and all its clauses."""
    start = 0
    for at, line in enumerate(lines[1:], 1):
        before = lines[at - 1]
        is_decorated = before.indent == line.indent and before.code.lstrip().startswith(b"@")
        if line.indent <= lines[start].indent and not is_decorated and not _CONTINUES.match(line.code):
            yield lines[start:at]
            start = at
    if lines:
        yield lines[start:]


def _mended(lines: list[_Line], warnings: list[tuple[int, str]]) -> bytes:
    return b"".join(_mended_statement(statement, warnings) for statement in _statements(lines))


def _mended_statement(lines: list[_Line], warnings: list[tuple[int, str]]) -> bytes:
    code = b"".join(line.code for line in lines)
    if (rows := _fault(code)) is None:
        return code
    headers = [at for at, line in enumerate(lines) if line.indent <= lines[0].indent]
    is_function = _FUNCTION.match(lines[headers[-1]].code)
    inner: list[tuple[int, str]] = []
    kept = b""
    for at, end in zip(headers, [*headers[1:], len(lines)], strict=True):
        kept += lines[at].code
        if suite := lines[at + 1 : end]:
            mended = _mended(suite, inner)
            kept += _emptied(suite) if is_function else mended
    if _fault(kept) is not None:
        kept, inner = _emptied(lines), []
    guess = (lines[0].number + min(rows, code.rstrip().count(b"\n")), "invalid syntax")
    number, reason = next(((line.number, line.fault) for line in lines if line.fault), guess)
    warnings += (inner[:1] if is_function else inner) or [(number, f"partly skipped: {reason}")]
    return kept


def _emptied(lines: list[_Line]) -> bytes:
    """A statement that does nothing, on as many lines."""
    code, margin = b"".join(line.code for line in lines), b" " * lines[0].indent
    rows = code.rstrip().count(b"\n")
    return margin + b"(" + b"\n" * rows + margin + b")" + b"\n" * (code.count(b"\n") - rows)
