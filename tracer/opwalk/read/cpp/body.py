"""Parses one function body with tree-sitter, and has the native reader turn the tree into steps."""

import time
from collections.abc import Iterable

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser, Tree

from opwalk.base import limits
from opwalk.read._native import Walker
from opwalk.read.cpp import spelling
from opwalk.read.facts import Body, Parameter

_LANGUAGE = Language(tree_sitter_cpp.language())
_PARSER = Parser(_LANGUAGE)
_WALKER = Walker(_LANGUAGE, Node, spelling)
_PIECE = 1024


def read_body(
    braced: str,
    first_line: int,
    parameters: Iterable[Parameter] = (),
    template_parameters: Iterable[str] = (),
) -> Body:
    source = b"void f()" + braced.encode("ascii", "replace")
    root = _parse(source).root_node
    return Body(*_WALKER.read(root, source, first_line, parameters, template_parameters, limits.BODY_DEPTH))


def _parse(source: bytes) -> Tree:
    """Error recovery can take quadratic time and heeds no signal, so a long body is fed in pieces."""
    if len(source) <= _PIECE * 4:
        return _PARSER.parse(source)
    deadline = time.thread_time() + limits.BODY_SECONDS
    tree = _PARSER.parse(lambda at, _: source[at : at + _PIECE] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise TimeoutError
    return tree
