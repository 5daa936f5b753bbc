"""Routes from public Python names down to a node. Those whose ordinary call arrives come first."""

import math
from collections.abc import Iterator, Sequence

from opwalk.base.model import Edge, EdgeKind, Graph, Hop, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.query.frontier import Frontier
from opwalk.query.hops import SLACK, Hops, hop
from opwalk.query.routes import Routes
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_MOST_NAMES = 8
_MOST_EVALUATED = 16
_MOST_EXPLORED = 4000
Onward = dict[str, Edge | None]  # each caller's next hop


def arriving(hops: Hops, node: Node) -> list[Hop]:
    """One hop for each caller, likeliest first. Here a hop's `node` is the caller."""
    device_of_key, edges = hops.rules.device_of_key, hops.rules.arriving(hops.store, node, hops.device)
    hops.store.load(edge.source for edge in edges)
    best: dict[str, Hop] = {}
    for edge in edges:
        caller = hops.store.node(edge.source)
        if hops.device and device_of_key(edge.key or "") not in (None, hops.device):
            continue
        step = hop(hops.rules, edge, node)
        if hops.rules.may_be_called_on(caller, hops.device) and step.cost < best.get(caller.id, step).cost + (
            caller.id not in best
        ):
            # A route keeps to one device: an operator's CPU kernel does not lead to another's GPU kernel.
            keys = (e.key for e in edges if e.key and e.source == caller.id) if edge.key else ()
            devices = set(map(device_of_key, keys))
            best[caller.id] = step._replace(node=caller, device=devices.pop() if len(devices) == 1 else None)
    return sorted(best.values(), key=lambda step: (step.cost, step.node.qualified))


def callers(
    store: Store, ends: Sequence[Node], device: str | None, *, everything: bool, evaluates: bool = True
) -> Graph:
    onward: Onward = {}
    names, tops, nearest, is_whole = list[Node](), list[Node](), math.inf, True
    for cost, node, is_top in _outwards(Hops(store, device), ends, onward):
        is_enough = len(names) == _MOST_EVALUATED or cost > nearest + SLACK or len(onward) > _MOST_EXPLORED
        if is_enough and not everything:
            is_whole = False
            break
        if node.traits & NodeTrait.PUBLIC and onward[node.id]:
            names.append(node)
            nearest = min(nearest, cost)
        elif is_top:
            tops.append(node)
    arrivals = _arrivals(store, names[:_MOST_EVALUATED], ends, device, onward) if evaluates else {}
    names.sort(key=lambda name: name.id not in arrivals)
    routes, listed = Routes(store), (names or tops or list(ends))[: None if everything else _MOST_NAMES]
    for name in listed:
        path = [e for e in arrivals[name.id].edges if e.main] if name.id in arrivals else None
        _add(routes, name, path or list(_way_down(store, name, onward)))
    notes = [f"no public Python name was found to reach {ends[0].name}"] * (not names)
    if not is_whole or len(listed) < len(names):
        notes.append("more distant callers are left out; --all lists them")
    calls = {
        name.id: found.evaluated.text
        for name in listed
        if (found := arrivals.get(name.id)) and found.evaluated
    }
    return routes.graph(notes)._replace(calls=calls)


def _arrivals(
    store: Store, names: Sequence[Node], ends: Sequence[Node], device: str | None, onward: Onward
) -> dict[str, Graph]:
    """The route of each name whose ordinary call is sure to arrive."""
    from opwalk.query.described.named import Arrivals

    rules, found = rules_of(store), {}
    trials: dict[str | None, Arrivals] = {}
    for name in names:
        way = list(_way_down(store, name, onward))
        keys = (rules.settled_device(store, edge) for edge in way if edge.kind == EdgeKind.DISPATCH)
        where = device or rules.device_of_file(ends[0].file or "") or next(filter(None, keys), None)
        trials[where] = trials.get(where) or Arrivals(store, ends, where)
        if graph := trials[where].of(name, backward=any(edge.kind == EdgeKind.BACKWARD for edge in way)):
            found[name.id] = graph
    return found


def _way_down(store: Store, node: Node, onward: Onward) -> Iterator[Edge]:
    edge = onward[node.id]
    while edge:
        after = onward[edge.target]
        # As in a trace, a generated wrapper is stepped over.
        if after and (wrapper := store.node(after.source)).generated and wrapper.plumbing:
            edge, after = edge._replace(target=after.target), onward[after.target]
        yield edge
        edge = after


def _add(routes: Routes, name: Node, path: list[Edge]) -> None:
    is_main = not routes.nodes
    routes.add_root(name)
    if path and path[0].source != name.id:  # a class, whose call starts in one of its methods
        path.insert(0, Edge(name.id, path[0].source, EdgeKind.ALIAS, name.tree, name.file, name.line))
    routes.add(path, main=is_main)


def _obscurity(node: Node) -> int:
    """A function near the top of the package is a better answer than a method four packages deep."""
    depth = max(node.name.count(".") - 2, 0) if node.kind == NodeKind.PYTHON and node.tree == 0 else 0
    return depth * SLACK // 2


def _outwards(hops: Hops, ends: Sequence[Node], onward: Onward) -> Iterator[tuple[float, Node, bool]]:
    """Each caller by rising cost, and whether nothing calls it. Its next hop goes in `onward`."""
    queue = Frontier[tuple[Node, Edge | None, str | None]]((end, None, None) for end in ends)
    for cost, (node, edge, device) in queue:
        if node.id in onward:
            continue
        onward[node.id] = edge
        found = arriving(hops.on(device), node)
        yield cost, node, not found
        for step in found:
            queue.push(
                cost + step.cost + _obscurity(step.node), (step.node, step.edge, device or step.device)
            )
