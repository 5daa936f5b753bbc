"""Routes from public Python names down to a node, nearest first."""

import math
from collections.abc import Iterator, Sequence

from opwalk.base.model import Edge, Graph, Hop, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.query.frontier import Frontier
from opwalk.query.hops import Hops
from opwalk.query.routes import Routes
from opwalk.store.graph import Store

_MOST_NAMES = 8
_MOST_EXPLORED = 4000
# Past the nearest name, others are listed only while they cost at most this much more.
_SLACK = 3.0
_HOP_COST = 0.25


def arriving(hops: Hops, node: Node) -> list[Hop]:
    """One hop for each caller, likeliest first. Here a hop's `node` is the caller."""
    device_of_key, weighted = hops.rules.device_of_key, hops.weights.arriving(hops.store, node, hops.device)
    hops.store.load(edge.source for edge, _ in weighted)
    best: dict[str, Hop] = {}
    for edge, factor in weighted:
        caller = hops.store.node(edge.source)
        if hops.device and device_of_key(edge.key or "") not in (None, hops.device):
            continue
        weight = hops.weigh(caller, edge, factor).weight
        if caller.id not in best or weight > best[caller.id].weight:
            # A route keeps to one device: an operator's CPU kernel does not lead to another's GPU kernel.
            devices = {device_of_key(e.key or "") for e, _ in weighted if edge.key and e.source == caller.id}
            best[caller.id] = Hop(edge, caller, weight, devices.pop() if len(devices) == 1 else None)
    return sorted(best.values(), key=lambda hop: (-hop.weight, hop.node.qualified))


def callers(store: Store, ends: Sequence[Node], device: str | None, *, everything: bool) -> Graph:
    routes, onward = Routes(store), dict[str, Edge | None]()
    names, tops, nearest = 0, [], math.inf
    notes = []
    for cost, node, is_top in _outwards(Hops(store, device), ends, onward):
        is_enough = names == _MOST_NAMES or cost > nearest + _SLACK or len(onward) > _MOST_EXPLORED
        if is_enough and not everything:
            notes.append("more distant callers are left out; --all lists them")
            break
        if node.traits & NodeTrait.PUBLIC and onward[node.id]:
            names, nearest = names + 1, min(nearest, cost)
            _add(store, routes, node, onward)
        elif is_top:
            tops.append(node)
    if not names:
        notes.insert(0, f"no public Python name was found to reach {ends[0].name}")
        for node in tops[: None if everything else _MOST_NAMES] or ends:
            _add(store, routes, node, onward)
    return routes.graph(notes)


def _add(store: Store, routes: Routes, node: Node, onward: dict[str, Edge | None]) -> None:
    is_main, path, edge = not routes.nodes, [], onward[node.id]
    routes.add_root(node)
    while edge and not routes.has(edge):
        path.append(edge)
        edge = onward[edge.target]
        # As in a trace, a generated wrapper is stepped over.
        if edge and (wrapper := store.node(edge.source)).generated and wrapper.plumbing:
            path[-1] = path[-1]._replace(target=edge.target)
            edge = onward[edge.target]
    routes.add(path, main=is_main)


def _obscurity(node: Node) -> float:
    """A function near the top of the package is a better answer than a method four packages deep."""
    return max(node.name.count(".") - 2, 0) * 2.0 if node.kind == NodeKind.PYTHON and node.tree == 0 else 0.0


def _outwards(
    hops: Hops, ends: Sequence[Node], onward: dict[str, Edge | None]
) -> Iterator[tuple[float, Node, bool]]:
    """Each caller by rising cost, and whether nothing calls it. Its next hop goes in `onward`."""
    queue = Frontier[tuple[Node, Edge | None, str | None]]((end, None, None) for end in ends)
    for cost, (node, edge, device) in queue:
        if node.id in onward:
            continue
        onward[node.id] = edge
        found = arriving(hops.on(device), node)
        yield cost, node, not found
        for hop in found:
            step = _HOP_COST - math.log(min(max(hop.weight, 1e-4), 1.0)) + _obscurity(hop.node)
            queue.push(cost + step, (hop.node, hop.edge, device or hop.device))
