"""What leads to a node by the index's edges, nearest first."""

from collections.abc import Container, Iterator, Sequence
from itertools import islice

from opwalk.base.model import Edge, EdgeKind, Hop, Node, NodeKind
from opwalk.query.frontier import Frontier
from opwalk.query.hops import SLACK, Hops, hop
from opwalk.query.rules import QueryRules
from opwalk.store.graph import Store

_MOST_FUNCTIONS = 100
Onward = dict[str, Edge | None]  # each caller's next hop


def arriving(hops: Hops, node: Node, known: Container[str] = ()) -> list[Hop]:
    """One hop for each caller that is not `known`, likeliest first. Here a hop's `node` is the caller."""
    store, rules, device = hops.store, hops.rules, hops.device
    edges = [edge for edge in rules.arriving(store, node, device) if edge.source not in known]
    if len(edges) > 1:
        store.load(edge.source for edge in edges)
    best: dict[str, Hop] = {}
    for edge in edges:
        if device and edge.key and rules.device_of_key(edge.key) not in (None, device):
            continue
        caller, step = store.node(edge.source), hop(rules, edge, node)
        is_cheaper = caller.id not in best or step.cost < best[caller.id].cost
        if is_cheaper and rules.may_be_called_on(caller, device):
            settled = _only_device(rules, edges, caller) if edge.key else None
            best[caller.id] = Hop(edge, caller, step.cost, step.is_minor, settled)
    return sorted(best.values(), key=lambda step: (step.cost, step.node.qualified))


def _only_device(rules: QueryRules, edges: Sequence[Edge], caller: Node) -> str | None:
    """A route keeps to one device: an operator's CPU kernel does not lead to another's GPU kernel."""
    devices = {rules.device_of_key(edge.key) for edge in edges if edge.key and edge.source == caller.id}
    return devices.pop() if len(devices) == 1 else None


def _obscurity(step: Hop) -> int:
    """A function near the top of the package is a better answer than a method four packages deep."""
    node = step.node
    # Where C++ binds a name says nothing of how near the top Python offers it.
    if node.kind != NodeKind.PYTHON or node.tree or step.edge.kind == EdgeKind.BIND:
        return 0
    return max(node.name.count(".") - 2, 0) * SLACK // 2


def outwards(hops: Hops, ends: Sequence[Node], onward: Onward) -> Iterator[tuple[float, Node, Hops]]:
    """Each caller by rising cost, with the hops that lead on from it. Its next hop goes in `onward`."""
    queue = Frontier[tuple[Node, Edge | None, str | None]]((end, None, None) for end in ends)
    for cost, (node, edge, device) in queue:
        if node.id in onward:
            continue
        onward[node.id] = edge
        yield cost, node, hops.on(device)
        for step in arriving(hops.on(device), node, onward):
            queue.push(cost + step.cost + _obscurity(step), (step.node, step.edge, device or step.device))


def operators_above(store: Store, ends: Sequence[Node], device: str | None) -> Iterator[Node]:
    found = islice(outwards(Hops(store, device), ends, {}), _MOST_FUNCTIONS)
    return (node for _, node, _ in found if node.kind == NodeKind.OPERATOR)
