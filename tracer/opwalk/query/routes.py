"""Collects hops into an answer."""

from collections.abc import Iterable, Sequence

from opwalk.base.model import Edge, Graph, Node
from opwalk.store.graph import Store


def source_notes(store: Store) -> list[str]:
    """What every answer from these trees lacks."""
    if store.sources[0].layout.compiled:
        return ["a wheel names its kernels but lacks their source; `opwalk source get` fetches it"]
    return []


class Routes:
    """Edges keep the order in which they were added, which is the order a view shows them in."""

    def __init__(self, store: Store) -> None:
        self.nodes: dict[str, Node] = {}
        self._store = store
        self._roots: dict[str, None] = {}
        self._edges: dict[tuple[str, str], Edge] = {}

    def add_root(self, node: Node) -> None:
        self._roots[node.id] = None
        self.nodes.setdefault(node.id, node)

    def add(self, edges: Iterable[Edge], *, main: bool = False) -> None:
        for edge in edges:
            if (edge.source, edge.target) not in self._edges:
                self._edges[edge.source, edge.target] = edge._replace(main=main)
                self.nodes.setdefault(edge.target, self._store.node(edge.target))

    def graph(self, notes: Sequence[str] = ()) -> Graph:
        nodes = {
            identifier: node._replace(folded=self._folded(node)) for identifier, node in self.nodes.items()
        }
        notes = tuple(dict.fromkeys([*notes, *source_notes(self._store)]))
        return Graph(self._store.trees, tuple(self._roots), nodes, tuple(self._edges.values()), notes)

    def _folded(self, node: Node) -> int:
        return sum((node.id, target) not in self._edges for target in self._store.callees(node.id))
