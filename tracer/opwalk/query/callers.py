"""Routes from public Python names down to a node.

Among the few nearest, those whose ordinary call arrives come first. A list of them all is by distance alone.
"""

import math
from collections.abc import Iterator, Sequence

from opwalk.base.model import Edge, EdgeKind, Graph, Node, is_wrapper
from opwalk.base.traits import NodeTrait
from opwalk.query.above import Onward, arriving, outwards
from opwalk.query.hops import SLACK, Hops
from opwalk.query.routes import Routes
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_MOST_NAMES = 8
_MOST_EVALUATED = 16
_MOST_EXPLORED = 4000


def callers(store: Store, ends: Sequence[Node], device: str | None, *, everything: bool) -> Graph:
    onward: Onward = {}
    names, others, nearest, is_whole = list[Node](), list[tuple[Hops, Node]](), math.inf, True
    if everything:
        store.load_above(end.id for end in ends)
    for cost, node, hops in outwards(Hops(store, device), ends, onward):
        is_enough = len(names) == _MOST_EVALUATED or cost > nearest + SLACK or len(onward) > _MOST_EXPLORED
        if is_enough and not everything:
            is_whole = False
            break
        if node.traits & NodeTrait.PUBLIC and onward[node.id]:
            names.append(node)
            nearest = min(nearest, cost)
        elif not names:
            others.append((hops, node))
    tops = [] if names else [node for hops, node in others if not arriving(hops, node)]
    arrivals = {} if everything else _arrivals(store, names, ends, device, onward)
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

    rules, found = rules_of(store), dict[str, Graph]()
    trials: dict[str | None, Arrivals] = {}
    for name in names:
        if len(found) == _MOST_NAMES:
            break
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
        if after and is_wrapper(store.node(after.source)):
            edge, after = edge._replace(target=after.target), onward[after.target]
        yield edge
        edge = after


def _add(routes: Routes, name: Node, path: list[Edge]) -> None:
    is_main = not routes.nodes
    routes.add_root(name)
    if path and path[0].source != name.id:  # a class, whose call starts in one of its methods
        path.insert(0, Edge(name.id, path[0].source, EdgeKind.ALIAS, name.tree, name.file, name.line))
    routes.add(path, main=is_main)
