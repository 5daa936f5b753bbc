"""Routes from a name: that of its ordinary call, or all that the index's edges allow."""

from collections.abc import Sequence
from contextlib import suppress

from opwalk.base.errors import NotFoundError
from opwalk.base.model import Graph, Node, NodeKind
from opwalk.query.described.asking import Question
from opwalk.query.described.named import answer_name
from opwalk.query.hops import Hops, first_stops
from opwalk.query.routes import Routes
from opwalk.store.graph import Store


def trace(store: Store, starts: Sequence[Node], device: str | None, *, backward: bool) -> Graph:
    return answer_name(store, starts, Question("", device, backward=backward))


def trace_name(store: Store, starts: Sequence[Node], question: Question) -> Graph:
    if question.ends:
        return _to_ends(store, starts, question)
    ordinary = answer_name(store, starts, question._replace(unfold_all=False))
    return _unfolded(store, starts, question, ordinary) if question.unfold_all else ordinary


def _to_ends(store: Store, starts: Sequence[Node], question: Question) -> Graph:
    from opwalk.query.connect import connect

    ends, route = question.ends, None
    backward = question.backward or all(end.kind == NodeKind.DERIVATIVE for end in ends)
    with suppress(NotFoundError):
        ordinary = answer_name(store, starts, question._replace(ends=(), backward=backward))
        route = ordinary.evaluated and ordinary.evaluated.route
    return connect(store, starts, ends, question.device, backward=backward, ordinary=route or None)


def _unfolded(store: Store, starts: Sequence[Node], question: Question, ordinary: Graph) -> Graph:
    """Everything that can be reached, after the ordinary call's main route."""
    routes, hops = Routes(store), Hops(store, question.device, plumbing=True)
    for node in (ordinary.nodes[ordinary.roots[0]], *starts):
        routes.add_root(node)
    routes.nodes.update((edge.target, ordinary.nodes[edge.target]) for edge in ordinary.edges if edge.main)
    routes.add((e._replace(certain=None, because=None) for e in ordinary.edges if e.main), main=True)
    stops = first_stops(starts, backward=question.backward)
    seen = set(stops)
    for stop in stops:
        for hop in stop.leaving(hops):
            routes.add([hop.edge])
            if (after := stop.after(hop)) not in seen:
                seen.add(after)
                stops.append(after)
    return routes.graph([note for note in ordinary.notes if "not followed" in note])
