"""C++: check macros, `throw`, functions that report an error, and text that is put by for them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from opwalk.read import _native
from opwalk.read.cpp.lexical import clean, readable, string_value
from opwalk.read.raises.sites import (
    LONGEST_CODE,
    LONGEST_TEXT,
    RETURNED,
    SWITCH,
    Raise,
    add_kept,
    message_parts,
)

_LITERALS = re.compile(r'((?:"0[0-9a-f]*+"[\s\\]*+)++)')
_WITH_SPACE = re.compile(r'"0(?:[013-9a-f][0-9a-f]|2[1-9a-f])*+20[0-9a-f]*+"')
_OPENING = re.compile(r"[\s\\]*+\(")
_THROWN = re.compile(r"throw[\s\\]++([\w:]++)")
_EXCEPTION = re.compile(r"[\s\\]*+([\w:]+?Error),")  # as a macro's first argument
_LABEL = re.compile(r'[^"{;]{0,600}+("0[0-9a-f]++")')
_CHECKS = re.compile(r"(?i)check|assert|enforce")
_REPORTS = re.compile(r"(?i)err(or|_)|throw|warn|fail")
_NEVER_PRINTED = re.compile(r"DIAGNOSTIC|DEPRECATED_MESSAGE|HANDLE_|static_assert")
_KEEPING = re.compile(
    r"(?P<returned>return\b)|(?P<appended>\w++)\s*+(?:<<|\+=|\.append\()"
    r"|(?:[\w:<>*&]++\s++)*?[*&]*+(?P<assigned>\w++)\s*+(?:\[\w*\]\s*+)?="
)
_CALLED = re.compile(r"(\w++)\s*+\(")
_BEFORE_STATEMENT = re.compile(
    r"(?:[\s\\]++|#\s*+define\s++\w++(?:\([^)]*\))?|#.*+|else\b"
    r"|if\s*+\((?:[^()]++|\([^()]*+\))*+\)|(?:case\s[\w:]*?\w|default):(?!:))*+"
)
_LONGEST_STATEMENT = 8 * LONGEST_TEXT  # masking doubles a string's length


class _Found(NamedTuple):
    start: int
    end: int
    message: str
    raiser: str = ""
    condition: str = ""
    variable: str = ""
    appends: bool = False


@lru_cache(maxsize=8192)
def _role(name: str) -> str:
    if _NEVER_PRINTED.search(name):
        return ""
    if SWITCH in name:
        return "switch"
    return "check" if _CHECKS.search(name) else "report" if _REPORTS.search(name) else ""


def _call(code: str, start: int, name: str, opening: int) -> _Found | None:
    end = _native.closing(code, opening)
    if not 0 < end - opening < _LONGEST_STATEMENT:
        return None
    condition, message = "", code[opening + 1 : end]
    if thrown := _EXCEPTION.match(message):
        name, message = f"{name} {thrown[1]}", message[thrown.end() :]
    if _role(name.partition(" ")[0]) == "check":
        first = _native.split_commas(message, angles=False)[0] if "," in message else message
        if not first.lstrip().startswith('"'):
            condition, message = first, message[len(first) :]
    return _Found(start, end, message, name, condition)


def _raising(code: str) -> Iterator[_Found]:
    for name, start in _native.macro_like_words(code, {"throw", "assert"}):
        if name == "throw":
            end = code.find(";", start, start + _LONGEST_STATEMENT)
            if end > 0 and (thrown := _THROWN.match(code, start)):
                yield _Found(start, end, code[thrown.end() : end], thrown[1])
        elif (role := _role(name)) and (opening := _OPENING.match(code, start + len(name))):
            if role != "switch":
                yield from filter(None, [_call(code, start, name, opening.end() - 1)])
            elif label := _LABEL.match(code, opening.end()):
                yield _Found(start, label.end(), label[1], name)


def _other_text(code: str, start: int, stop: int) -> Iterator[_Found]:
    """Statements with a few words in quotes, between two that raise."""
    while text := _WITH_SPACE.search(code, start, stop):
        earliest = max(start, text.start() - LONGEST_TEXT)
        first = max(earliest - 1, *(code.rfind(sign, earliest, text.start()) for sign in ";{}")) + 1
        first = _BEFORE_STATEMENT.match(code, first, text.start()).end()  # type: ignore[union-attr]
        end = code.find(";", text.end(), stop)
        start = end = stop if end < 0 else end
        if end - first > _LONGEST_STATEMENT:
            continue
        calls = (call for call in _CALLED.finditer(code, first, text.start()) if _role(call[1]))
        if keeping := _KEEPING.match(code, first, text.start()):
            name = keeping["appended"] or keeping["assigned"] or RETURNED
            yield _Found(
                first, end, code[keeping.end() : end], variable=name, appends=bool(keeping["appended"])
            )
        elif (call := next(calls, None)) and (found := _call(code, call.start(), call[1], call.end() - 1)):
            yield found


def _in_order(code: str) -> Iterator[_Found]:
    done = 0
    for found in _raising(code):
        if found.start > done:
            yield from _other_text(code, done, found.start)
        done = max(done, found.end)
        yield found
    yield from _other_text(code, done, len(code))


def cpp_raises(text: str) -> list[Raise]:
    code, sites = clean(text), list[Raise]()
    line, counted = 1, 0
    for start, end, message, raiser, condition, variable, appends in _in_order(code):
        line += code.count("\n", counted, start)
        counted, last = start, line + code.count("\n", start, end)
        written = _LITERALS.split(message) if '"' in message else [message]
        written[1::2] = map(string_value, written[1::2])
        if variable:
            add_kept(sites, Raise(line, last, "", "", message_parts(written), variable), appends=appends)
        else:
            tested = readable(condition.replace("\\\n", " "))[:LONGEST_CODE]
            sites.append(Raise(line, last, raiser, tested, message_parts(written)))
    return sites
