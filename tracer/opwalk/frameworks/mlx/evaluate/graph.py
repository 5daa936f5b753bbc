"""What building an array from a primitive leads to: its evaluation, and its derivative.

MLX evaluates later, when a result is needed. Here a primitive is evaluated as it is made, which runs the
same code in the same order, and shows it under the op that asked for it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from opwalk.base import limits
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, cited
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.backward import differentiate
from opwalk.evaluate.rules import Machine, Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, Instance, Items, Value, is_known
from opwalk.evaluate.visits import Derivative, Visit
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import CPU, DEVICE_KEYS
from opwalk.frameworks.mlx.evaluate import values as v
from opwalk.frameworks.mlx.evaluate.values import ARRAY_LIST
from opwalk.link.symbols import operator_id

GRAPH = Primitives()
_COPY = re.compile(r"(contiguous_)?copy_[cg]pu(_inplace)?|fill_gpu")
_STOPS_GRADIENT = "StopGradient"
_STEPS = 4 * limits.KERNEL_STEPS  # one primitive's evaluation lays out, copies and computes
_OPEN_STEPS = limits.KERNEL_STEPS // 2  # for a view or a copy of which too little is known to pick a branch


def build(
    use: Use, shapes: Sequence[Value], dtypes: Sequence[Value], primitive: Value, inputs: Value
) -> list[v.Array]:
    machine = use.machine
    listed = machine.cpp.items_of(inputs)
    given = UNKNOWN if listed is None else tuple(map(machine.as_array, listed))
    outputs = [v.fresh(dtype, shape) for shape, dtype in zip(shapes, dtypes, strict=True)]
    if type(primitive) is not Instance:
        return outputs
    for output in outputs:
        output.value = output.value._replace(primitive=primitive, inputs=given)
    node = machine.store.node(operator_id(primitive.type.name))
    # An operand of the traced call is only laid out.
    if node.file and (machine.is_tracing or node.name in terms.VIEWS):
        machine.progress += 1
        _refuse_doubles(use, primitive, outputs[0])
        frame = Frame(machine.cpp, use.frame.record(node), use.frame.home)
        frame.visit.arguments = given if is_known(given) else ()
        frame.visit.result = outputs[0] if len(outputs) == 1 else Items(tuple(outputs))
        frame.visit.is_incidental = node.name in terms.VIEWS or node.name in terms.COPIES
        if machine.is_backward:
            _record(Use(machine, frame, primitive), given, outputs)
        _evaluate(Use(machine, frame, primitive), given, outputs)
    return outputs


def _device_of(primitive: Instance) -> Value:
    return v.device_type(primitive["stream_"]) if "stream_" in primitive.fields else UNKNOWN


def _refuse_doubles(use: Use, primitive: Instance, output: v.Array) -> None:
    """The constructor's own source decides, and is only read where it might object."""
    state = output.value
    dtypes = [each.value.dtype for each in (output, *(state.inputs if is_known(state.inputs) else ()))]
    if _device_of(primitive) is v.GPU and any(getattr(each, "name", "") == "float64" for each in dtypes):
        for symbol in use.machine.store.symbols.functions("array"):
            if symbol.id and symbol.scope == terms.ARRAY and "Primitive" in "".join(symbol.parameters):
                cells = [Cell(each) for each in (state.shape, state.dtype, primitive, Items(state.inputs))]
                use.machine.cpp.enter(use.frame.record(use.machine.store.node(symbol.id)), cells, this=output)


def _visit_along(use: Use, edge: Edge) -> Visit:
    use.frame.site = cited(edge)
    return use.frame.record(use.machine.store.node(edge.target), edge.kind, edge.key)


def evaluations(machine: Machine, primitive: Node, device: str) -> list[Edge]:
    edges = machine.store.out_edges(primitive.id)
    own = [edge for edge in edges if edge.kind == EdgeKind.DISPATCH and edge.key == DEVICE_KEYS[device]]
    return [edge for edge in own if machine.cpp.library.is_built(machine.store.node(edge.target))]


