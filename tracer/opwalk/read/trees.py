"""tree-sitter's grammars, each loaded when first used, and parsing within the limits."""

import re
import time
from _thread import get_ident
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser

from opwalk.base import limits

_PIECE = 1024
# Python's scanner overruns a buffer past 383 open blocks, each of which needs a margin of its own.
_WIDE_MARGINS = rb"\n[ \t\f\r]{20,}", rb"\\\n[ \t\f\r\\\n]*"
_MOST_WIDE_MARGINS = 200


@cache
def cpp_grammar() -> Language:
    import tree_sitter_cpp

    return Language(tree_sitter_cpp.language())


@cache
def python_grammar() -> Language:
    import tree_sitter_python

    return Language(tree_sitter_python.language())


def parse_cpp(code: bytes) -> Node:
    """Raises TimeoutError."""
    return parse_within(limits.BODY_SECONDS, cpp_grammar(), code)


def parse_python(code: bytes) -> Node:
    """Raises TimeoutError or RecursionError."""
    if sum(len(set(re.findall(margin, code))) for margin in _WIDE_MARGINS) > _MOST_WIDE_MARGINS:
        raise RecursionError
    return parse_within(limits.BODY_SECONDS * (1 + len(code) / 2**20), python_grammar(), code)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def row_of_fault(node: Node) -> int:
    """Of the first syntax error under it."""
    while child := next((child for child in node.children if child.has_error), None):
        node = child
    return node.start_point[0]


@lru_cache(maxsize=16)
def _parser(language: Language, thread: int) -> Parser:
    """A parser keeps its memory for the next text, but only one thread may use it."""
    return Parser(language)


def parse_within(seconds: float, language: Language, code: bytes) -> Node:
    """Error recovery can take quadratic time and heeds no signal, so long code is fed in pieces."""
    if len(code) <= _PIECE * 4:
        return _parser(language, get_ident()).parse(code).root_node
    parser = Parser(language)
    deadline, is_parsed = time.thread_time() + seconds, False

    def piece(at: int, _: object) -> bytes:
        return code[at : at + _PIECE] if is_parsed or time.thread_time() < deadline else b""

    try:
        tree = parser.parse(piece)
    except SystemError as error:  # what Ctrl-C, or any interruption, becomes inside the callback
        first: BaseException = error
        while first.__cause__:
            first = first.__cause__
        raise first from None
    if time.thread_time() >= deadline:
        raise TimeoutError
    is_parsed = True  # a node reads its text through the same callback, however much later
    return tree.root_node
