"""vmap: an operator on batched tensors runs its batching rule, or else once for each sample.

A described tensor is one sample, as the mapped function sees it. A rule unwraps it to a tensor with the batch
in front, which is an ordinary one.
"""

from collections.abc import Sequence

from opwalk.base.model import Edge, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Instance, Maybe, Value, is_known
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate import modes
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.wrappers import tensors_in
from opwalk.frameworks.pytorch.query.dispatcher import (
    BATCHED,
    NO_BATCHING_RULE,
    batching_decomposition,
    fallback,
)
from opwalk.frameworks.pytorch.read.facts import Operator

BATCHING = Primitives()
_RANDOM = "FuncTorchVmapMode"
_LAYER = CppType("at::functorch::DynamicLayer")


def mark_batched(use: Use, result: Value) -> None:
    """By their memory, which their views share."""
    for tensor in tensors_in([result]) if modes.VMAP in use.machine.modes else ():
        if type(tensor.value.memory) is not Cell:
            use.machine.set(tensor, tensor.value._replace(memory=Cell(True)))
        use.machine.batched.add(tensor.value.memory)


@BATCHING.add("at::", "isTensorSubclassLike areAnyTensorSubclassLike areAnyOptionalTensorSubclassLike")
@BATCHING.add("at::functorch::", "isBatchedAtLevel isBatchedTensor areAnyBatchedAtLevel")
def _is_batched(use: Use, value: Value, *_: Value) -> bool:
    if not modes.is_on(use, modes.VMAP):
        return False
    memories = (tensor.value.memory for tensor in tensors_in([value]))
    return any(type(memory) is Cell and memory in use.machine.batched for memory in memories)


def vmap(use: Use, operator: Operator, values: Sequence[Value]) -> Value:
    """`NotImplemented` where the call goes on as a plain one. `use.frame` is the operator's."""
    machine, frame = use.machine, use.frame
    if not modes.is_on(use, modes.VMAP):
        return NotImplemented
    for edge in machine.kernels(frame.visit.node, _RANDOM)[:1]:
        if machine.store.node(edge.target).qualified.startswith(f"{terms.NATIVE_SCOPE}::"):
            return NotImplemented  # its composite kernel, which may call a random operator
        machine.dispatched(frame, edge).visit.cut = "what it does depends on vmap's `randomness`"
        return _for_one_sample(use, operator, values)
    if not _is_batched(use, tuple(values)):
        return NotImplemented
    if machine.store.sources[0].layout.compiled and operator.native:
        frame.visit.cut = "a wheel has vmap's batching rules only compiled"
        return _for_one_sample(use, operator, values)
    edges = machine.kernels(frame.visit.node, BATCHED)
    if edges and edges[0].key != BATCHED:
        return NotImplemented  # its composite kernel is its rule
    if not edges and (decomposition := batching_decomposition(machine.store, frame.visit.node)):
        machine.dispatched(frame, decomposition).visit.cut = "a rule in Python is not evaluated"
        return _for_one_sample(use, operator, values)
    if not edges:
        return _in_a_loop(use, operator, values)
    result = _for_one_sample(use, operator, values)
    _follow_rule(use, edges[0], operator, values)
    return result


def _for_one_sample(
    use: Use, operator: Operator, values: Sequence[Value], frame: Frame | None = None
) -> Value:
    """The result is a plain call's, however the rule gets it. Only a given frame records that call."""
    machine, outer = use.machine, use.machine.modes
    frame = frame or use.frame.aside(machine.cpp)
    machine.modes = outer - {modes.VMAP}
    try:
        result = machine.dispatch(frame, operator, values)
    finally:
        machine.modes = outer
    mark_batched(use, result)
    return result


def _in_a_loop(use: Use, operator: Operator, values: Sequence[Value]) -> Value:
    machine, schema = use.machine, operator.schema
    _, edge = fallback(machine.store, use.frame.visit.node, BATCHED) or (None, None)
    if edge is None:
        use.frame.visit.cut = "no batching rule was found"
        return _for_one_sample(use, operator, values)
    inner = machine.dispatched(use.frame, edge)
    inner.visit.because = NO_BATCHING_RULE
    is_aliasing = not schema.is_inplace and any(each.alias for each in schema.arguments or ())
    if is_aliasing or not schema.returns or any(each.type != "Tensor" for each in schema.returns):
        fault = "; the fallback path doesn't work on out= or view ops" if is_aliasing else ""
        raise machine.fail(inner, [f"Batching rule not implemented for {schema.qualified}{fault}."])
    return _for_one_sample(use, operator, values, inner)


def _follow_rule(use: Use, edge: Edge, operator: Operator, values: Sequence[Value]) -> None:
    machine, inner = use.machine, use.machine.dispatched(use.frame, edge)
    inner.visit.because = "under vmap, its batching rule runs once for the whole batch"
    rule = (
        machine.cpp.library.definition(inner.visit.node)
        if inner.visit.node.kind == NodeKind.FUNCTION
        else None
    )
    if inner.visit.node.traits & NodeTrait.PLACEHOLDER:  # it refuses every call
        machine.cpp.enter(inner.visit, ())
        return
    if rule and not rule.template_parameters:
        unwrapped = [
            part
            for argument, value in zip(operator.schema.arguments or (), values, strict=True)
            for part in (_unwrapped(use, value) if argument.type in ("Tensor", "Tensor?") else (value,))
        ]
        is_boxed = any("Stack" in parameter.type for parameter in rule.parameters)
        fitting = [each for each in (values, unwrapped) if len(each) == len(rule.parameters)]
        if fitting and not is_boxed:
            machine.cpp.enter(inner.visit, [*map(Cell, fitting[0])])
            return
    rank = v.attempt(lambda: max(tensor.dim for tensor in tensors_in(values)))
    if "pointwise" in operator.tags and is_known(rank):
        machine.dispatch(inner, operator, [_unwrapped(use, each, rank=rank)[0] for each in values])
    else:
        inner.visit.cut = "a rule that serves many operators is not evaluated"


@BATCHING.add("at::functorch::", "unwrapTensorAtLevel")
def _unwrapped(use: Use, value: Value, *_: Value, rank: int = 0) -> tuple[Value, Maybe]:
    """All the samples, with at least `rank` dimensions each, and where the batch's dimension is."""
    sample = plain(value)
    if type(sample) is not v.Tensor or not _is_batched(use, sample):
        return value, Maybe()
    known, size = sample.value, use.machine.assume("vmap.batch_size")
    padding = v.attempt(lambda: (1,) * (rank - sample.dim))
    whole = sample.but(
        shape=v.attempt(lambda: (size, *padding, *known.shape)),
        strides=v.attempt(lambda: (*(sample.numel,) * (1 + len(padding)), *known.strides)),
        memory=Cell(True),
    )
    return Maybe(whole) if type(value) is Maybe else whole, Maybe(0)


@BATCHING.add("at::functorch::", "makeBatched")
def _wrapped(use: Use, whole: v.Tensor, batch_dim: Value, *_: Value) -> Value:
    if (at := plain(batch_dim)) is None:
        return whole
    shape = v.attempt(lambda: (*whole.value.shape[:at], *whole.value.shape[at + 1 :]))
    mark_batched(use, sample := v.fresh(whole.value.dtype, shape, whole.value.device))
    return sample


BATCHING.table(
    "at::functorch::",
    {
        "maybeCurrentDynamicLayer": lambda use: (
            Maybe(Instance(_LAYER)) if modes.is_on(use, modes.VMAP) else UNKNOWN
        ),
        "DynamicLayer::layerId": lambda use: 1,
    },
)
