"""The backward pass of an evaluated call: the derivatives of what it recorded, with their saved values."""

from collections.abc import Iterator

from opwalk.base.model import EdgeKind, NodeKind, cited
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import Value
from opwalk.evaluate.visits import RaisedError, Visit


def differentiate(machine: Machine, root: Visit, result: Value) -> None:
    """Each visit that is recorded gives up its own calls for its derivative."""
    needed = _needed(machine, result)
    for visit in list(_recorded(machine, root)):
        visit.calls = []
        if visit.derivative is None:
            _by_edges(machine, visit)
        elif needed is None or visit in needed:
            try:
                machine.guarded(visit, visit.derivative.run)
            except RaisedError as error:
                (error.visit or visit).cut = f"it raises: {error.message}"
            for inner in visit.calls if all(c.kind != EdgeKind.BACKWARD for c in visit.calls) else ():
                differentiate(machine, inner, None)  # a kernel that does its own recording


def _recorded(machine: Machine, visit: Visit) -> Iterator[Visit]:
    """Nothing is recorded beneath what is."""
    is_paired = visit.node.kind != NodeKind.OPERATOR and visit.kind != EdgeKind.REFERENCE
    edges = machine.store.out_edges(visit.node.id) if is_paired else ()
    if visit.derivative or any(edge.kind == EdgeKind.BACKWARD for edge in edges):
        yield visit
    else:
        for call in visit.calls:
            yield from _recorded(machine, call)


def _needed(machine: Machine, result: Value) -> set[Visit] | None:
    """Those that the result was made from; None if that is not known."""
    pending, needed = machine.makers(result) or [], set[Visit]()
    while pending:
        visit = pending.pop()
        if visit.derivative is None or visit.derivative.inputs is None:
            return None
        if visit not in needed:
            needed.add(visit)
            pending += visit.derivative.inputs
    return needed or None


def _by_edges(machine: Machine, visit: Visit) -> None:
    """For a function whose `backward` only the index knows."""
    frame = Frame(machine.cpp, visit, None)
    for edge in machine.store.out_edges(visit.node.id):
        if edge.kind == EdgeKind.BACKWARD:
            frame.site = cited(edge)
            machine.following.enter(frame, machine.store.node(edge.target), edge.kind, edge.key)
