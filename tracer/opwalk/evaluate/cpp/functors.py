"""A kernel is not entered, but an object that it is handed to call holds its code."""

from collections.abc import Iterator, Sequence

from opwalk.base.model import EdgeKind, Node, Place, cited
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.evaluate.cpp.library import Library
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import CppType, Instance, Unknown, Value
from opwalk.evaluate.visits import Visit
from opwalk.store.graph import Store


def functors_among(library: Library, values: Sequence[Value], frame: Frame) -> Iterator[Visit]:
    store = library.machine.store
    types = (value.type for value in values if type(value) in (Instance, Unknown))
    for owner in (each.name for each in types if type(each) is CppType):
        for candidate in library.callees_for(owner, frame.home.file).members(owner, "operator()")[:1]:
            if identifier := getattr(candidate.symbol, "id", None):
                yield _with_its_loops(store, store.node(identifier), frame.site or frame.place)


def _with_its_loops(store: Store, functor: Node, site: Place) -> Visit:
    """Those in its own file that it hands its work to."""
    visit = Visit(functor, EdgeKind.CALL, site)
    for edge in {edge.target: edge for edge in store.out_edges(functor.id)[::-1]}.values():
        node = store.node(edge.target)
        if (
            node.file == functor.file
            and node.traits & NodeTrait.COMPUTES
            and edge.traits & EdgeTrait.STATEMENT
        ):
            visit.calls.append(inner := Visit(node, edge.kind, cited(edge)))
            inner.is_certain = not edge.clauses
    return visit
