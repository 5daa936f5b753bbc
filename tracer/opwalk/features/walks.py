"""How several features get about in code: parsed, lowered or evaluated."""

import ast
import re
import warnings
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import astuple
from tree_sitter import Node

from opwalk.syntax import tree as t

if TYPE_CHECKING:
    from opwalk.evaluate.visits import Visit


def parsed_quietly(code: str) -> ast.Module | None:
    """None for what this interpreter cannot parse. It warns of nothing, since the code is someone else's."""
    unparsable = (SyntaxError, ValueError, RecursionError, MemoryError)
    with suppress(*unparsable), warnings.catch_warnings(action="ignore"):
        return ast.parse(code)
    return None


def ancestors(node: Node | None) -> Iterator[Node]:
    """Itself first."""
    while node:
        yield node
        node = node.parent


def descendants(node: Node, not_into: Container[str] = ()) -> Iterator[Node]:
    """The named ones, in source order. Those of the types `not_into` are listed, but not what they hold."""
    pending = node.named_children[::-1]
    while pending:
        yield (inner := pending.pop())
        if inner.type not in not_into:
            pending += reversed(inner.named_children)


def inner_parts(syntax: t.Syntax) -> list[t.Syntax]:
    fields = [syntax.statements] if isinstance(syntax, t.Block) else astuple(syntax)
    parts = (part for field in fields for part in (field if isinstance(field, list) else [field]))
    return [part for part in parts if isinstance(part, t.Syntax)]


def all_parts(syntax: t.Syntax | None) -> Iterator[t.Syntax]:
    """Each part before those inside it, in source order."""
    pending = [syntax] if syntax else []
    while pending:
        yield (part := pending.pop())
        pending += reversed(inner_parts(part))


def chains(root: "Visit") -> Iterator[tuple["Visit", ...]]:
    """The calls from `root` to each visit, in order of execution."""
    pending: list[tuple[Visit, ...]] = [(root,)]
    while pending:
        yield (chain := pending.pop())
        pending += [(*chain, call) for call in reversed(chain[-1].calls)]


def was_skipped(visit: "Visit", line: int) -> bool:
    """Whether one of its decisions kept the line from running."""
    return any(first <= line <= last for each in visit.decisions for first, last in each.skipped)


def lines_matching(pattern: re.Pattern[str], code: str) -> Iterator[int]:
    """The line on which each match starts."""
    line, at = 1, 0
    for found in pattern.finditer(code):
        line += code.count("\n", at, found.start())
        at = found.start()
        yield line
