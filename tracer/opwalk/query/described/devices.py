"""One call's routes on two devices, as one tree that forks where they part."""

from opwalk.base.model import Call, Graph
from opwalk.query.described.graph import graph_of, trimmed
from opwalk.store.graph import Store


def merged(store: Store, first: Graph, second: Graph) -> Graph:
    """The main route stays the first device's."""
    ours, theirs = first.evaluated, second.evaluated
    if not (ours and theirs and ours.route.node.id == theirs.route.node.id):
        return first
    route = _both(ours.route, theirs.route, ours.device, theirs.device)
    graph = graph_of(store, trimmed(route), first.notes)
    return first._replace(
        nodes=graph.nodes,
        edges=graph.edges,
        notes=graph.notes,
        assumed=(first.assumed or {}) | (second.assumed or {}),
        evaluated=ours._replace(route=route, other_devices=(*ours.other_devices, theirs.device)),
    )


def _both(ours: Call, theirs: Call, our_device: str, their_device: str) -> Call:
    left, calls = list(theirs.calls), []
    for call in ours.calls:
        twin = next((each for each in left if each.node.id == call.node.id), None)
        left = [each for each in left if each is not twin]
        calls.append(_both(call, twin, our_device, their_device) if twin else _only_on(our_device, call))
    calls += [_aside(_only_on(their_device, call)) for call in left]
    edge = ours.edge
    if edge and theirs.edge and (edge.because, edge.certain) != (theirs.edge.because, theirs.edge.certain):
        edge = edge._replace(because=None, certain=edge.certain and theirs.edge.certain)
    is_open = ours.is_open or theirs.is_open
    passage = ours.passage.shared_with(theirs.passage)
    return ours._replace(edge=edge, calls=tuple(calls), is_open=is_open, passage=passage)


def _only_on(device: str, call: Call) -> Call:
    assert call.edge
    because = ", ".join(filter(None, [f"on {device}", call.edge.because]))
    return call._replace(edge=call.edge._replace(because=because), only_on=device)


def _aside(call: Call) -> Call:
    edge = call.edge and call.edge._replace(main=False)
    return call._replace(edge=edge, calls=tuple(map(_aside, call.calls)))
