"""Has the native reader find the calls in a module's functions.

Building every body as `ast` objects is slow, so `ast` sees only a module's outline.
"""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from opwalk.base import limits
from opwalk.read._native import PythonSource, PythonWords
from opwalk.read.facts import PythonPath, PythonUse
from opwalk.read.python import spelling
from opwalk.read.python.module import Definition, Module

# A call or a decorated function; or a variable, with the call whose result it is given.
Registrar = ast.Call | Definition | tuple[str, ast.Call]
_WORDS = PythonWords(spelling)


class Reading(NamedTuple):
    uses: tuple[PythonUse, ...] = ()
    attributes: Mapping[str, tuple[PythonPath, int]] = {}  # what it sets on self, and where
    registrars: tuple[Registrar, ...] = ()  # what may make a library or register with one, in source order
    locals: Mapping[str, PythonPath] = {}


class Bodies:
    """Its methods raise SyntaxError, and RecursionError past the limit on nesting."""

    def __init__(self, text: str, module: Module) -> None:
        self._source = PythonSource(text.encode(errors="replace"))
        self._module = module
        self._text = text

    def outline(self) -> ast.Module:
        """The module without function bodies, parameters' annotations and defaults, or tables of data."""
        return ast.parse(self._source.outline())

    def whole(self, function: Definition) -> Definition:
        """With its body, or as it was given if that cannot be parsed."""
        lines = self._text.split("\n")[function.lineno - 1 : function.end_lineno]
        try:
            tree = ast.parse("\n".join(["if True:"] * bool(function.col_offset) + lines))
        except SyntaxError:
            return function
        found = next(node for node in ast.walk(tree) if isinstance(node, Definition))
        return ast.increment_lineno(found, function.lineno - found.lineno)

    def read(
        self, function: Definition, owner: PythonPath, first_argument: PythonPath, outer: Reading
    ) -> Reading:
        """`owner` is a method's class, and `outer` is of the function around this one."""
        uses, attributes, registrars, local_names = self._source.read(
            _WORDS, self._module, function.lineno, owner, first_argument, {**outer.locals}, limits.BODY_DEPTH
        )
        return Reading(uses, attributes, tuple(_parsed(registrars)) if registrars else (), local_names)


def _parsed(registrars: list[tuple[str, int, str]]) -> Iterator[Registrar]:
    for variable, line, code in registrars:
        try:
            tree = ast.parse(_without_indentation(code) if code.startswith("@") else f"({code})")
        except SyntaxError:
            continue  # newer than this interpreter
        node = ast.increment_lineno(tree.body[0], line - 1)
        if isinstance(node, Definition):
            yield node
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield (variable, node.value) if variable else node.value


def _without_indentation(decorated: str) -> str:
    return "\n".join(line.lstrip() for line in decorated.split("\n"))
