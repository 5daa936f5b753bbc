"""Reads the indexes of a framework and its extensions as one graph."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from opwalk.base.contents import Contents, LeftOut, Unread
from opwalk.base.digests import content_digest
from opwalk.base.errors import ChangedError
from opwalk.base.guards import Clauses, guard_text, is_negated
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Tree
from opwalk.base.names import last_part
from opwalk.base.text import decode
from opwalk.base.traits import NodeTrait
from opwalk.files.content import read_source, storable
from opwalk.files.listing import Listing, is_build_script
from opwalk.files.trees import SourceTree
from opwalk.link.unit import UNLINKED, EdgeRow, Gap
from opwalk.read.facts import Facts
from opwalk.store.database import WholeIndexNeeded, fetch_rows
from opwalk.store.packing import decompress, unpack, unpack_facts
from opwalk.store.rules import IndexRules
from opwalk.store.symbols import symbol_table

if TYPE_CHECKING:
    from opwalk.read.raises.sites import Raise
    from opwalk.store.late import LateLinks

_NODE = """SELECT file, id, kind, name, qualified, line, end_line, generated, plumbing, signature, condition,
    traits FROM nodes"""
_MOST_CALLERS_COUNTED = 100
_BATCH = 500
_FACTS_KEPT = 64
_GUARDS_KEPT = 4096
_KINDS = {str(kind): kind for kind in NodeKind}
# The nodes that exist only because some body names them.
_OUTSIDE = (NodeKind.EXTERNAL, NodeKind.UNRESOLVED)
_NO_CALLS = (EdgeKind.DISPATCH, EdgeKind.BACKWARD)

_Cited = tuple[int, str, EdgeRow]  # with its tree and path


def _guard_of(is_special_case: Callable[[str], bool], clauses: Clauses) -> tuple[str | None, Clauses]:
    """As one expression, and the clauses that only rule out an unusual input."""
    return guard_text(clauses), tuple(each for each in clauses if is_negated(each) and is_special_case(each))


class _Paths(dict[int, str]):
    """By file. A route needs few of the thousands."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def __missing__(self, file: int) -> str:
        self[file] = fetch_rows(self._connection, "SELECT path FROM files WHERE id = ?", (file,))[0][0]
        return self[file]


