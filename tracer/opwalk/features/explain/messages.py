"""Finds the statement that spells a message, from its string pieces, though values were filled in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import fuzz

from opwalk.base.model import Place
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import is_cpp, line_at
from opwalk.read.cpp.lexical import string_value

_CPP_TOKEN = re.compile(
    r'(?P<string>(?:"[0-9a-f]+"[\s\\]*)+)|(?P<end>;|[{}][ \\]*\n|(?:^|\n) *#(?:define.*\\\n|(?!define).*)?)'
)
_PYTHON_TOKEN = re.compile(
    r"#[^\n]*|\\\n|(?P<string>'''.*?'''|\"\"\".*?\"\"\"|'(?:[^'\\\n]|\\.)*'|\"(?:[^\"\\\n]|\\.)*\")"
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<end>\n)",
    re.S,
)
_HOLE = re.compile(r"%[-+#.\d]*(?:ll?|z)?[sdufgirxp]|\{[^{}]*\}")
_ESCAPE = re.compile(r"\\(.)", re.S)
_WORDS = re.compile(r"[A-Za-z_][A-Za-z_'-]*[,:.]?(?: [A-Za-z_][A-Za-z_'-]*[,:.]?)*")
_APPEND = re.compile(r"\s*(\w+)\s*(?:<<|\+=|\.append\()")
_WINDOWS = (11, 6)  # the second is tried when the first finds nothing
_LONGEST_GAP = 12
_SCRAP = 4
_MOST_WINDOWS = 14
_LONGEST_MESSAGE = 1200
_CLOSE_WORDING = 86
_LONG_PIECE = 24


class Site(NamedTuple):
    """A statement whose strings spell the message."""

    place: Place
    last_line: int
    score: float
    is_exact: bool


class _Statement(NamedTuple):
    start: int
    end: int
    literals: list[str]


def squeeze(text: str) -> str:
    return " ".join(text.split())


def _letters(text: str) -> int:
    return sum(character.isalpha() for character in text)


def _windows(message: str, width: int) -> list[str]:
    """Short runs of words, of which any statement that spells the message holds at least one."""
    windows = []
    for run in _WORDS.findall(message):
        words = run.split()
        for first in range(len(words)):
            runs = (" ".join(words[first:last]) for last in range(first + 1, len(words) + 1))
            windows += [next((text for text in runs if len(text) >= width), "")]
    windows = list(dict.fromkeys(filter(None, windows)))
    # The start of a message is the part that is surely the raising statement's own.
    early, late = windows[: _MOST_WINDOWS // 2], windows[_MOST_WINDOWS // 2 :]
    return early + late[:: len(late) * 2 // _MOST_WINDOWS + 1]


def _cpp_statements(code: str) -> Iterator[_Statement]:
    start, literals = 0, []
    for token in _CPP_TOKEN.finditer(code + ";"):
        if token["string"]:
            literals.append(string_value(token[0]))
            continue
        if literals:
            yield _Statement(start, token.start(), literals)
        start, literals = token.end(), []


def _with_built_up(code: str) -> Iterator[_Statement]:
    """Each statement, and each run of statements that append to one stream or string."""
    runs: dict[str, _Statement] = {}
    for statement in _cpp_statements(code):
        yield statement
        if appended := _APPEND.match(code, statement.start):
            run = runs.get(appended[1])
            if run and code.count("\n", run.end, statement.start) <= _LONGEST_GAP:
                statement = _Statement(run.start, statement.end, run.literals + statement.literals)
                yield statement
            runs[appended[1]] = statement


def _python_statements(text: str) -> Iterator[_Statement]:
    start = depth = previous = 0
    literals: list[str] = []
    for token in _PYTHON_TOKEN.finditer(text + "\n"):
        if token["string"]:
            quotes = 3 if token[0][:3] in ('"""', "'''") else 1
            if literals and text[previous : token.start()].strip() in ("", "f", "r"):
                literals[-1] += token[0][quotes:-quotes]
            elif text[start : token.start()].strip() not in ("", "r"):  # not a docstring
                literals.append(token[0][quotes:-quotes])
            previous = token.end()
        elif token["end"] and not depth:
            if literals and sum(map(len, literals)) < 2 * _LONGEST_MESSAGE:
                yield _Statement(start, token.start(), literals)
            start, literals = token.end(), []
        else:
            depth = max(depth + bool(token["open"]) - bool(token["close"]), 0)


def _pieces(literals: list[str]) -> list[str]:
    plain = (_ESCAPE.sub(lambda m: " " if m[1] in "nt\n" else m[1], literal) for literal in literals)
    return [squeeze(piece) for literal in plain for piece in _HOLE.split(literal) if piece.strip()]


