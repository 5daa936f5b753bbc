"""The tensors among an operator's arguments, and the generated check that they share a device."""

import re
from collections.abc import Iterable, Iterator, Sequence

from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import Instance, Items, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.iterator import mixed_devices
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.values import Tensor
from opwalk.frameworks.pytorch.read.facts import Operator

_UNCHECKED = re.compile(r"^ *device_check: NoCheck", re.M)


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
    if odd is None or _UNCHECKED.search(use.machine.python.text_of(use.frame.visit.node)):
        return
    name, _, overload = operator.schema.local_name.partition(".")
    name += "_out" * operator.schema.is_out
    method = "_".join(filter(None, (name, overload))) if is_structured else f"{overload}_{name}"
    where = f" (when checking argument for argument {odd[0]} in method wrapper_{key}_{method})"
    raise use.machine.fail(use.frame, [mixed_devices(placed[0][1], odd[1]), where])


def needs_gradient(values: Sequence[Value]) -> Value:
    marks = [each.value.requires_grad for each in tensors_in(values)]
    return any(mark is True for mark in marks) or next((mark for mark in marks if not is_known(mark)), False)
