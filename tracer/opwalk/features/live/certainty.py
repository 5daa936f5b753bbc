"""Which functions must have run, when the profiler saw only the operators around them."""

import re
from collections.abc import Sequence
from itertools import takewhile

from opwalk.api.index import Index
from opwalk.base.model import Edge, Node
from opwalk.base.traits import EdgeTrait

_MAY_BE_SKIPPED = EdgeTrait.LAMBDA | EdgeTrait.LOOP | EdgeTrait.CHECK | EdgeTrait.CONDITION
_JUMP = re.compile(r"//.*|\b(return|goto)\b")


def certain_route(index: Index, operator: Node) -> list[Edge]:
    """An operator's main route for the CPU: to a stub's kernel, or to its own if there is a choice."""
    graph = index.trace(operator, device="cpu")
    main = {edge.source: edge for edge in reversed(graph.edges) if edge.main}
    route: list[Edge] = []
    edge = main.pop(operator.id, None)
    while edge and graph.nodes[edge.target].kind != "operator" and _is_always_taken(index, edge):
        route.append(edge)
        if graph.nodes[edge.source].kind == "stub":
            return route
        edge = main.pop(edge.target, None)
    kernels = (at for at, hop in enumerate(route) if not graph.nodes[hop.target].plumbing)
    return route[: next(kernels, -1) + 1]


def certain_part(index: Index, way: Sequence[Edge]) -> Sequence[Edge]:
    """All of a way between two calls that were seen, if each function on it ran; else at most its binding."""
    store = index.store
    ahead = list(takewhile(lambda edge: _is_always_taken(index, edge), way[:-1]))
    # What has only one caller vouches for that caller.
    if all(
        {e.source for e in store.in_edges(edge.target)} == {edge.source} for edge in way[len(ahead) + 1 :]
    ):
        return way
    binding = takewhile(lambda edge: store.node(edge.target).kind in ("python", "binding"), ahead)
    return [*binding, way[-1]]


def _is_always_taken(index: Index, edge: Edge) -> bool:
    if (
        edge.clauses
        or edge.traits & _MAY_BE_SKIPPED
        or edge.confidence == "ambiguous"
        or edge.kind == "reference"
    ):
        return False
    siblings = index.store.out_edges(edge.source)
    if edge.kind == "dispatch":
        return len({e.target for e in siblings if e.kind == "dispatch" and e.key == edge.key}) == 1
    if all(e.target != edge.target for e in siblings):  # a route leaves out plumbing, which may choose too
        return False
    caller = index.store.node(edge.source)
    if edge.kind != "call" or caller.generated:
        return True
    # An edge's clauses leave out a `return` that is nested in another statement.
    for definition in index.show(caller):
        if definition.node.id == caller.id and edge.line and caller.line and edge.file == caller.file:
            before = definition.text.split("\n")[: edge.line - caller.line]
            return not any(_JUMP.findall("\n".join(before)))
    return False
