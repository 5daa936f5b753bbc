"""The indexed files' text and facts, loaded as one question needs them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import takewhile
from textwrap import dedent

from opwalk.base.explained import Quote
from opwalk.base.model import Node, NodeKind, Place, lines_in
from opwalk.base.text import decode
from opwalk.features.walks import lines_matching
from opwalk.files.content import read_source
from opwalk.link.cpp.scopes import Scopes
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Function
from opwalk.store.graph import Store
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_statements
from opwalk.syntax.python import lower_statement

File = tuple[int, str]
_STATEMENT_END = re.compile(r"[;{}]\s*$|^\s*(#|$)")


def is_cpp(path: str) -> bool:
    return not path.endswith((".py", ".yaml"))


class Sources:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.facts = cache(store.facts)
        self.raises = cache(store.raises)
        self.in_file = cache(store.in_file)
        self.lines = cache(lambda tree, path: store.text(tree, path).split("\n"))
        # A C++ file without its comments and with its strings masked; lines stay where they were.
        self.code = cache(lambda tree, path: clean("\n".join(self.lines(tree, path))))
        self._code_lines = cache(lambda tree, path: self.code(tree, path).split("\n"))

    def files_like(self, written: str) -> list[File]:
        """Those with its name that share the most folders with a path from someone else's machine."""
        parts = written.replace("\\", "/").split("/")[::-1]
        named = self._by_name.get(parts[0], [])
        shared = [sum(takewhile(bool, map(str.__eq__, parts, path.split("/")[::-1]))) for _, path in named]
        return [file for file, count in zip(named, shared, strict=True) if count == max(shared)]

    @cached_property
    def _by_name(self) -> dict[str, list[File]]:
        named: dict[str, list[File]] = {}
        for tree, path in self.files:
            named.setdefault(path.rpartition("/")[2], []).append((tree, path))
        return named

    def code_between(self, place: Place, last: int) -> str:
        return "\n".join(self._code_lines(place.tree, place.file)[place.line - 1 : last])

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

    def holding(self, needles: Sequence[str]) -> list[File]:
        """The files that hold any of `needles`."""
        return [file for file, text in self._contents.items() if any(each in text for each in needles)]

    def lines_with(self, text: str) -> Iterator[tuple[Place, str]]:
        for file in self.holding([text]):
            yield from (
                (Place(*file, n), line) for n, line in enumerate(self.lines(*file), 1) if text in line
            )

    def mentions(self, word: str, files: Sequence[File] = ()) -> Iterator[Place]:
        """Each line of C++ code, comments aside, that has the identifier."""
        pattern = re.compile(rf"\b{re.escape(word)}\b")
        for tree, path in files or self.holding([word]):
            code = self.code(tree, path) if is_cpp(path) else ""
            lines = dict.fromkeys(lines_matching(pattern, code))
            yield from (Place(tree, path, line) for line in lines)

    def holders(self, place: Place) -> list[Node]:
        """The innermost hand-written definition around a line; several when one macro makes them all."""
        written = [n for n in self.in_file(place.file) if n.tree == place.tree and not n.generated]
        inside = [node for node in written if place.line in lines_in(node)]
        inside.sort(key=lambda node: len(lines_in(node)))
        inside = [node for node in inside if node.kind != NodeKind.PYTHON or place.file.endswith(".py")]
        return [n for n in inside if (n.line, n.end_line) == (inside[0].line, inside[0].end_line)]

    def function(self, node: Node) -> Function | None:
        functions = self.facts(node.tree, node.file).functions if node.file else []
        return next((f for f in functions if (f.line, f.qualified) == (node.line, node.qualified)), None)

    def statement(self, place: Place) -> tuple[Place, int]:
        """The start and last line of the C++ statement that holds a line."""
        lines = self._code_lines(place.tree, place.file)
        first = last = min(place.line, len(lines))
        while first > 1 and not _STATEMENT_END.search(lines[first - 2]):
            first -= 1
        while last < len(lines) and not _STATEMENT_END.search(lines[last - 1]):
            last += 1
        return place._replace(line=first), last

    def quote(self, place: Place, last: int = 0, *, most: int = 8) -> Quote:
        lines = self.lines(place.tree, place.file)[place.line - 1 : max(last, place.line)]
        shown = dedent("\n".join(lines[:most]).expandtabs(4)).split("\n")
        return Quote(place, tuple(text.rstrip(" \\") for text in shown), max(len(lines) - most, 0))

    def body(self, node: Node) -> t.Syntax | None:
        """As it is written: with its macros, and every arm of its `#if`s."""
        if not node.file or not node.line or node.generated:
            return None
        first, last = Place(node.tree, node.file, node.line), node.end_line or node.line
        with suppress(TimeoutError, RecursionError, IndexError):
            if node.file.endswith(".py"):
                return lower_statement("\n".join(self.lines(*first[:2])[first.line - 1 : last]), first.line)
            head, brace, rest = self.code_between(first, last).partition("{")
            return lower_statements(brace + rest, first.line + head.count("\n"))
        return None
