"""The best few routes from a name to one chosen place."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import networkx

from opwalk.base.errors import NotFoundError
from opwalk.base.model import Call, Graph, Node, NodeKind
from opwalk.base.names import without_overload
from opwalk.query.frontier import Frontier
from opwalk.query.hops import SLACK, Hops, Stop, first_stops
from opwalk.query.routes import Routes, source_notes
from opwalk.store.graph import Store

_START, _END = "start", "end"
_MOST_EXPLORED = 30_000
_MOST_NODES = 60


def _named(nodes: Sequence[Node]) -> str:
    """Several overloads of an operator go by the name that they share."""
    first = nodes[0]
    return without_overload(first.name) if first.kind == NodeKind.OPERATOR and len(nodes) > 1 else first.name


def connect(
    store: Store,
    starts: Sequence[Node],
    ends: Sequence[Node],
    device: str | None,
    *,
    backward: bool,
    ordinary: Call | None = None,
) -> Graph:
    """A hop that the ordinary call takes is in no doubt."""
    hops = Hops(store, device, plumbing=any(end.plumbing for end in ends))
    calls = list(ordinary.walk()) if ordinary else []
    taken = {(call.edge.source, call.edge.target) for call in calls if call.edge}
    graph = _explore(hops, first_stops(starts, backward=backward), ends, taken)
    if _END not in graph:
        raise _no_route(store, f"{_named(starts)} to {_named(ends)}{f' on {device}' * bool(device)}", calls)
    to_here, paths_here = _shortest(graph, _START)
    to_end, paths_back = _shortest(graph.reverse(copy=False), _END)
    # Each edge stands for the best route through it.
    detours = [(to_here[a] + graph[a][b]["weight"] + to_end[b], a, b) for a, b in graph.edges if b in to_end]
    routes = Routes(store)
    names: set[str] = set()
    for cost, before, after in sorted(detours, key=lambda detour: detour[0]):
        path = [*paths_here[before], *reversed(paths_back[after])][1:-1]
        fresh = [stop.node for stop in path if stop.node.id not in routes.nodes]
        is_main = not routes.nodes
        says_more = any(
            node.qualified.partition(".")[0] not in names or node.kind == NodeKind.PYTHON for node in fresh
        )
        fits = len(routes.nodes) + len(fresh) <= _MOST_NODES and cost <= to_here[_END] + SLACK
        if is_main or (says_more and fits and len(set(path)) == len(path)):
            routes.add_root(path[0].node)
            routes.add((graph.edges[pair]["edge"] for pair in pairwise(path)), main=is_main)
            names.update(node.qualified.partition(".")[0] for node in fresh)
    return routes.graph()


def _no_route(store: Store, between: str, calls: Sequence[Call]) -> NotFoundError:
    """A plain no only where the trail is whole."""
    lost = dict.fromkeys(
        f"{call.node.name}: {call.cut}" + (f"  {call.edge.file}:{call.edge.line}" if call.edge else "")
        for call in calls
        if call.cut
    )
    said = f"no route leads from {between}"
    if lost or source_notes(store):
        said = f"it is unknown whether a route leads from {between}"
    return NotFoundError(
        "; ".join([said, *source_notes(store), *["the trail is lost at:"] * bool(lost)]), [*lost]
    )


def _shortest(graph: "networkx.DiGraph[Any]", source: str) -> tuple[dict[Any, float], dict[Any, list[Any]]]:
    return cast("Any", networkx.single_source_dijkstra(graph, source))  # type: ignore[no-any-return]


def _explore(
    hops: Hops, starts: Sequence[Stop], ends: Sequence[Node], taken: set[tuple[str, str]]
) -> "networkx.DiGraph[Any]":
    """Loads the part of the graph that lies no farther out than the best route and its slack."""
    graph: networkx.DiGraph[Any] = networkx.DiGraph()
    wanted, limit, done = {end.id for end in ends}, math.inf, set[Stop]()
    queue, begun = Frontier[Stop](), {source for source, _ in taken}
    for stop in starts:
        graph.add_edge(_START, stop, weight=(cost := float(stop.node.id not in begun)))
        queue.push(cost, stop)
    for cost, stop in queue:
        if cost > limit or len(done) == _MOST_EXPLORED:
            break
        if stop in done:
            continue
        done.add(stop)
        if stop.node.id in wanted and not stop.seeking_derivative:
            graph.add_edge(stop, _END, weight=0.0)
            limit = min(limit, cost + SLACK)
            continue
        for hop in stop.leaving(hops):
            step = 0.5 if (stop.node.id, hop.node.id) in taken else hop.cost
            graph.add_edge(stop, stop.after(hop), weight=step, edge=hop.edge)
            queue.push(cost + step, stop.after(hop))
    return graph
