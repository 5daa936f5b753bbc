"""The indexed files' text and facts, loaded as one question needs them."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from textwrap import dedent
from typing import cast

from opwalk.base.model import Node, NodeKind, Place
from opwalk.base.text import decode
from opwalk.features.explain.model import Entry
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.link.cpp.scopes import Scopes
from opwalk.query.source import file_lines
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Function
from opwalk.store.graph import Store

File = tuple[int, str]
_STATEMENT_END = re.compile(r"[;{}]\s*$|^\s*(#|$)")


def is_cpp(path: str) -> bool:
    return not path.endswith((".py", ".yaml"))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _holds_quoted(data: bytes, needle: bytes) -> bool:
    at = -1
    while (at := data.find(needle, at + 1)) >= 0:
        start = data.rfind(b"\n", 0, at) + 1
        before = data[start:at]
        if b'"' in before or b"'" in before or data[start - 2 : start - 1] == b"\\":
            return True
    return False


class Sources:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._lines: dict[File, list[str]] = {}
        self._code: dict[File, str] = {}
        self._facts: dict[File, TorchFacts] = {}

    def lines(self, tree: int, path: str) -> list[str]:
        if (tree, path) not in self._lines:
            self._lines[tree, path] = file_lines(self.store, tree, path)
        return self._lines[tree, path]

    def code(self, tree: int, path: str) -> str:
        """A C++ file without its comments and with its strings masked; lines stay where they were."""
        if (tree, path) not in self._code:
            self._code[tree, path] = clean("\n".join(self.lines(tree, path)))
        return self._code[tree, path]

    def code_between(self, place: Place, last: int) -> str:
        return "\n".join(self.code(place.tree, place.file).split("\n")[place.line - 1 : last])

    def facts(self, tree: int, path: str) -> TorchFacts:
        if (tree, path) not in self._facts:
            self._facts[tree, path] = cast(TorchFacts, self.store.facts(tree, path))
        return self._facts[tree, path]

    def scopes(self, tree: int, path: str) -> Scopes:
        facts = self.facts(tree, path)
        return self.headers.within(facts, facts.usings)

    @cached_property
    def headers(self) -> Scopes:
        return self.store.rules.link.signatures(self.store.symbols).headers

    @cached_property
    def files(self) -> list[File]:
        return self.store.files()

    def trees_with(self, path: str) -> list[int]:
        """Symbols know their path but not their tree."""
        return [tree for tree, known in self.files if known == path]

    @cached_property
    def _contents(self) -> dict[File, bytes]:
        contents = {}
        for tree, path in self.files:
            try:
                with open(f"{self.store.trees[tree].root}/{path}", "rb") as file:
                    data = file.read()
            except OSError:
                continue  # gone since the index was opened
            is_wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
            contents[tree, path] = decode(data).encode() if is_wide else data
        return contents

    def holding(self, needles: Sequence[str], *, quoted: bool = False) -> list[File]:
        """The files that hold any of `needles`; with `quoted`, after a quotation mark on its line."""
        wanted = [needle.encode(errors="replace") for needle in needles]
        holds = _holds_quoted if quoted else bytes.__contains__
        return [
            file for file, data in self._contents.items() if any(holds(data, needle) for needle in wanted)
        ]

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