class Store:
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
        self._guard = lru_cache(_GUARDS_KEPT)(partial(_guard_of, rules.guide.is_special_case))
        self._connections = connections
        self._late = late
        self._paths = [_Paths(connection) for connection in connections]
        self._nodes: dict[str, Node] = {}
        self._out_edges: dict[str, tuple[Edge, ...]] = {}
        self._edge_rows: dict[str, list[_Cited]] = {}
        self._callers: dict[str, list[str]] = {}
        self._facts: dict[tuple[int, str], Facts] = {}
        self._fan_in: dict[str, int] = {}

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def has_same_content(self, other: "Store") -> bool:
        return self._content == other._content

    def _rows(self, query: str, parameters: Sequence[object] = ()) -> Iterator[tuple[int, Any]]:
        for tree, connection in enumerate(self._connections):
            for row in fetch_rows(connection, query, parameters):
                yield tree, row

    def _require_whole(self) -> None:
        if self._late:
            raise WholeIndexNeeded

    def _by_path(self, rows: Iterable[tuple[int, Any]]) -> list[tuple[int, str, bytes]]:
        """For rows that start with a file and a packed value."""
        return sorted((tree, self._paths[tree][row[0]], row[1]) for tree, row in rows)

    def _select(self, where: str, parameters: Sequence[object] = ()) -> list[Node]:
        nodes = [self._node(tree, *row) for tree, row in self._rows(f"{_NODE} WHERE {where}", parameters)]
        nodes.sort(key=lambda n: (not n.file, n.tree, n.file or "", n.line or 0, n.id, n.name, n.signature))
        # Several files may contribute one node, such as a vendor's function.
        first: dict[str, Node] = {}
        for node in nodes:
            first.setdefault(node.id, node)
        return list(first.values())

    def _node(self, tree: int, file: int, identifier: str, kind: str, *rest: Any) -> Node:
        name, qualified, line, end_line, generated, plumbing, signature, condition, traits = rest
        place: tuple[object, ...]
        if line:
            place = (tree, self._paths[tree][file], line, end_line)
        else:
            place = (0 if kind in _OUTSIDE else tree, None, None, None)
        details = (bool(generated), bool(plumbing), signature, condition or None, 0, traits)
        return Node._make((identifier, _KINDS[kind], name, qualified, *place, *details))

    def load(self, ids: Iterable[str]) -> None:
        """Fetches many nodes at once, for `node` to return."""
        missing = [identifier for identifier in dict.fromkeys(ids) if identifier not in self._nodes]
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            found = self._select(f"id IN ({','.join('?' * len(batch))})", batch)
            self._nodes.update((node.id, node) for node in found)
        for identifier in missing:
            if self._late and (row := self._late.leaves.get(identifier)):
                self._nodes.setdefault(identifier, self._node(0, *row[:-1]))

    def node(self, identifier: str) -> Node:
        if identifier not in self._nodes:
            self.load([identifier])
        return self._nodes.get(identifier) or Node(identifier, NodeKind.UNRESOLVED, "?", "?")

    def nodes(self, kind: NodeKind | None = None) -> list[Node]:
        if kind is None or kind in _OUTSIDE:
            self._require_whole()
        return self._select("kind = ?", (kind,)) if kind else self._select("1")

    def by_name(self, name: str, most: int = -1, *, outside: bool = True) -> list[Node]:
        """By the last part of the name: it finds functions, operators and Python names alike.

        `outside` admits vendors' functions and unresolved names.
        """
        if outside:
            self._require_whole()
        kinds = "" if outside else "AND kind NOT IN ('external', 'unresolved')"
        where = f"simple_name = ? {kinds} ORDER BY length(qualified), id LIMIT ?"
        return self._select(where, (name.encode(errors="replace").decode(), most))

    def by_qualified(self, qualified: str, *, outside: bool = True) -> list[Node]:
        names = [last_part(qualified), *self.rules.link.other_names(qualified)]
        named = (node for name in names for node in self.by_name(name, outside=outside))
        return [node for node in named if node.qualified == qualified]

    def simple_names(self) -> list[str]:
        self._require_whole()
        return sorted({row[0] for _, row in self._rows("SELECT DISTINCT simple_name FROM nodes")})

    def function_names(self) -> list[str]:
        """Qualified, of hand-written C++ functions."""
        query = "SELECT DISTINCT qualified FROM nodes WHERE kind = 'function' AND NOT generated"
        return [row[0] for _, row in self._rows(query)]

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

    def in_file(self, path: str) -> list[Node]:
        return [n for n in self._select("file IN (SELECT id FROM files WHERE path = ?)", (path,)) if n.file]

    def at(self, path: str, line: int) -> list[Node]:
        """The nodes whose source holds that line, hand-written and innermost first."""
        where = "file IN (SELECT id FROM files WHERE path = ?) AND line > 0 AND ? BETWEEN line AND end_line"
        found = self._select(where, (path, line))
        return sorted(found, key=lambda node: (node.generated, (node.end_line or 0) - (node.line or 0)))

    def out_edges(self, source: str) -> tuple[Edge, ...]:
        if source not in self._out_edges:
            self._out_edges[source] = self._edges(source, self._rows_from(source))
        return self._out_edges[source]

    def callees(self, source: str) -> set[str]:
        """The targets of its edges, other than by dispatch or a derivative. Cheaper than `out_edges`."""
        return {row.target for _, _, row in self._rows_from(source) if row.kind not in _NO_CALLS}

    def _rows_from(self, source: str) -> list[_Cited]:
        if source not in self._edge_rows:
            stored = list(self._rows("SELECT file, value FROM edges WHERE source = ?", (source,)))
            if self._late and (finished := self._late.edges(source)):
                stored = [(tree, row) for tree, row in stored if tree or row[0] not in finished]
                stored += [(0, row) for row in finished.items() if row[1]]
            self._edge_rows[source] = self._unpacked(stored)
        return self._edge_rows[source]

    def _unpacked(self, stored: Iterable[tuple[int, Any]]) -> list[_Cited]:
        files = self._by_path(stored)
        return [(tree, path, row) for tree, path, value in files for row in unpack(EdgeRow, value)]

    def _edges(self, source: str, rows: Sequence[_Cited], target: str | None = None) -> tuple[Edge, ...]:
        """All, or only those to the target."""
        edges = [
            self._edge(source, order, tree, path, row)
            for order, (tree, path, row) in enumerate(rows)
            if target is None or row.target == target
        ]
        if not rows or rows[0][0] or not rows[-1][0]:
            return tuple(edges)
        # A kernel that the framework could only name gives way to an extension's definition of it.
        supplied = {(row.kind, row.key) for tree, _, row in rows if tree}
        return tuple(
            e for e in edges if e.tree or (e.kind, e.key) not in supplied or self.node(e.target).file
        )

    def _edge(self, source: str, order: int, tree: int, path: str, row: EdgeRow) -> Edge:
        place, clauses = (tree, path, row.line, order), row.clauses
        guard, obvious = self._guard(clauses)
        details = (row.key, guard, row.confidence, False, row.traits, clauses, obvious)
        return Edge._make((source, row.target, row.kind, *place, *details, None, None))

    def in_edges(self, target: str) -> list[Edge]:
        if target not in self._callers:
            self._load_callers([target])
        return [e for each in self._callers[target] for e in self._edges(each, self._rows_from(each), target)]

    def _load_callers(self, targets: Sequence[str]) -> None:
        self._require_whole()
        stored = self._grouped("SELECT sources, target FROM callers WHERE target", targets)
        for target, rows in stored.items():
            self._callers[target] = sorted({source for _, row in rows for source in row[0].split()})

    def load_above(self, targets: Iterable[str]) -> None:
        """Fetches all that leads to them, for a search that would otherwise ask node by node."""
        level = list(targets)
        found = set(level)
        while level:
            self._load_callers(level)
            level = list({source for target in level for source in self._callers[target]} - found)
            found.update(level)
        self.load(sources := sorted(found))
        stored = self._grouped("SELECT file, value, source FROM edges WHERE source", sources)
        self._edge_rows.update((source, self._unpacked(rows)) for source, rows in stored.items())

    def _grouped(self, query: str, keys: Sequence[str]) -> dict[str, list[tuple[int, Any]]]:
        """Each key's rows, with their trees. The query ends with the key's column, and so does each row."""
        grouped: dict[str, list[tuple[int, Any]]] = {key: [] for key in keys}
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            for tree, row in self._rows(f"{query} IN ({','.join('?' * len(batch))})", batch):
                grouped[row[-1]].append((tree, row))
        return grouped

    def edges_cited_in(self, tree: int, path: str) -> list[Edge]:
        self._require_whole()
        query = "SELECT source FROM edges WHERE file IN (SELECT id FROM files WHERE path = ?) ORDER BY source"
        edges = (
            e for row in fetch_rows(self._connections[tree], query, (path,)) for e in self.out_edges(row[0])
        )
        return [edge for edge in edges if (edge.tree, edge.file) == (tree, path)]

    def called_by(self, least: int) -> list[Node]:
        """Those that at least so many nodes of one tree lead to."""
        self._require_whole()
        query = "SELECT target FROM callers GROUP BY target HAVING sum(count) >= ?"
        targets = sorted({row[0] for _, row in self._rows(query, (least,))})
        self.load(targets)
        return [self.node(target) for target in targets]

    def fan_in(self, target: str) -> int:
        """How many nodes lead to it, counted up to a ceiling."""
        self._require_whole()
        if target not in self._fan_in:
            query = f"SELECT count FROM callers WHERE target = ? LIMIT {_MOST_CALLERS_COUNTED}"
            counted = sum(row[0] for _, row in self._rows(query, (target,)))
            self._fan_in[target] = min(counted, _MOST_CALLERS_COUNTED)
        return self._fan_in[target]

    def edges(self) -> Iterator[Edge]:
        self._require_whole()
        stored: dict[str, list[tuple[int, Any]]] = {}
        for tree, row in self._rows("SELECT file, value, source FROM edges"):
            stored.setdefault(row[2], []).append((tree, row))
        for source in sorted(stored):
            yield from self._edges(source, self._unpacked(stored[source]))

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

    def contents(self) -> Contents:
        self._require_whole()
        counts: Counter[str] = Counter()
        for _, (kind, count) in self._rows("SELECT kind, count(DISTINCT id) FROM nodes GROUP BY kind"):
            counts[kind] += count
        left_out = [
            LeftOut(tree, storable(path), reason)
            for tree, listing in enumerate(self.listings)
            for path, reason in sorted(listing.left_out.items())
        ]
        return Contents(len(self.files()), counts, self.warnings(), left_out, bool(self.refreshed))

    def barren_tree(self) -> Tree | None:
        """One with no source, or the first if it is no framework and nothing in any of them uses one."""
        for tree, connection in zip(self.trees, self._connections, strict=True):
            if all(is_build_script(path) for (path,) in connection.execute("SELECT path FROM files")):
                return tree
        if self.sources[0].layout.marker:
            return None
        query = """SELECT 1 FROM nodes
            WHERE kind IN ('operator', 'stub', 'binding', 'kernel') OR signature = ? OR traits & ? LIMIT 1"""
        signs = (self.rules.files.title, NodeTrait.ENTERS_CPP)
        return None if any(self._rows(query, signs)) else self.trees[0]
