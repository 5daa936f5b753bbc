"""Described tensors, and the rules of dtypes, broadcasting and strides."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

from opwalk.evaluate.cpp.types import INTEGER, REAL
from opwalk.evaluate.interpreter import UNFIT
from opwalk.evaluate.operators import equal
from opwalk.evaluate.values import (
    UNKNOWN,
    Cell,
    CppType,
    Described,
    Enumerator,
    Unknown,
    Value,
    is_known,
    same,
)
from opwalk.frameworks.pytorch import terms


class DtypeFacts(NamedTuple):
    python: str
    short: str  # as FX graphs print it
    cpp: CppType
    size: int
    sort: int  # one of the four below, which promotion ranks in this order


BOOLS, INTEGERS, REALS, COMPLEXES = range(4)
_SPELLED = {
    "uint8_t": "unsigned char",
    "int8_t": "signed char",
    "int16_t": "short int",
    "int32_t": "int",
    "int64_t": "long int",
}
_LARGEST = {"Half": 65504, "BFloat16": (2 - 2**-7) * 2**127, "Float": (2 - 2**-23) * 2**127}
_HALF = CppType("c10::Half")
DTYPES = {
    "Bool": DtypeFacts("bool", "b8", CppType("bool"), 1, BOOLS),
    "Byte": DtypeFacts("uint8", "u8", CppType("uint8_t"), 1, INTEGERS),
    "Char": DtypeFacts("int8", "i8", CppType("int8_t"), 1, INTEGERS),
    "Short": DtypeFacts("int16", "i16", CppType("int16_t"), 2, INTEGERS),
    "Int": DtypeFacts("int32", "i32", CppType("int32_t"), 4, INTEGERS),
    "Long": DtypeFacts("int64", "i64", CppType("int64_t"), 8, INTEGERS),
    "Half": DtypeFacts("float16", "f16", _HALF, 2, REALS),
    "BFloat16": DtypeFacts("bfloat16", "bf16", CppType("c10::BFloat16"), 2, REALS),
    "Float": DtypeFacts("float32", "f32", CppType("float"), 4, REALS),
    "Double": DtypeFacts("float64", "f64", CppType("double"), 8, REALS),
    "ComplexHalf": DtypeFacts("complex32", "c32", CppType("c10::complex", (_HALF,)), 4, COMPLEXES),
    "ComplexFloat": DtypeFacts(
        "complex64", "c64", CppType("c10::complex", (CppType("float"),)), 8, COMPLEXES
    ),
    "ComplexDouble": DtypeFacts(
        "complex128", "c128", CppType("c10::complex", (CppType("double"),)), 16, COMPLEXES
    ),
}
SCALAR_TYPE, DEVICE_TYPE, LAYOUT, MEMORY_FORMAT = (
    f"c10::{name}" for name in ("ScalarType", "DeviceType", "Layout", "MemoryFormat")
)


SCALAR, DEVICE, OPTIONS = "c10::Scalar", "c10::Device", "c10::TensorOptions"
INTS = CppType("list", (CppType("int64_t"),))


def dtype(name: str) -> Enumerator:
    return Enumerator(SCALAR_TYPE, name)


BOOL, LONG, FLOAT, DOUBLE, UNDEFINED = map(dtype, ("Bool", "Long", "Float", "Double", "Undefined"))
CPU, STRIDED = Enumerator(DEVICE_TYPE, "CPU"), Enumerator(LAYOUT, "Strided")
CONTIGUOUS, PRESERVE, CHANNELS_LAST, CHANNELS_LAST_3D = (
    Enumerator(MEMORY_FORMAT, name) for name in ("Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d")
)


def name_of(enumerator: Value) -> str:
    """Raises when it is unknown, with the reason."""
    return str(enumerator.name if is_known(enumerator) else bool(enumerator))


def facts(of: Value) -> DtypeFacts:
    return DTYPES[name_of(of)]


def meta_name(of: Value) -> Value:
    """As a `TypeMeta` prints: the compiler's name for the C++ type."""
    if type(of) is not Enumerator or of.name not in DTYPES:
        return UNKNOWN
    held = facts(of).cpp
    return f"{held.name}<{held.arguments[0].name}>" if held.arguments else _SPELLED.get(held.name, held.name)


def sort_of(of: Value) -> int | None:
    return DTYPES[name].sort if (name := name_of(of)) in DTYPES else None


def dtype_for(cpp: CppType) -> Enumerator:
    return next((dtype(name) for name, known in DTYPES.items() if known.cpp == cpp), UNKNOWN)


def real_of(of: Value) -> Enumerator:
    return dtype(name_of(of).removeprefix("Complex"))


def complex_of(of: Value) -> Enumerator:
    return dtype("Complex" + real_of(of).name.replace("BFloat16", "Float"))