def _match(piece: str, message: str, position: int) -> tuple[int, int, bool] | None:
    """Where a piece stands in the message, and whether word for word."""
    at = message.find(piece, position)
    if at >= 0:
        return at, at + len(piece), True
    pasted = message.rstrip(".… ")
    for start in range(max(position, len(pasted) - len(piece)), len(pasted) - 2 * _SCRAP):
        if piece.startswith(pasted[start:]):  # the paste stops inside it
            return start, len(message), True
    if len(piece) < _LONG_PIECE or len(message) - position < _WINDOWS[0]:
        return None
    near = fuzz.partial_ratio_alignment(piece, message[position:], score_cutoff=_CLOSE_WORDING)
    return (position + near.dest_start, position + near.dest_end, near.score == 100) if near else None


def _fit(pieces: list[str], message: str) -> tuple[float, float, bool]:
    """How much of the message the pieces spell in order, how much of them is left over, and whether
    the wording is the same."""
    covered = missed = 0.0
    position, is_exact = 0, True
    scraps: list[str] = []
    for piece in pieces:
        # A scrap such as "x" could match far ahead, so it is looked for only between longer pieces.
        if len(piece) <= _SCRAP:
            scraps.append(piece)
        elif found := _match(piece, message, position):
            start, end, is_same = found
            missed += _absent(scraps, message[position:start])
            covered += _letters(message[start:end]) * (1 if is_same else 0.7)
            missed += 0.02 * max(len(piece) - (end - start), 0)
            position, is_exact, scraps = end, is_exact and is_same, []
        elif covered and not _letters(message[position:]):
            missed += 0.05 * _letters(piece)  # the paste may stop early
        else:
            missed += _letters(piece) * (1 if covered else 0.6)
    return covered, missed + 0.5 * _absent(scraps, message[position:]), is_exact


def _absent(scraps: list[str], gap: str) -> int:
    return 2 * sum(max(scraps.count(scrap) - gap.count(scrap), 0) for scrap in set(scraps))


def _likelihood(context: Context, path: str, statement: str, exception: str) -> float:
    """Among equal wordings: what raises that exception, and CPU code before its many copies."""
    device = context.device(path)
    raises = re.search(context.rules.raises, statement)
    named = re.search(context.rules.raised_type, statement)
    kind = next(filter(None, named.groups())).lower() if named else "runtime"
    is_other_type = bool(exception and raises) and kind.replace("_", "") not in exception.lower()
    return (
        (1.0 if raises else 0.96)
        * (0.93 if is_other_type else 1.0)
        * (0.87 if re.search(context.rules.repeating_files, path) else 1.0)
        * (1.0 if device in (None, "cpu") else 0.99 if device == "cuda" else 0.92)
    )


def find_sites(context: Context, text: str, exception: str = "") -> list[Site]:
    """Best first; only those that explain the message about as well as the best."""
    message = squeeze(text)[:_LONGEST_MESSAGE]
    for width in _WINDOWS:
        if sites := sorted(_sites(context, message, width, exception), key=lambda site: -site.score):
            return [site for site in sites if site.score >= 0.82 * sites[0].score]
    return []


def _sites(context: Context, message: str, width: int, exception: str) -> Iterator[Site]:
    windows, total = _windows(message, width), _letters(message)
    for tree, path in context.holding(windows, quoted=True):
        if not is_cpp(path) and not path.endswith(".py"):
            continue
        code = context.code(tree, path) if is_cpp(path) else "\n".join(context.lines(tree, path))
        for start, end, literals in (_with_built_up if is_cpp(path) else _python_statements)(code):
            joined = " ".join(literals)
            if not any(window in joined for window in windows):
                continue
            covered, missed, is_exact = _fit(_pieces(literals), message)
            statement = code[start:end]
            # A label such as "CUDA error:" may be all that the tree spells of a library's message.
            is_label = joined.rstrip().endswith(":") and message.startswith(squeeze(joined))
            is_raised = re.search(context.rules.raises, statement) or _APPEND.match(statement)
            if not is_raised and " " not in joined.strip():
                continue  # a name that the message happens to hold
            is_sure_part = covered >= (8 if is_label else 22) and is_exact and missed < 0.2 * covered
            if ((is_sure_part and is_raised) or covered >= max(0.45 * total, 8)) and missed <= 0.7 * covered:
                first = line_at(code, end - len(statement.lstrip(" \n\\")))
                score = (covered - 0.6 * missed) * _likelihood(context, path, statement, exception)
                yield Site(Place(tree, path, first), line_at(code, end), score, is_exact)
