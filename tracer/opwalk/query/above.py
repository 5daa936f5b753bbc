"""What leads to a node by the index's edges, nearest first."""

from collections.abc import Iterator, Sequence
from itertools import islice

from opwalk.base.model import Edge, Hop, Node, NodeKind
from opwalk.query.frontier import Frontier
from opwalk.query.hops import SLACK, Hops, hop
from opwalk.store.graph import Store

_MOST_FUNCTIONS = 100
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
        is_cheaper = caller.id not in best or step.cost < best[caller.id].cost
        if is_cheaper and hops.rules.may_be_called_on(caller, hops.device):
            # A route keeps to one device: an operator's CPU kernel does not lead to another's GPU kernel.
            keys = (e.key for e in edges if e.key and e.source == caller.id) if edge.key else ()
            devices = set(map(device_of_key, keys))
            best[caller.id] = step._replace(node=caller, device=devices.pop() if len(devices) == 1 else None)
    return sorted(best.values(), key=lambda step: (step.cost, step.node.qualified))


def _obscurity(node: Node) -> int:
    """A function near the top of the package is a better answer than a method four packages deep."""
    depth = max(node.name.count(".") - 2, 0) if node.kind == NodeKind.PYTHON and node.tree == 0 else 0
    return depth * SLACK // 2


def outwards(hops: Hops, ends: Sequence[Node], onward: Onward) -> Iterator[tuple[float, Node, bool]]:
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


def operators_above(store: Store, ends: Sequence[Node], device: str | None) -> Iterator[Node]:
    found = islice(outwards(Hops(store, device), ends, {}), _MOST_FUNCTIONS)
    return (node for _, node, _ in found if node.kind == NodeKind.OPERATOR)
