"""The bodies that an index has put off. A file's are linked when first needed, and kept beside the index."""

import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opwalk.files.rules import Layout
from opwalk.store import notes
from opwalk.store.database import WholeIndexNeeded, fetch_rows
from opwalk.store.packing import LinkResult
from opwalk.store.rules import IndexRules

if TYPE_CHECKING:
    from opwalk.store.linking import Linker

# Past this many for one answer, all cores linking the rest is the better buy.
_MOST_FILES = 300


def kept_links(index: Path, revision: str, file: int, path: str) -> LinkResult | None:
    note = notes.load(_note(index, file), lasts=True)
    return LinkResult(*note[1:]) if note and note[0] == (revision, file, path) else None


def _note(index: Path, file: int) -> Path:
    return index.with_suffix(notes.LINKS) / str(file)


class LateLinks:
    """For the first tree: no other puts anything off."""

    def __init__(
        self, index: Path, connection: sqlite3.Connection, revision: str, rules: IndexRules, layout: Layout
    ) -> None:
        self.leaves: dict[str, tuple[Any, ...]] = {}  # as rows of `nodes`, from the files linked so far
        self._index = index
        self._connection = connection
        self._revision = revision
        self._rules = rules
        self._layout = layout
        self._linker: Linker | None = None
        self._linked = 0
        self._edges: dict[int, dict[str, bytes]] = {}

    def edges(self, source: str) -> dict[int, bytes | None]:
        """For each unfinished file that defines the node, what takes the place of its stored edges."""
        query = """SELECT file, path FROM nodes JOIN unfinished USING (file) JOIN files ON files.id = file
            WHERE nodes.id = ? AND line"""
        files = fetch_rows(self._connection, query, (source,))
        return {file: self._edges_of(file, path).get(source) for file, path in files}

    def _edges_of(self, file: int, path: str) -> dict[str, bytes]:
        if file not in self._edges:
            result = kept_links(self._index, self._revision, file, path) or self._link(file, path)
            self._edges[file] = {source: value for _, source, value in result.edges}
            self.leaves.update((row[1], row) for row in result.nodes if not row[5])
        return self._edges[file]

    def _link(self, file: int, path: str) -> LinkResult:
        from opwalk.store.linking import Linker

        self._linked += 1
        if self._linked > _MOST_FILES:
            raise WholeIndexNeeded
        self._linker = self._linker or Linker([self._connection], self._rules, self._layout)
        result = self._linker.link(file, with_bodies=True)
        if result.has_failed:  # limits apply differently in the depths of an evaluation
            raise WholeIndexNeeded
        notes.save(_note(self._index, file), ((self._revision, file, path), *result))
        return result
