"""The best few routes from a name to one chosen place."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import networkx

from opwalk.base.errors import NotFoundError
from opwalk.base.model import Graph, Node, NodeKind
from opwalk.query.frontier import Frontier
from opwalk.query.hops import Hops
from opwalk.query.ranking import Place
from opwalk.query.routes import Routes, source_notes
from opwalk.query.trace import start_places
from opwalk.store.graph import Store

_START, _END = "start", "end"
_MOST_EXPLORED = 30_000
_MOST_NODES = 60
# How much costlier than the best route another may be: about one unusual branch.
_SLACK = 3.5


def _cost(weight: float) -> float:
    return 0.1 - math.log(min(weight, 1.0))


def _named(nodes: Sequence[Node]) -> str:
    """Several overloads of an operator go by the name that they share."""
    first = nodes[0]
    return first.name.partition(".")[0] if first.kind == NodeKind.OPERATOR and len(nodes) > 1 else first.name


def connect(
    store: Store, starts: Sequence[Node], ends: Sequence[Node], device: str | None, *, backward: bool
) -> Graph:
    hops = Hops(store, device, plumbing=any(end.plumbing for end in ends))
    graph = _explore(hops, start_places(starts, backward=backward), ends)
    if _END not in graph:
        where = f" on {device}" if device else ""
        missing = f"no route leads from {_named(starts)} to {_named(ends)}{where}"
        raise NotFoundError("; ".join([missing, *source_notes(store)]))
    to_here, paths_here = _shortest(graph, _START)
    to_end, paths_back = _shortest(graph.reverse(copy=False), _END)
    # Each edge stands for the best route through it.
    detours = [(to_here[a] + graph[a][b]["weight"] + to_end[b], a, b) for a, b in graph.edges if b in to_end]
    routes = Routes(store)
    names: set[str] = set()
    for cost, before, after in sorted(detours, key=lambda detour: round(detour[0], 6)):
        path = [*paths_here[before], *reversed(paths_back[after])][1:-1]
        fresh = [place.node for place in path if place.node.id not in routes.nodes]
        is_main = not routes.nodes
        says_more = any(
            node.qualified.partition(".")[0] not in names or node.kind == NodeKind.PYTHON for node in fresh
        )
        fits = len(routes.nodes) + len(fresh) <= _MOST_NODES and cost <= to_here[_END] + _SLACK
        if is_main or (says_more and fits and len(set(path)) == len(path)):
            routes.add_root(path[0].node)
            routes.add((graph.edges[pair]["edge"] for pair in pairwise(path)), main=is_main)
            names.update(node.qualified.partition(".")[0] for node in fresh)
    return routes.graph()


def _shortest(graph: "networkx.DiGraph[Any]", source: str) -> tuple[dict[Any, float], dict[Any, list[Any]]]:
    return cast("Any", networkx.single_source_dijkstra(graph, source))  # type: ignore[no-any-return]


def _explore(hops: Hops, starts: Sequence[Place], ends: Sequence[Node]) -> "networkx.DiGraph[Any]":
    """Loads the part of the graph that lies no farther out than the best route and its slack."""
    graph: networkx.DiGraph[Any] = networkx.DiGraph()
    wanted, limit, done = {end.id for end in ends}, math.inf, set[Place]()
    queue = Frontier[Place]()
    for place in starts:
        graph.add_edge(_START, place, weight=(cost := _cost(hops.weights.overload(place.node))))
        queue.push(cost, place)
    for cost, place in queue:
        if cost > limit or len(done) == _MOST_EXPLORED:
            break
        if place in done:
            continue
        done.add(place)
        if place.node.id in wanted and not place.seeking_derivative:
            graph.add_edge(place, _END, weight=0.0)
            limit = min(limit, cost + _SLACK)
            continue
        for hop in place.leaving(hops):
            graph.add_edge(place, place.after(hop), weight=_cost(hop.weight), edge=hop.edge)
            queue.push(cost + _cost(hop.weight), place.after(hop))
    return graph
