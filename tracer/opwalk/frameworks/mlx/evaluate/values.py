"""Descriptions of an array, a dtype and a stream."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from opwalk.evaluate.values import (
    UNKNOWN,
    CppType,
    Described,
    Enumerator,
    Instance,
    Items,
    Value,
    is_known,
    shown,
)
from opwalk.frameworks.mlx import terms
from opwalk.link.cpp.types import LIST

DEVICE, STREAM = CppType(f"{terms.CORE}::Device"), CppType(f"{terms.CORE}::Stream")
ARRAY_LIST = CppType(LIST, (CppType(terms.ARRAY),))
CPU, GPU = (Enumerator(f"{DEVICE.name}::DeviceType", name, at) for at, name in enumerate(("cpu", "gpu")))


class Flags(NamedTuple):
    contiguous: Value
    row_contiguous: Value
    col_contiguous: Value

    @property
    def is_joinable(self) -> bool:
        return True


class State(NamedTuple):
    """Any part may be unknown, and so may any size."""

    dtype: Value
    shape: Value
    strides: Value
    data_size: Value
    flags: Flags
    primitive: Value = None
    inputs: Value = ()
    made_by: Value = None  # the visit of its primitive, if that has a derivative to run
    needs_gradient: Value = False

    @property
    def is_joinable(self) -> bool:
        return True


class Array(Described):
    """A handle: every copy of it is the same cell."""

    __slots__ = ()
    cpp_name = terms.ARRAY
    python_name = "core.array"
    value: State

    @property
    def size(self) -> Value:
        return math.prod(self.value.shape) if is_known(self.value.shape) else UNKNOWN

    def __str__(self) -> str:
        dtype, shape = self.value.dtype, self.value.shape
        short = terms.DTYPES[dtype.name].short if is_known(dtype) else "?"
        return f"{short}[{', '.join(map(shown, shape))}]" if is_known(shape) else f"{short}[...]"


def fresh(dtype: Value, shape: Value) -> Array:
    """Laid out by rows, as every array is until its primitive says otherwise."""
    dtype = dtype if type(dtype) is Enumerator else UNKNOWN
    shape = shape.value if type(shape) is Items else shape
    if not isinstance(shape, tuple):
        return Array(State(dtype, UNKNOWN, UNKNOWN, UNKNOWN, Flags(True, True, UNKNOWN)))
    strides = tuple(math.prod(shape[at + 1 :]) for at in range(len(shape)))
    return Array(State(dtype, tuple(shape), strides, math.prod(shape), dense_flags(shape)))


def dense_flags(shape: Value) -> Flags:
    is_told = is_known(shape) and all(map(is_known, shape))
    return Flags(True, True, math.prod(shape) <= max((1, *shape)) if is_told else UNKNOWN)


def arrays_in(values: Sequence[Value], depth: int = 0) -> Iterator[Array]:
    """Also those in lists, and a layer's parameters."""
    for value in values:
        if type(value) is Array:
            yield value
        elif depth < 8 and (inner := _parts(value)):
            yield from arrays_in(inner, depth + 1)


def _parts(value: Any) -> Sequence[Value]:
    if type(value) is Instance:
        return [cell.value for cell in value.fields.values()]
    held = value.value if type(value) is Items else value
    return held if isinstance(held, tuple) and not isinstance(held, Enumerator) else ()


def device(of_type: Value) -> Instance:
    return Instance(DEVICE, type=of_type, index=0)


def stream(of_type: Value) -> Instance:
    return Instance(STREAM, index=0, device=device(of_type))


def device_type(value: Value) -> Value:
    """Of a stream, a device or a device's type. None for none of these, which means the default."""
    while type(value) is Instance:
        value = value["device" if "device" in value.fields else "type"]
    return value if type(value) is Enumerator or not is_known(value) else None
