"""Finds the statement that spells a message, from its string pieces, though values were filled in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import fuzz

from opwalk.devices import device_of_file
from opwalk.explain.model import Place
from opwalk.explain.sources import Sources, is_cpp, line_at
from opwalk.read.cpp.lexical import string_value

_CPP_TOKEN = re.compile(r'(?P<string>(?:"[0-9a-f]+"[\s\\]*)+)|(?P<end>;|[{}][ \\]*\n|\n *#)')
_PYTHON_TOKEN = re.compile(
    r"#[^\n]*|\\\n|(?P<string>'''.*?'''|\"\"\".*?\"\"\"|'(?:[^'\\\n]|\\.)*'|\"(?:[^\"\\\n]|\\.)*\")"
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<end>\n)",
    re.S,
)
_HOLE = re.compile(r"%[-+#.\d]*(?:ll?|z)?[sdufgirxp]|\{[^{}]*\}")
_ESCAPE = re.compile(r"\\(.)", re.S)
_RAISES = re.compile(r"CHECK|ASSERT|ERROR|ENFORCE|WARN|Error|\b(throw|raise|assert|warn)\b|_check")
_WORDS = re.compile(r"[A-Za-z_][A-Za-z_'-]*[,:.]?(?: [A-Za-z_][A-Za-z_'-]*[,:.]?)*")
_WINDOW = 11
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


def _windows(message: str) -> list[str]:
    """Short runs of words, of which any statement that spells the message holds at least one."""
    windows = []
    for run in _WORDS.findall(message):
        words = run.split()
        for first in range(len(words)):
            runs = (" ".join(words[first:last]) for last in range(first + 1, len(words) + 1))
            windows += [next((text for text in runs if len(text) >= _WINDOW), "")]
    windows = list(dict.fromkeys(filter(None, windows))) or sorted(_WORDS.findall(message), key=len)[-1:]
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


def _fit(pieces: list[str], message: str) -> tuple[float, float, bool]:
    """The letters of the message that the pieces spell in order, their own letters left over, and
    whether the wording is the same."""
    covered = missed = 0.0
    position, is_exact = 0, True
    for piece in pieces:
        rest = message[position:].strip()
        if covered and not _letters(rest):
            missed += 0.02 * _letters(piece)  # the paste stops early
            continue
        at = message.find(piece, position)
        if at >= 0:
            covered += _letters(piece)
            # A scrap such as "is" could match far ahead, and hide the pieces after it.
            position = at + len(piece) if len(piece) > 4 else position
        elif len(piece) >= _LONG_PIECE and len(rest) >= _WINDOW:
            near = fuzz.partial_ratio_alignment(piece, rest, score_cutoff=_CLOSE_WORDING)
            cut = rest.find(piece[:_WINDOW])
            if cut >= 0 and piece.startswith(rest[cut:].rstrip(".… ")):
                covered, position = covered + _letters(rest[cut:]), len(message)
            elif near:
                same = near.score == 100
                covered += _letters(rest[near.dest_start : near.dest_end]) * (0.95 if same else 0.7)
                position, is_exact = position + near.dest_end, is_exact and same
            else:
                missed += _letters(piece) * (1 if covered else 0.6)
        else:
            missed += _letters(piece) * (1 if covered else 0.6)
    return covered, missed, is_exact


def _likelihood(path: str, statement: str) -> float:
    """Among equal wordings: what raises before what only holds text, and eager CPU code before its copies."""
    device = device_of_file(path)
    is_copy = re.search(r"/_[a-z]\w*(/|\.py)|/(jit|onnx|lazy|functorch|api|quantized|sparse|nested)/", path)
    return (
        (1.0 if _RAISES.search(statement) else 0.94)
        * (0.93 if is_copy else 1.0)
        * (1.0 if device in (None, "cpu") else 0.99 if device == "cuda" else 0.92)
        * (1.0 if is_cpp(path) else 0.995)
    )


def find_sites(sources: Sources, text: str) -> list[Site]:
    """Best first; only those that explain the message about as well as the best."""
    message = squeeze(text)[:_LONGEST_MESSAGE]
    windows, total = _windows(message), _letters(message)
    sites = []
    for tree, path in sources.holding(windows):
        if path.endswith(".yaml"):
            continue
        code = sources.code(tree, path) if is_cpp(path) else "\n".join(sources.lines(tree, path))
        for start, end, literals in (_cpp_statements if is_cpp(path) else _python_statements)(code):
            joined = " ".join(literals)
            if not any(window in joined for window in windows):
                continue
            covered, missed, is_exact = _fit(_pieces(literals), message)
            is_most = covered >= max(0.45 * total, 8) or (
                covered >= 30 and is_exact and missed < 0.2 * covered
            )
            if is_most and missed <= 0.7 * covered:
                statement = code[start:end]
                first = line_at(code, end - len(statement.lstrip(" \n\\")))
                score = (covered - 0.6 * missed) * _likelihood(path, statement)
                sites.append(Site(Place(tree, path, first), line_at(code, end), score, is_exact))
    sites.sort(key=lambda site: -site.score)
    return [site for site in sites if site.score >= 0.88 * sites[0].score]
