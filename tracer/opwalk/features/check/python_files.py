"""A Python file's syntax, for the rules that need more of it than the index keeps."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from tree_sitter import Node

from opwalk.features.walks import ancestors, descendants
from opwalk.read.python.lowering import Definition, Parameter, Source

SCOPES = ("function_definition", "lambda")
_BRANCHES = ("if_statement", "while_statement", "try_statement", "match_statement")


class PythonFile(Source):
    @cached_property
    def _lines(self) -> list[bytes]:
        return self.code.split(b"\n")

    def _first_on(self, line: int) -> Node | None:
        text = b"".join(self._lines[line - 1 : line])
        start = (line - 1, len(text) - len(text.lstrip()))
        return self._root.descendant_for_point_range(start, (start[0], start[1] + 1))

    def definition_at(self, line: int) -> Definition | None:
        """The function whose `def`, or one of whose decorators, is on the line."""
        for node in ancestors(self._first_on(line)):
            if node.type == "block":
                break
            if node.type in ("function_definition", "decorated_definition"):
                whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
                with suppress(SyntaxError, RecursionError):
                    return found if isinstance(found := self.statement(whole), Definition) else None
        return None

    def lambda_at(self, line: int) -> list[Parameter] | None:
        """The parameters of the only lambda that is an argument in the statement that starts there."""
        holders = (n for n in ancestors(self._first_on(line)) if n.type.endswith("_statement"))
        inside = descendants(statement, SCOPES) if (statement := next(holders, None)) else ()
        found = [node for node in inside if node.type == "lambda"]
        return self.parameters(found[0].child_by_field_name("parameters")) if len(found) == 1 else None

    def guards(self, line: int) -> list[str]:
        """The first lines of what may keep a statement from running on import."""
        held = (
            node
            for node in ancestors(self._first_on(line))
            if node.type in _BRANCHES or (node.type in SCOPES and node.start_point.row < line - 1)
        )
        return [self.text(node.child_by_field_name("condition") or node.children[0]) for node in held]

    def calls_of(self, callee: re.Pattern[bytes]) -> Iterator[ast.Call]:
        """Those whose callee ends in the pattern."""
        for found in callee.finditer(self.code):
            last = self._root.descendant_for_byte_range(found.end() - 1, found.end())
            node = next(
                (each for each in ancestors(last) if each.type not in ("identifier", "attribute")), None
            )
            if node and node.type == "call" and node.children[0].end_byte == found.end():
                with suppress(SyntaxError, RecursionError):
                    yield self.call(node)
