"""The indexed files' text and facts, loaded as one question needs them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from textwrap import dedent

from opwalk.base.errors import NotFoundError
from opwalk.base.explanation import Entry
from opwalk.base.model import Node, NodeKind, Place
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.link.cpp.scopes import Scopes
from opwalk.query.names import find_file
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Function
from opwalk.store.graph import Store

File = tuple[int, str]
_STATEMENT_END = re.compile(r"[;{}]\s*$|^\s*(#|$)")


def is_cpp(path: str) -> bool:
    return not path.endswith((".py", ".yaml"))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _holds_quoted(text: str, needle: str) -> bool:
    at = -1
    while (at := text.find(needle, at + 1)) >= 0:
        start = text.rfind("\n", 0, at) + 1
        before = text[start:at]
        if '"' in before or "'" in before or text[start - 2 : start - 1] == "\\":
            return True
    return False


class Sources:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.facts = cache(store.facts)
        self.lines = cache(lambda tree, path: store.text(tree, path).split("\n"))
        # A C++ file without its comments and with its strings masked; lines stay where they were.
        self.code = cache(lambda tree, path: clean("\n".join(self.lines(tree, path))))

    def find(self, written: str) -> File | None:
        with suppress(NotFoundError):
            return find_file(self.store, written)
        return None

    def code_between(self, place: Place, last: int) -> str:
        return "\n".join(self.code(place.tree, place.file).split("\n")[place.line - 1 : last])

    def scopes(self, tree: int, path: str) -> Scopes:
        facts = self.facts(tree, path)
        return self._headers.within(facts, facts.usings)

    @cached_property
    def _headers(self) -> Scopes:
        return self.store.rules.link.signatures(self.store.symbols).headers

    @cached_property
    def files(self) -> list[File]:
        return self.store.files()

    def trees_with(self, path: str) -> list[int]:
        """Symbols know their path but not their tree."""
        return [tree for tree, known in self.files if known == path]

    @cached_property
    def _contents(self) -> dict[File, str]:
        """Only to choose files by: an edit to a file that the answer does not read is no error."""
        contents = {}
        for tree, path in self.files:
            with suppress(OSError):
                contents[tree, path] = decode(read_source(self.store.trees[tree].root, path))
        return contents

    def holding(self, needles: Sequence[str], *, quoted: bool = False) -> list[File]:
        """The files that hold any of `needles`; with `quoted`, after a quotation mark on its line."""
        holds = _holds_quoted if quoted else str.__contains__
        return [file for file, text in self._contents.items() if any(holds(text, each) for each in needles)]

    def lines_with(self, text: str) -> Iterator[tuple[Place, str]]:
        for file in self.holding([text]):
            yield from (
                (Place(*file, n), line) for n, line in enumerate(self.lines(*file), 1) if text in line
            )

    def mentions(self, word: str) -> Iterator[Place]:
        """Each line of C++ code, comments aside, that has the identifier."""
        pattern = re.compile(rf"\b{re.escape(word)}\b")
        for tree, path in self.holding([word]):
            code = self.code(tree, path) if is_cpp(path) else ""
            lines = dict.fromkeys(line_at(code, found.start()) for found in pattern.finditer(code))
            yield from (Place(tree, path, line) for line in lines)

    def holders(self, place: Place) -> list[Node]:
        """The innermost hand-written definition around a line; several when one macro makes them all."""
        inside = [
            n for n in self.store.at(place.file, place.line) if n.tree == place.tree and not n.generated
        ]
        inside = [node for node in inside if node.kind != NodeKind.PYTHON or place.file.endswith(".py")]
        return [n for n in inside if (n.line, n.end_line) == (inside[0].line, inside[0].end_line)]

    def function(self, node: Node) -> Function | None:
        functions = self.facts(node.tree, node.file).functions if node.file else []
        return next((f for f in functions if (f.line, f.qualified) == (node.line, node.qualified)), None)

    def statement(self, place: Place) -> tuple[Place, int]:
        """The start and last line of the C++ statement that holds a line."""
        lines = self.code(place.tree, place.file).split("\n")
        first = last = min(place.line, len(lines))
        while first > 1 and not _STATEMENT_END.search(lines[first - 2]):
            first -= 1
        while last < len(lines) and not _STATEMENT_END.search(lines[last - 1]):
            last += 1
        return place._replace(line=first), last

    def quote(self, place: Place, last: int = 0, *, most: int = 8, depth: int = 0) -> list[Entry]:
        lines = self.lines(place.tree, place.file)[place.line - 1 : max(last, place.line)]
        shown = dedent("\n".join(lines[:most]).expandtabs(4)).split("\n")
        entries = [
            Entry(text.rstrip(" \\"), "", place._replace(line=number), None, depth, is_source=True)
            for number, text in enumerate(shown, place.line)
            if text.strip()
        ]
        return entries + [Entry(f"… {len(lines) - most} more lines", depth=depth)] * (len(lines) > most)


class Body:
    """One C++ function's code. The index keeps neither local names nor numbers."""

    def __init__(self, sources: Sources, node: Node, function: Function) -> None:
        self.sources, self.node, self.function = sources, node, function
        self.start = Place(node.tree, node.file or "", function.line)
        self.code = sources.code_between(self.start, function.end_line)

    def line(self, offset: int) -> int:
        return self.start.line - 1 + line_at(self.code, offset)
