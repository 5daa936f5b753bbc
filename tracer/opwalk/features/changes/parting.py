"""The first point at which two trees' routes for one call part."""

from collections.abc import Sequence
from itertools import zip_longest

from opwalk.base.changes import Parting
from opwalk.base.model import Edge, Graph, Node
from opwalk.features.changes.rules import placeless_name


def first_parting(before: Graph, after: Graph) -> Parting | None:
    """On the main routes if they differ, and otherwise on the first side route that does."""
    main, whole = (_Comparison(before, after, is_main=is_main) for is_main in (True, False))
    return main.first() or whole.first() or main.renaming or whole.renaming


class _Comparison:
    def __init__(self, before: Graph, after: Graph, *, is_main: bool) -> None:
        self._graphs = (before, after)
        self._is_main = is_main
        self._seen: set[tuple[str, str]] = set()
        # Another function that makes the same calls. It is the answer only if nothing else differs.
        self.renaming: Parting | None = None

    def first(self) -> Parting | None:
        old, new = ([graph.nodes[root] for root in graph.roots] for graph in self._graphs)
        return self._among((), old[:1], new[:1]) if self._is_main else self._among((), old, new)

    def _among(self, shared: tuple[Node, ...], old: Sequence[Node], new: Sequence[Node]) -> Parting | None:
        for position, (was, now) in enumerate(zip_longest(old, new)):
            if not (was and now):
                return Parting(shared, was, now)
            old_callees, new_callees = map(self._callees, self._graphs, (was, now))
            if placeless_name(was) != placeless_name(now):
                if not old_callees or _names(old_callees) != _names(new_callees):
                    return _parting(shared, old[position:], new[position:])
                self.renaming = self.renaming or Parting(shared, was, now)
            if (was.id, now.id) not in self._seen:
                self._seen.add((was.id, now.id))
                if found := self._among((*shared, now), old_callees, new_callees):
                    return found
        return None

    def _callees(self, graph: Graph, caller: Node) -> list[Node]:
        def is_compared(edge: Edge) -> bool:
            return edge.source == caller.id and (edge.main or not self._is_main)

        return [graph.nodes[edge.target] for edge in graph.edges if is_compared(edge)]


def _names(nodes: Sequence[Node]) -> list[str]:
    return [placeless_name(node) for node in nodes]


def _parting(shared: tuple[Node, ...], old: Sequence[Node], new: Sequence[Node]) -> Parting:
    """A call that both still make is not where either went instead."""
    is_inserted, is_dropped = placeless_name(old[0]) in _names(new), placeless_name(new[0]) in _names(old)
    if is_inserted == is_dropped:
        return Parting(shared, old[0], new[0])
    return Parting(shared, None, new[0]) if is_inserted else Parting(shared, old[0], None)