def promoted(a: Value, b: Value) -> Enumerator:
    if name_of(a) == name_of(b) or UNDEFINED.name in (a.name, b.name):
        return a if a.name == b.name else UNDEFINED
    low, high = sorted((a, b), key=lambda each: (facts(each).sort, facts(each).size))
    if facts(high).sort == COMPLEXES and facts(low).sort >= REALS:
        return complex_of(promoted(real_of(low), real_of(high)))
    if (facts(low).sort, facts(low).size) == (facts(high).sort, facts(high).size):
        return FLOAT if facts(high).sort == REALS else dtype("Short")  # neither holds the other
    return high  # type: ignore[no-any-return]


def overflows(number: Value, of: Value) -> bool:
    """Infinity fits any float, and a negative integer wraps into an unsigned type."""
    held = facts(of)
    if type(number) not in (int, float) or held.sort not in (INTEGERS, REALS):
        return False
    if held.sort == REALS:
        return bool(_LARGEST.get(of.name, math.inf) < abs(number) < math.inf)
    if of.name == "Byte":
        return not -255 * (type(number) is int) <= number <= 255
    return not -(limit := 1 << 8 * held.size - 1) <= number <= limit - (held.size < 8)


def can_cast(source: Value, target: Value) -> bool:
    return facts(source).sort <= facts(target).sort


class Description(NamedTuple):
    dtype: Value = UNKNOWN
    shape: Value = UNKNOWN
    strides: Value = UNKNOWN
    device: Value = UNKNOWN
    layout: Value = STRIDED
    offset: Value = 0
    memory: Value = UNKNOWN  # a cell that views share: whether it was written since it was filled
    requires_grad: Value = False
    is_defined: Value = True
    is_conj: Value = False
    is_wrapped: Value = False  # made from a Python number, so that it counts least in promotion
    number: Value = UNKNOWN  # what every element was at first
    is_leaf: Value = True
    made_by: Value = None  # the visit that autograd recorded for it

    def is_joinable(self) -> None:
        """Its fields are known or unknown one by one."""


class Tensor(Described):
    __slots__ = ()
    cpp_name, python_name = terms.TENSOR, "Tensor"
    value: Description

    def __str__(self) -> str:
        known = self.value
        if known.is_defined is False:
            return "undefined"
        short = (
            DTYPES[known.dtype.name].short if is_known(known.dtype) and known.dtype.name in DTYPES else "?"
        )
        return f"{short}[{', '.join(map(str, known.shape)) if is_known(known.shape) else '…'}]"

    def but(self, **changes: Value) -> "Tensor":
        return Tensor(self.value._replace(**changes))

    @property
    def dim(self) -> int:
        return len(self.value.shape)

    @property
    def numel(self) -> Value:
        return product(self.value.shape)

    @property
    def number(self) -> Value:
        """What every element is."""
        known = self.value
        is_kept = type(known.memory) is Cell and known.memory.value is False
        return known.number if is_kept and is_known(known.number) else Unknown("the tensor's values")


class Scalar(NamedTuple):
    value: Value

    @property
    def cpp_name(self) -> str:
        return SCALAR

    def __str__(self) -> str:
        return str(self.value)


class Device(NamedTuple):
    type: Value

    @property
    def cpp_name(self) -> str:
        return DEVICE

    def __str__(self) -> str:
        name = str(getattr(self.type, "name", "?")).lower()
        return name if name in ("cpu", "meta", "?") else f"{name}:0"


class Options(NamedTuple):
    """Each is None where it is not set."""

    dtype: Value = None
    layout: Value = None
    device: Value = None
    memory_format: Value = None

    @property
    def cpp_name(self) -> str:
        return OPTIONS


def undefined() -> Tensor:
    return Tensor(Description(UNDEFINED, (0,), (1,), CPU, is_defined=False))


def attempt(work: Any) -> Value:
    """One unknown part must not cost a description its other parts."""
    try:
        return work()
    except UNFIT:
        return UNKNOWN


def fresh(of: Value, shape: Value, device: Value, strides: Value = None, layout: Value = STRIDED) -> Tensor:
    strides = attempt(lambda: dense_strides(shape)) if strides is None else strides
    return Tensor(Description(of, shape, strides, device, layout, 0, Cell(False)))


def differs(a: Value, b: Value) -> bool:
    """Whether two sizes, shapes or enumerators are sure to differ."""
    return equal(a, b) is False


def product(sizes: Sequence[Value]) -> Value:
    return 0 if any(type(size) is int and not size for size in sizes) else math.prod(sizes)


_OF_NUMBER = {
    "bool": BOOL,
    **dict.fromkeys(("float", "double", REAL), DOUBLE),
    **dict.fromkeys(("int32_t", "int64_t", INTEGER), LONG),
}


def wrapped(number: Value) -> Tensor:
    of = {bool: BOOL, int: LONG, float: DOUBLE, complex: dtype("ComplexDouble")}.get(type(number), UNKNOWN)
    if not is_known(number) and number.type:
        of = _OF_NUMBER.get(number.type.name, UNKNOWN)
    return fresh(of, (), CPU).but(is_wrapped=True, number=number)


