"""Parses one function body with tree-sitter, and has the native reader turn the tree into steps."""

from collections.abc import Iterable
from functools import cache

from tree_sitter import Node

from opwalk.base import limits
from opwalk.read import _native
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.facts import Body, Parameter
from opwalk.read.trees import cpp_grammar, parse_cpp

_HEAD = b"void f()"
BODY_START = len(_HEAD)  # where a body stands in the text that is parsed


@cache
def _walker(dialect: Dialect) -> _native.Walker:
    return _native.Walker(cpp_grammar(), Node, dialect)


def parse_body(braced: str) -> Node:
    return parse_cpp(_as_function(braced))


def _as_function(braced: str) -> bytes:
    return _HEAD + braced.encode("ascii", "replace")


def read_body(
    dialect: Dialect,
    braced: str,
    first_line: int,
    parameters: Iterable[Parameter] = (),
    template_parameters: Iterable[str] = (),
) -> Body:
    source = _as_function(braced)
    root = parse_cpp(source)
    return Body(
        *_walker(dialect).read(root, source, first_line, parameters, template_parameters, limits.BODY_DEPTH)
    )
