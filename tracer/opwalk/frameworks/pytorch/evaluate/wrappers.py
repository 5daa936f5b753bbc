"""What the generated code around a kernel does to its tensors: the check of devices, and autograd's marks."""

import re
from collections.abc import Iterable, Iterator, Sequence

from opwalk.base.model import EdgeKind, Node
from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import UNKNOWN, Instance, Items, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.iterator import mixed_devices
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.values import Tensor
from opwalk.frameworks.pytorch.evaluate.views import changed
from opwalk.frameworks.pytorch.read.facts import Operator

_UNCHECKED = re.compile(r" *device_check: NoCheck")


def tensors_in(values: Sequence[Value]) -> Iterator[Tensor]:
    for value in map(plain, values):
        if type(value) is Tensor:
            yield value
        elif type(value) is tuple:
            yield from tensors_in(value)


def tensors_among(values: Iterable[Value], depth: int = 6) -> Iterator[Tensor]:
    """Also those that a bound method or an object holds."""
    for value in map(plain, values if depth else ()):
        if type(value) is Tensor:
            yield value
        elif isinstance(value, tuple):
            yield from tensors_among(value, depth - 1)
        elif type(value) is Instance:
            yield from tensors_among([field.value for field in value.fields.values()], depth - 1)


def is_unknown_tensor_list(value: Value) -> bool:
    held = value.type.arguments[0] if type(value) is Items and value.type and value.type.arguments else None
    return getattr(held, "name", None) == Tensor.cpp_name and not is_known(value.value)


def check_devices(
    use: Use, operator: Operator, values: Sequence[Value], key: str, is_structured: bool
) -> None:
    """Only a CUDA kernel's wrapper checks, and only outputs and positional arguments."""
    if not (key.endswith("CUDA") and operator.native):
        return
    given = sorted(
        zip(operator.schema.arguments or (), values, strict=True), key=lambda pair: not pair[0].is_output
    )
    placed = [
        (argument.name, tensor.value.device)
        for argument, value in given
        for tensor in tensors_in([value] if argument.is_output or not argument.keyword_only else [])
        if tensor.value.is_defined is True
    ]
    odd = next((each for each in placed if v.differs(each[1], placed[0][1])), None)
    node = use.frame.visit.node
    if odd is None or any(map(_UNCHECKED.match, _declaration(use, node))):
        return
    name, _, overload = operator.schema.local_name.partition(".")
    name += "_out" * operator.schema.is_out
    method = "_".join(filter(None, (name, overload))) if is_structured else f"{overload}_{name}"
    where = f" (when checking argument for argument {odd[0]} in method wrapper_{key}_{method})"
    raise use.machine.fail(use.frame, [mixed_devices(placed[0][1], odd[1]), where])


def _declaration(use: Use, node: Node) -> list[str]:
    lines: list[str] = use.machine.python.lines(node.tree, node.file)
    return lines[(node.line or 1) - 1 : node.end_line]


def needs_gradient(values: Sequence[Value]) -> Value:
    marks = [each.value.requires_grad for each in tensors_in(values)]
    return any(mark is True for mark in marks) or next((mark for mark in marks if not is_known(mark)), False)


def has_formula(use: Use, node: Node) -> Value:
    """Unknown where no entry says, since the generator has rules of its own for those."""
    store = use.machine.store
    formulas = [
        store.node(edge.target) for edge in store.out_edges(node.id) if edge.kind == EdgeKind.BACKWARD
    ]
    return any(each.name.isidentifier() for each in formulas) if formulas else UNKNOWN


def check_differentiable(use: Use, operator: Operator, values: Sequence[Value]) -> None:
    if operator.schema.is_out:
        fault = "(): functions with out=... arguments don't support automatic differentiation, "
        raise use.machine.fail(
            use.frame, [operator.schema.name, fault, "but one of the arguments requires grad."]
        )
    for tensor in tensors_in(values[:1]) if operator.schema.is_inplace else ():
        if tensor.value.requires_grad is True and tensor.value.is_leaf is True:
            fault = "a leaf Variable that requires grad is being used in an in-place operation."
            raise use.machine.fail(use.frame, [fault])


def mark_results(
    use: Use, result: Value, values: Sequence[Value], is_tracked: Value, is_written: bool
) -> None:
    """Of several results, those after the first are often only saved for the backward pass."""
    given = [*tensors_in(values)]
    for at, tensor in enumerate(tensors_in([result])):
        is_given = any(tensor is each for each in given)
        if (is_given and not (is_written and is_tracked is True)) or tensor.value.is_defined is False:
            continue
        is_smooth = v.attempt(lambda tensor=tensor: v.facts(tensor.value.dtype).sort >= v.REALS)
        is_sure = is_tracked is True and is_smooth is True and not (at and type(result) is tuple)
        mark = False if is_tracked is False or is_smooth is False else is_sure or UNKNOWN
        if mark is not False or tensor.value.requires_grad is not False:
            made_by = next((each for each in [*use.frame.visit.walk()][::-1] if each.derivative), None)
            made_by = made_by or (
                given[0].value.made_by if use.frame.visit.is_incidental and given else UNKNOWN
            )
            is_leaf = not mark if is_known(mark) else mark
            changed(use, tensor, requires_grad=mark, is_leaf=is_leaf, made_by=made_by)
