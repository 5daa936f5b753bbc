"""Runs tree-sitter within a time limit."""

import math
import time
from functools import lru_cache
from threading import get_ident

from tree_sitter import Language, Node, Parser

_PIECE = 1024


@lru_cache(maxsize=16)
def _parser(language: Language, thread: int) -> Parser:
    """A parser keeps its memory for the next text, but only one thread may use it."""
    return Parser(language)


def parse_within(seconds: float, language: Language, code: bytes) -> Node:
    """Error recovery can take quadratic time and heeds no signal, so long code is fed in pieces."""
    if len(code) <= _PIECE * 4:
        return _parser(language, get_ident()).parse(code).root_node
    parser = Parser(language)
    deadline = time.thread_time() + seconds
    try:
        tree = parser.parse(lambda at, _: code[at : at + _PIECE] if time.thread_time() < deadline else b"")
    except SystemError as error:  # what Ctrl-C, or any interruption, becomes inside the callback
        first: BaseException = error
        while first.__cause__:
            first = first.__cause__
        raise first from None
    if time.thread_time() >= deadline:
        raise TimeoutError
    deadline = math.inf  # a node reads its text through the same callback, however much later
    return tree.root_node