def order_of(memory_format: Value, dim: int) -> list[int]:
    """Dimensions from the innermost outwards."""
    is_last = name_of(memory_format).startswith("ChannelsLast")
    return [1, *range(dim - 1, 1, -1), 0] if is_last else [*range(dim - 1, -1, -1)]


def dense_strides(shape: Sequence[Value], order: Iterable[int] | None = None) -> tuple[Value, ...]:
    strides, stride = [1] * len(shape), 1
    for dim in range(len(shape) - 1, -1, -1) if order is None else order:
        strides[dim] = stride
        stride = stride * (max(shape[dim], 1) if is_known(shape[dim]) else shape[dim])
    return tuple(strides)


def stride_order(shape: Sequence[Value], *operands: Sequence[Value]) -> list[int]:
    """Dimensions from the innermost outwards, by the first operand's strides that tell two apart.

    A stride of 0 tells nothing, so this is no total order and `sorted` would not do.
    """

    def is_outside(a: int, b: int) -> bool | None:
        for strides in operands:
            if strides[a] and strides[b] and (strides[a] != strides[b] or shape[a] > shape[b]):
                return bool(strides[a] >= strides[b])
        return None

    order = order_of(CONTIGUOUS, len(shape))
    for at in range(1, len(order)):
        for before in range(at - 1, -1, -1):
            if (swaps := is_outside(order[before], order[at])) is False:
                break
            if swaps:
                order[before], order[at], at = order[at], order[before], before
    return order


def is_dense_in(tensor: Tensor, order: Sequence[int]) -> bool:
    shape, strides = tensor.value.shape, tensor.value.strides
    # An unknown size passes itself on to the strides above it, so fresh tensors still compare equal.
    pairs = zip(shape, strides, dense_strides(shape, order), strict=True)
    return all(have is want or size == 1 or have == want for size, have, want in pairs)


def is_contiguous(tensor: Tensor, memory_format: Value = CONTIGUOUS) -> bool:
    if (
        wanted := {"ChannelsLast": 4, "ChannelsLast3d": 5}.get(name_of(memory_format))
    ) and tensor.dim != wanted:
        return False
    is_empty = not wanted and equal(tensor.numel, 0) is True
    return is_empty or is_dense_in(tensor, order_of(memory_format, tensor.dim))


def is_dense(tensor: Tensor) -> bool:
    return is_contiguous(tensor) or is_dense_in(
        tensor, sorted(range(tensor.dim), key=tensor.value.strides.__getitem__)
    )


def suggested_format(tensor: Tensor, exactly: Value = False) -> Enumerator:
    """Channels-last only where the strides clearly say so."""
    last = {4: CHANNELS_LAST, 5: CHANNELS_LAST_3D}.get(tensor.dim)
    if not last or name_of(tensor.value.layout) != STRIDED.name:
        return CONTIGUOUS
    shape, strides, order = tensor.value.shape, tensor.value.strides, order_of(last, tensor.dim)
    if same(strides, dense_strides(shape)) and not all(map(is_known, shape)):
        return CONTIGUOUS
    spanned = 0
    for dim in order:
        # With one element in each sample, the strides fit either format.
        if not (shape[dim] and strides[1]) or strides[dim] < spanned or (dim == 0 and spanned == strides[1]):
            return CONTIGUOUS
        spanned = strides[dim] * shape[dim]
    return CONTIGUOUS if exactly and strides != dense_strides(shape, order) else last


def broadcast(a: Sequence[Value], b: Sequence[Value]) -> tuple[Value, ...] | str:
    """The shape, or what is wrong."""
    sizes = []
    for at, (x, y) in enumerate(zip_longest(a[::-1], b[::-1], fillvalue=1)):
        if not (is_known(x) and is_known(y)):
            known = [size for size in (x, y) if is_known(size) and size != 1]
            sizes.append(known[0] if known else y if is_known(x) else x)
        elif x == y or 1 in (x, y):
            sizes.append(y if x == 1 else x)
        else:
            dim = max(len(a), len(b)) - 1 - at
            return (
                f"The size of tensor a ({x}) must match the size of tensor b ({y}) "
                f"at non-singleton dimension {dim}"
            )
    return tuple(sizes[::-1])


def result_type(tensors: Iterable[Tensor]) -> Enumerator:
    """Within one sort, a tensor with dimensions outranks one without, and that a Python number."""
    ranks: list[list[Enumerator]] = [[], [], []]
    for tensor in tensors:
        known = tensor.value
        if known.is_wrapped:
            ranks[2].append(
                {REALS: FLOAT, COMPLEXES: complex_of(FLOAT)}.get(facts(known.dtype).sort) or known.dtype
            )
        elif known.is_defined:
            ranks[tensor.dim == 0].append(known.dtype)

    def outranking(lower: Enumerator, higher: Enumerator) -> Enumerator:
        if facts(lower).sort <= facts(higher).sort:
            return higher
        return complex_of(higher) if (facts(higher).sort, facts(lower).sort) == (REALS, COMPLEXES) else lower

    return reduce(outranking, [reduce(promoted, rank) for rank in ranks[::-1] if rank])
