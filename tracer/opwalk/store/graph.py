"""Reads the indexes of a framework and its extensions as one graph."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from opwalk.base.contents import Contents, LeftOut
from opwalk.base.guards import Clauses, guard_text, is_negated
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Tree
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.files.content import storable
from opwalk.files.listing import Listing, is_build_script
from opwalk.files.trees import SourceTree
from opwalk.link.unit import EdgeRow
from opwalk.store.database import fetch_rows
from opwalk.store.indexed import IndexedFiles
from opwalk.store.packing import unpack
from opwalk.store.rules import IndexRules

if TYPE_CHECKING:
    from opwalk.store.late import LateLinks

_NODE = """SELECT file, id, kind, name, qualified, line, end_line, generated, plumbing, signature, condition,
    traits FROM nodes"""
_EDGES = "SELECT file, value, source FROM edges"
_MOST_CALLERS_COUNTED = 100
_GUARDS_KEPT = 4096
_KINDS = {str(kind): kind for kind in NodeKind}
# The nodes that exist only because some body names them.
_OUTSIDE = (NodeKind.EXTERNAL, NodeKind.UNRESOLVED)
_NO_CALLS = (EdgeKind.DISPATCH, EdgeKind.BACKWARD)

_Cited = tuple[int, str, EdgeRow]  # with its tree and path


def _guard_of(is_special_case: Callable[[str], bool], clauses: Clauses) -> tuple[str | None, Clauses]:
    """As one expression, and the clauses that only rule out an unusual input."""
    return guard_text(clauses), tuple(each for each in clauses if is_negated(each) and is_special_case(each))


def _by_source(rows: Iterable[tuple[int, Any]]) -> dict[str, list[tuple[int, Any]]]:
    """For rows of `_EDGES`."""
    grouped: dict[str, list[tuple[int, Any]]] = {}
    for tree, row in rows:
        grouped.setdefault(row[2], []).append((tree, row))
    return grouped


class Store(IndexedFiles):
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
        super().__init__(sources, rules, listings, connections, refreshed, revisions, late)
        self._guard = lru_cache(_GUARDS_KEPT)(partial(_guard_of, rules.guide.is_special_case))
        self._nodes: dict[str, Node] = {}
        self._out_edges: dict[str, tuple[Edge, ...]] = {}
        self._edge_rows: dict[str, list[_Cited]] = {}
        self._in_edges: dict[str, list[Edge]] = {}
        self._fan_in: dict[str, int] = {}

    def _select(self, where: str, parameters: Sequence[object] = ()) -> list[Node]:
        return self._distinct(self._rows(f"{_NODE} WHERE {where}", parameters))

    def _distinct(self, rows: Iterable[tuple[int, Any]]) -> list[Node]:
        nodes = [self._node(tree, *row) for tree, row in rows]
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
        missing = sorted({identifier for identifier in ids if identifier not in self._nodes})
        found = self._distinct(self._rows_among(f"{_NODE} WHERE id", missing))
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
        left_out = () if outside else _OUTSIDE
        marks = ",".join("?" * len(left_out))
        where = f"simple_name = ? AND kind NOT IN ({marks}) ORDER BY length(qualified), id LIMIT ?"
        return self._select(where, (name.encode(errors="replace").decode(), *left_out, most))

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

    def _edges(
        self, source: str, rows: Sequence[_Cited], to: Container[str] | None = None
    ) -> tuple[Edge, ...]:
        """All, or only those to some targets."""
        edges = [
            self._edge(source, order, tree, path, row)
            for order, (tree, path, row) in enumerate(rows)
            if to is None or row.target in to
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
        if target not in self._in_edges:
            self._load_arrivals({target}, self._callers([target]))
        return list(self._in_edges[target])

    def load_above(self, targets: Iterable[str]) -> None:
        """Fetches all that leads to them, for a search that would otherwise ask node by node."""
        found = level = set(targets)
        while level := self._callers(sorted(level)) - found:
            found = found | level
        self.load(found)
        self._load_arrivals(found, found)

    def _callers(self, targets: Sequence[str]) -> set[str]:
        self._require_whole()
        rows = self._rows_among("SELECT sources FROM callers WHERE target", targets)
        return set(" ".join([row[0] for _, row in rows]).split())

    def _load_arrivals(self, targets: set[str], callers: set[str]) -> None:
        missing = sorted(each for each in callers if each not in self._edge_rows)
        stored = _by_source(self._rows_among(f"{_EDGES} WHERE source", missing))
        self._edge_rows.update((source, self._unpacked(stored.get(source, ()))) for source in missing)
        arrivals: dict[str, list[Edge]] = {target: [] for target in targets}
        for source in sorted(callers):
            for edge in self._edges(source, self._edge_rows[source], targets):
                arrivals[edge.target].append(edge)
        self._in_edges |= arrivals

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
        stored = _by_source(self._rows(_EDGES))
        for source in sorted(stored):
            yield from self._edges(source, self._unpacked(stored[source]))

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
            if all(is_build_script(path) for (path,) in fetch_rows(connection, "SELECT path FROM files")):
                return tree
        if self.sources[0].layout.marker:
            return None
        query = """SELECT 1 FROM nodes
            WHERE kind IN ('operator', 'stub', 'binding', 'kernel') OR signature = ? OR traits & ? LIMIT 1"""
        signs = (self.rules.files.title, NodeTrait.ENTERS_CPP)
        return None if any(self._rows(query, signs)) else self.trees[0]
