"""The kernel that a name, which the evaluated code has put together, stands for."""

from opwalk.base.model import EdgeKind
from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import UNKNOWN, Value
from opwalk.evaluate.visits import Visit
from opwalk.link.cpp.shaders import functor_named, kernels_named


def launch_shader(use: Use, name: Value, *_: Value) -> Value:
    """A primitive for a framework's lookups. If the name is unknown, the index says what may run."""
    frame, store = use.frame, use.machine.store
    # A part that was unknown when it was printed into the name reads "?".
    pieces = [piece for part in name.split("?") for piece in (None, part)][1:] if type(name) is str else []
    kernels = kernels_named(store.symbols, tuple(pieces), frame.home.path)
    if not kernels:
        edges = store.out_edges(frame.visit.node.id)
        kernels = [edge.target for edge in edges if edge.kind == EdgeKind.LAUNCH and edge.line == frame.line]
    functor = functor_named(store.symbols, tuple(pieces))
    if functor and not kernels:  # which of the shared kernels runs it is open
        frame.record(store.node(functor), EdgeKind.LAUNCH)
    for kernel in kernels:
        visit = frame.record(store.node(kernel), EdgeKind.LAUNCH)
        visit.is_certain &= len(kernels) == 1
        if functor:
            visit.calls.append(Visit(store.node(functor), EdgeKind.LAUNCH, visit.site))
    return UNKNOWN
