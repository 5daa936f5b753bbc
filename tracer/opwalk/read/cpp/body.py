"""Parses one function body with tree-sitter, and has the native reader turn the tree into steps."""

import time
from collections.abc import Iterable
from functools import cache

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser, Tree

from opwalk.base import limits
from opwalk.read._native import Walker
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.facts import Body, Parameter

_LANGUAGE = Language(tree_sitter_cpp.language())
_PIECE = 1024


@cache
def _walker(dialect: Dialect) -> Walker:
    return Walker(_LANGUAGE, Node, dialect)


def read_body(
    dialect: Dialect,
    braced: str,
    first_line: int,
    parameters: Iterable[Parameter] = (),
    template_parameters: Iterable[str] = (),
) -> Body:
    source = b"void f()" + braced.encode("ascii", "replace")
    root = _parse(source).root_node
    return Body(
        *_walker(dialect).read(root, source, first_line, parameters, template_parameters, limits.BODY_DEPTH)
    )


def _parse(source: bytes) -> Tree:
    """Error recovery can take quadratic time and heeds no signal, so a long body is fed in pieces."""
    parser = Parser(_LANGUAGE)  # its own, so that any thread may call
    if len(source) <= _PIECE * 4:
        return parser.parse(source)
    deadline = time.thread_time() + limits.BODY_SECONDS
    tree = parser.parse(lambda at, _: source[at : at + _PIECE] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise TimeoutError
    return tree
