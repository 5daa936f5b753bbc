"""The first point at which two trees' routes for one call part."""

from collections.abc import Sequence
from itertools import zip_longest

from opwalk.base.changes import Parting
from opwalk.base.model import Edge, Graph, Node
from opwalk.features.changes.rules import placeless_name


def first_parting(before: Graph, after: Graph) -> Parting | None:
    """On the main routes if they differ, and otherwise on the first side route that does."""
    return (
        _Comparison(before, after, is_main=True).first() or _Comparison(before, after, is_main=False).first()
    )


class _Comparison:
    def __init__(self, before: Graph, after: Graph, *, is_main: bool) -> None:
        self._graphs = (before, after)
        self._is_main = is_main
        self._seen: set[tuple[str, str]] = set()

    def first(self) -> Parting | None:
        old, new = ([graph.nodes[root] for root in graph.roots] for graph in self._graphs)
        return self._among((), old[:1], new[:1]) if self._is_main else self._among((), old, new)

    def _among(self, shared: tuple[Node, ...], old: Sequence[Node], new: Sequence[Node]) -> Parting | None:
        for position, (was, now) in enumerate(zip_longest(old, new)):
            if not (was and now and placeless_name(was) == placeless_name(now)):
                # A call that both still make is not where either went instead.
                is_added = was and placeless_name(was) in map(placeless_name, new[position:])
                is_dropped = now and placeless_name(now) in map(placeless_name, old[position:])
                if is_added != is_dropped:
                    return Parting(shared, None if is_added else was, None if is_dropped else now)
                return Parting(shared, was, now)
            if (was.id, now.id) not in self._seen:
                self._seen.add((was.id, now.id))
                callees = map(self._callees, self._graphs, (was, now))
                if found := self._among((*shared, now), *callees):
                    return found
        return None

    def _callees(self, graph: Graph, caller: Node) -> list[Node]:
        def is_compared(edge: Edge) -> bool:
            return edge.source == caller.id and (edge.main or not self._is_main)

        return [graph.nodes[edge.target] for edge in graph.edges if is_compared(edge)]
