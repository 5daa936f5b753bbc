"""What an array and a dtype answer, and how an evaluation lays an array out."""

from collections.abc import Callable
from typing import Any

from opwalk.evaluate.cpp.nanobind import OBJECT_METHODS
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import (
    UNKNOWN,
    Address,
    Braces,
    CppType,
    Enumerator,
    Instance,
    Items,
    Position,
    Unknown,
    Value,
    is_known,
)
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.evaluate.graph import build
from opwalk.frameworks.mlx.evaluate.values import ARRAY_LIST, Array, Flags, dense_flags, fresh
from opwalk.link.cpp.types import LIST

ARRAYS = Primitives()
_SHAPE, _STRIDES = (CppType(LIST, (CppType(name),)) for name in ("int32_t", "int64_t"))
_FLAGS = CppType(f"{terms.ARRAY}::Flags")
_NUMBER_DTYPES = {bool: "bool_", int: "int32", float: "float32", complex: "complex64"}


def _dtype_of(use: Use, number: Value) -> Value:
    return use.machine.dtype(_NUMBER_DTYPES[type(number)]) if type(number) in _NUMBER_DTYPES else UNKNOWN


def _is_dtype(value: Value) -> bool:
    return getattr(value, "enum", None) == terms.DTYPE or (
        type(value) is Unknown and value.type == CppType(terms.DTYPE)
    )


@ARRAYS.add(f"{terms.ARRAY}::", "array")
def _construct(use: Use, *given: Value) -> Value:
    if len(given) == 1 and type(given[0]) is Array:
        return given[0]
    if len(given) == 4 and type(given[2]) in (Instance, type(None)):
        return build(use, [given[0]], [given[1]], given[2], given[3])[0]
    dtypes, rest = [each for each in given if _is_dtype(each)], [e for e in given if not _is_dtype(e)]
    data = rest[0] if rest else Braces()
    first = data[0] if type(data) is Braces and data else UNKNOWN if type(data) is Position else data
    dtype = dtypes[0] if dtypes else _dtype_of(use, first)
    if len(rest) > 1:  # data and a shape, or else the items of `array({1, 2})`
        return fresh(dtype, rest[1] if type(rest[1]) in (Items, Braces, Unknown) else (len(rest),))
    return fresh(dtype, (len(data),) if type(data) is Braces else ())


@ARRAYS.add(f"{terms.ARRAY}::")
def make_arrays(use: Use, shapes: Value, dtypes: Value, primitive: Value, inputs: Value) -> Value:
    return Items(tuple(build(use, list(shapes), list(dtypes), primitive, inputs)), ARRAY_LIST)


def _sizes(part: str, listed: CppType) -> Callable[..., Value]:
    def method(use: Use, *at: Value) -> Value:
        sizes = getattr(use.this.value, part)
        return sizes[at[0]] if at else Items(sizes, listed)

    return method


def _update(use: Use, **parts: Any) -> None:
    use.machine.set(use.this, use.this.value._replace(**parts))


def _laid_out(use: Use, strides: Value, flags: Value, data_size: Value) -> None:
    listed = strides.value if type(strides) is Items else strides
    parts = [flags[name] for name in Flags._fields] if type(flags) is Instance else flags
    known = Flags(*parts) if isinstance(parts, tuple | list) else Flags(UNKNOWN, UNKNOWN, UNKNOWN)
    _update(use, strides=tuple(listed) if is_known(listed) else UNKNOWN, flags=known, data_size=data_size)


@ARRAYS.add(f"{terms.ARRAY}::")
def set_data(use: Use, buffer: Value, *layout: Value) -> None:
    if len(layout) < 3:
        _update(use, data_size=use.this.size, flags=dense_flags(use.this.value.shape))
    else:
        _laid_out(use, layout[1], layout[2], layout[0])


@ARRAYS.add(f"{terms.ARRAY}::")
def copy_shared_buffer(use: Use, other: Value, *layout: Value) -> None:
    like = other.value if type(other) is Array else None
    given = (like.strides, like.flags, like.data_size) if like else (UNKNOWN,) * 3
    _laid_out(use, *(layout or given)[:3])


def _itemsize(use: Use) -> int:
    return terms.DTYPES[use.this.value.dtype.name].size


def _dtype(use: Use) -> Value:
    dtype = use.this.value.dtype
    return dtype if is_known(dtype) else Unknown("the dtype", CppType(terms.DTYPE))


_QUESTIONS = {
    "dtype": _dtype,
    "ndim": lambda use: len(use.this.value.shape),
    "size": lambda use: use.this.size,
    "itemsize": _itemsize,
    "nbytes": lambda use: use.this.size * _itemsize(use),
}
ARRAYS.table(
    f"{terms.ARRAY}::",
    {
        **OBJECT_METHODS,
        **_QUESTIONS,
        "shape": _sizes("shape", _SHAPE),
        "strides": _sizes("strides", _STRIDES),
        "data_size": lambda use: use.this.value.data_size,
        "buffer_size": lambda use: use.this.value.data_size * _itemsize(use),
        "flags": lambda use: Instance(_FLAGS, **use.this.value.flags._asdict()),
        "primitive primitive_ptr": lambda use: use.this.value.primitive,
        "has_primitive": lambda use: use.this.value.primitive is not None,
        "inputs": lambda use: Items(use.this.value.inputs, ARRAY_LIST),
        "id": lambda use: use.this.born,
        "offset": lambda use: 0,
        "data": lambda use: Address(use.types[0] if type(use.types[0]) is CppType else None, use.this, 0),
        "item": lambda use: Unknown("the array's values"),
        # The caller still holds every input, and no transform is tracing.
        "is_donatable is_tracer": lambda use: False,
        "unsafe_weak_copy": lambda use, other: other,
        "overwrite_descriptor": lambda use, other: use.machine.set(
            use.this, use.machine.as_array(other).value
        ),
        "eval wait": lambda use: None,
        "buffer data_shared_ptr": lambda use: UNKNOWN,
    },
)
ARRAYS.table(f"{Array.python_name}.", {f"{name}=": answer for name, answer in _QUESTIONS.items()})
ARRAYS[f"{Array.python_name}.shape="] = lambda use: use.this.value.shape
ARRAYS.table(
    f"{terms.DTYPE}::",
    {
        "Dtype": lambda use, other, *_: other if type(other) is Enumerator else UNKNOWN,
        "val": lambda use: use.this,
        "size": lambda use: terms.DTYPES[use.this.name].size,
    },
)
ARRAYS[f"{terms.DTYPE}.size="] = ARRAYS[f"{terms.DTYPE}::size"]


def array_of_python(use: Use, given: Value, dtype: Value = None, *_: Value) -> Value:
    """`mx.array(...)` of numbers and nested lists."""
    dtype = getattr(dtype, "value", dtype) if not hasattr(dtype, "enum") else dtype
    if type(given) is Array:
        return fresh(dtype or given.value.dtype, given.value.shape)
    shape, item = [], given
    while type(item) in (Items, tuple):
        shape.append(len(item))
        item = item[0] if shape[-1] else 0.0
    if type(item) is Array:
        return fresh(dtype or item.value.dtype, (*shape, *item.value.shape))
    return fresh(dtype or _dtype_of(use, item), tuple(shape) if is_known(item) else UNKNOWN)


ARRAYS.table("", {"create_array array_from_list": array_of_python})
