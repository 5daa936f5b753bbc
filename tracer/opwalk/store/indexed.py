"""What the indexes of a framework and its extensions hold about each file."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from opwalk.base.contents import Unread
from opwalk.base.digests import content_digest
from opwalk.base.errors import ChangedError
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.files.listing import Listing
from opwalk.files.trees import SourceTree
from opwalk.link.unit import UNLINKED, Gap
from opwalk.read.facts import Facts
from opwalk.store.database import WholeIndexNeeded, fetch_rows
from opwalk.store.packing import decompress, unpack, unpack_facts
from opwalk.store.rules import IndexRules
from opwalk.store.symbols import symbol_table

if TYPE_CHECKING:
    from opwalk.read.raises.sites import Raise
    from opwalk.store.late import LateLinks

_BATCH = 500
_FACTS_KEPT = 64


class _Paths(dict[int, str]):
    """By file. A route needs few of the thousands."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def __missing__(self, file: int) -> str:
        self[file] = fetch_rows(self._connection, "SELECT path FROM files WHERE id = ?", (file,))[0][0]
        return self[file]


class IndexedFiles:
    """Every listing is in source order, so that answers do not depend on how the index came to be.

    With `late`, the first tree has put off linking bodies. A method then gives just what it would on a whole
    index, or raises `WholeIndexNeeded`.
    """

    def __init__(
        self,
        sources: Sequence[SourceTree],
        rules: IndexRules,
        listings: Sequence[Listing],
        connections: Sequence[sqlite3.Connection],
        refreshed: Sequence[int],
        revisions: tuple[str, ...],
        late: "LateLinks | None",
    ) -> None:
        self.sources = tuple(sources)
        self.rules = rules
        self.listings = tuple(listings)
        self.trees = tuple(source.tree for source in sources)
        self.package = sources[0].layout.package
        self.refreshed = tuple(refreshed)  # the trees whose index had to be updated on opening
        self.symbols = symbol_table(connections, rules.link)
        self._content = (revisions, [(listing.left_out, listing.warnings) for listing in listings])
        self._connections = connections
        self._late = late
        self._paths = [_Paths(connection) for connection in connections]
        self._facts: dict[tuple[int, str], Facts] = {}

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def has_same_content(self, other: "IndexedFiles") -> bool:
        return self._content == other._content

    def _rows(self, query: str, parameters: Sequence[object] = ()) -> Iterator[tuple[int, Any]]:
        for tree, connection in enumerate(self._connections):
            for row in fetch_rows(connection, query, parameters):
                yield tree, row

    def _rows_among(self, query: str, keys: Sequence[str]) -> Iterator[tuple[int, Any]]:
        """The query ends with the column that must hold one of the keys."""
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            yield from self._rows(f"{query} IN ({','.join('?' * len(batch))})", batch)

    def _require_whole(self) -> None:
        if self._late:
            raise WholeIndexNeeded

    def _by_path(self, rows: Iterable[tuple[int, Any]]) -> list[tuple[int, str, bytes]]:
        """For rows that start with a file and a packed value."""
        return sorted((tree, self._paths[tree][row[0]], row[1]) for tree, row in rows)

    def files(self) -> list[tuple[int, str]]:
        """Each indexed file's tree and path."""
        return sorted((tree, path) for tree, (path,) in self._rows("SELECT path FROM files"))

    def tree_of(self, path: str) -> int:
        """Symbols know their path but not their tree. The first that has it is taken."""
        *earlier, _ = self._connections
        holders = (fetch_rows(each, "SELECT 1 FROM files WHERE path = ?", (path,)) for each in earlier)
        return next((tree for tree, rows in enumerate(holders) if rows), len(earlier))

    def module_file(self, module: str) -> tuple[int, str] | None:
        rows = self._rows(
            "SELECT path FROM symbols JOIN files ON id = file WHERE key = ?", (f"python:{module}",)
        )
        ends = (f"{module.rpartition('.')[2]}.py", f"{module.rpartition('.')[2]}/__init__.py")
        return next(((tree, row[0]) for tree, row in rows if row[0].endswith(ends)), None)

    def facts(self, tree: int, path: str) -> Facts:
        """The latest are kept, since most routes pass through the same headers."""
        kept = self._facts.pop((tree, path), None)
        facts = self._facts[tree, path] = kept or self._read_facts(tree, path)
        if len(self._facts) > _FACTS_KEPT:
            del self._facts[next(iter(self._facts))]
        return facts

    def _read_facts(self, tree: int, path: str) -> Facts:
        query = "SELECT value FROM facts JOIN files ON files.id = facts.file WHERE path = ?"
        rows = fetch_rows(self._connections[tree], query, (path,))
        return unpack_facts(self.rules.link.facts, rows[0][0]) if rows else self.rules.link.facts(path)

    def raises(self, tree: int, path: str) -> "list[Raise]":
        from opwalk.read.raises.sites import Raise

        self._require_whole()
        query = "SELECT value FROM raises JOIN files ON files.id = raises.file WHERE path = ?"
        rows = fetch_rows(self._connections[tree], query, (path,))
        return unpack(Raise, rows[0][0]) if rows else []

    def raises_with(self, keys: Iterable[str]) -> dict[tuple[int, str], list[int]]:
        """For each tree and path, where among its `raises` those stand that have any of the keys."""
        self._require_whole()
        found: dict[tuple[int, str], set[int]] = {}
        for key in keys:
            for tree, row in self._rows("SELECT file, numbers FROM raise_keys WHERE key = ?", (key,)):
                found.setdefault((tree, self._paths[tree][row[0]]), set()).update(unpack(int, row[1]))
        return {file: sorted(found[file]) for file in sorted(found)}

    def text(self, tree: int, path: str) -> str:
        """A file as it was indexed. After an edit its lines would not match the graph's, so it raises."""
        try:
            data = read_source(self.trees[tree].root, path)
        except OSError as error:
            raise ChangedError(f"{path}: cannot be read: {error.strerror}") from None
        rows = fetch_rows(self._connections[tree], "SELECT digest FROM files WHERE path = ?", (path,))
        if rows and rows[0][0] not in (None, content_digest(data)):
            raise ChangedError(f"{path} has changed since it was indexed")
        return decode(data)

    def indexed_text(self, tree: int, path: str) -> str:
        """For an answer that must not change with the file: after an edit, the copy that the index keeps."""
        try:
            return self.text(tree, path)
        except ChangedError:
            query = "SELECT value FROM sources JOIN files ON file = id WHERE path = ?"
            for (value,) in fetch_rows(self._connections[tree], query, (path,)):
                return decode(decompress(value))
            raise

    def gaps(self) -> list[tuple[int, str, Gap]]:
        """With the tree and path of each."""
        self._require_whole()
        rows = self._by_path(self._rows("SELECT file, value FROM gaps"))
        return [(tree, path, gap) for tree, path, value in rows for gap in unpack(Gap, value)]

    def warnings(self) -> list[Unread]:
        rows = self._by_path(self._rows("SELECT id, warnings FROM files WHERE warnings IS NOT NULL"))
        unread = [
            (tree, path, *each) for tree, path, value in rows for each in unpack(tuple[int, str], value)
        ]
        unlinked = [(tree, path, 1, gap.symbol) for tree, path, gap in self.gaps() if gap.kind == UNLINKED]
        failures = self._by_path(self._rows("SELECT file, failure FROM raises WHERE failure IS NOT NULL"))
        unread += [(tree, path, 1, f"its errors were not indexed: {why!s}") for tree, path, why in failures]
        unlisted = [(tree, *warning) for tree, each in enumerate(self.listings) for warning in each.warnings]
        return sorted(map(Unread._make, unread + unlinked + unlisted))