def _evaluate(use: Use, inputs: Value, outputs: Sequence[v.Array]) -> None:
    machine, operator, of_type = use.machine, use.frame.visit, _device_of(use.this)
    if of_type is v.GPU and machine.device == CPU:
        operator.cut = "it is on the GPU; trace with --device metal or cuda"
        return
    device = CPU if of_type is v.CPU else machine.device
    edges = evaluations(machine, operator.node, device)
    if not edges:
        operator.end_without_kernel(device)
        return
    visit = _visit_along(use, edges[0])
    takes_many = "vector" in visit.node.signature.rpartition(",")[2]
    cells = [
        Cell(Items(inputs, ARRAY_LIST)),
        Cell(Items(tuple(outputs), ARRAY_LIST) if takes_many else outputs[0]),
    ]
    is_open = operator.is_incidental and not machine.follows_views and not is_known(outputs[0].value.shape)
    with machine.allowing(visit, _OPEN_STEPS if is_open else _STEPS), _forward_only(machine):
        machine.cpp.enter(visit, cells, this=use.this)
    _set_copies_aside(machine, operator)


def _parted(visit: Visit, copies: list[Visit]) -> bool:
    """Gathers the copies below a visit, and says whether it does any other work."""
    if _COPY.fullmatch(visit.node.name):
        copies.append(visit)
        return False
    is_work = (
        visit.node.kind in (NodeKind.KERNEL, NodeKind.EXTERNAL)
        or visit.node.traits & NodeTrait.LOOPS_OVER_DATA
    )
    return any([is_work, *(_parted(call, copies) for call in visit.calls)])


def _set_copies_aside(machine: Machine, operator: Visit) -> None:
    """Beside other work, a copy only prepares. Without any, as for a concatenation, it is the work."""
    copies: list[Visit] = []
    aside = [operator] if operator.is_incidental else copies if _parted(operator, copies) else []
    for visit in aside:
        visit.is_incidental = True
        for inner in visit.walk() if not machine.follows_views else ():
            inner.because = None  # which would have it shown


@contextmanager
def _forward_only(machine: Machine, *, is_backward: bool = False) -> Iterator[None]:
    before, machine.is_backward = machine.is_backward, is_backward
    try:
        yield
    finally:
        machine.is_backward = before


def makers(value: Value) -> list[Visit] | None:
    made_by = [each.value.made_by for each in v.arrays_in([value]) if each.value.needs_gradient is not False]
    return [each for each in made_by if each] if is_known(value) and all(map(is_known, made_by)) else None


def want_gradients(machine: Machine, operands: Sequence[Value]) -> None:
    for array in v.arrays_in(operands):
        if not is_known(dtype := array.value.dtype) or terms.DTYPES[dtype.name].is_inexact:
            machine.set(array, array.value._replace(needs_gradient=True, made_by=None))


def _record(use: Use, inputs: Value, outputs: Sequence[v.Array]) -> None:
    visit = use.frame.visit
    if not is_known(inputs) or visit.node.name == _STOPS_GRADIENT:
        return
    if wanted := [at for at, each in enumerate(inputs) if each.value.needs_gradient is not False]:
        visit.derivative = Derivative(partial(_run_vjp, use, inputs, wanted, outputs), makers(inputs))
        for output in outputs:
            output.value = output.value._replace(needs_gradient=True, made_by=visit)


def _like(arrays: Sequence[v.Array]) -> Items:
    return Items(tuple(v.fresh(each.value.dtype, each.value.shape) for each in arrays), ARRAY_LIST)


def _run_vjp(use: Use, inputs: Sequence[v.Array], wanted: Sequence[int], outputs: Sequence[v.Array]) -> None:
    machine, operator = use.machine, use.frame.visit
    edges = [edge for edge in machine.store.out_edges(operator.node.id) if edge.kind == EdgeKind.BACKWARD]
    if not edges:
        operator.cut = f"{operator.node.name} has no vjp, so mx.grad raises here"
        return
    # Its derivative is all that is shown of it, however little the primitive itself does.
    operator.is_incidental = False
    given = (
        Items(tuple(inputs), ARRAY_LIST),
        _like(outputs),
        Items(tuple(wanted)),
        Items(tuple(outputs), ARRAY_LIST),
    )
    with _forward_only(machine):
        machine.cpp.enter(_visit_along(use, edges[0]), [*map(Cell, given)], this=use.this)


@GRAPH.add(f"{terms.CORE}::")
def vjp(use: Use, function: Value, primals: Items, cotangents: Value) -> Value:
    """A fast op with no derivative of its own has its fallback differentiated."""
    machine, visit, copies = use.machine, use.frame.visit, _like(list(primals))
    want_gradients(machine, [copies])
    first = len(visit.calls)
    with _forward_only(machine, is_backward=True):
        outputs = machine.cpp.call_value(function, [Cell(copies)], use.frame)
    for call in visit.calls[first:]:
        differentiate(machine, call, outputs)
    return outputs, _like(list(primals))
