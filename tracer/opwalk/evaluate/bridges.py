"""A primitive stands in for a binding's body. The helpers that its calls must come through are put back."""

from collections.abc import Collection, Iterator

from opwalk.base.model import Edge, Node, NodeKind, cited
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.following import BESIDE_THE_POINT
from opwalk.evaluate.visits import Visit
from opwalk.store.graph import Store

_MOST_HELPERS = 3


def bridge(store: Store, visit: Visit, given: Collection[str] = ()) -> None:
    """`given` names the arguments that were passed by keyword."""
    for at, call in enumerate(visit.calls):
        for edge in reversed(_shared_way(store, visit.node, call.node, given)):
            inner = visit.calls[at]
            if edge.target != call.node.id:
                visit.calls[at] = helper = Visit(store.node(edge.target), edge.kind, None)
                helper.calls, helper.result, helper.under = [inner], inner.result, inner.under
                helper.is_certain, inner.is_certain, inner.under = inner.is_certain, True, ()
            visit.calls[at].site = cited(edge)


def _shared_way(store: Store, source: Node, goal: Node, given: Collection[str]) -> list[Edge]:
    """The hops that all ways share. Among overloads, the one with parameters for the given arguments."""

    def fit(way: list[Edge]) -> int:
        return sum(name in store.node(edge.target).signature for edge in way[:-1] for name in given)

    ways = list(_ways(store, source, goal, (source.id,)))
    names = [{store.node(edge.target).name for edge in way} for way in ways]
    best = max(ways, key=fit, default=[])
    return [edge for edge in best if all(store.node(edge.target).name in each for each in names)]


def _ways(store: Store, source: Node, goal: Node, above: tuple[str, ...]) -> Iterator[list[Edge]]:
    for edge in {edge.target: edge for edge in store.out_edges(source.id)[::-1]}.values():
        node = store.node(edge.target)
        is_helper = node.kind == NodeKind.FUNCTION and not node.traits & BESIDE_THE_POINT
        is_near = node.file == source.file or node.traits & NodeTrait.RETURNS_TENSOR
        if node.id == goal.id:
            yield [edge]
        elif is_helper and is_near and node.id not in above and len(above) <= _MOST_HELPERS:
            yield from ([edge, *way] for way in _ways(store, node, goal, (*above, node.id)))
