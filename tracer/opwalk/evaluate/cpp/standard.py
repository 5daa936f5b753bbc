"""The C++ standard library, as far as conditions need it."""

import math
import re
from collections.abc import Callable

from opwalk.evaluate import operators
from opwalk.evaluate.cpp.algorithms import ALGORITHMS
from opwalk.evaluate.cpp.containers import CONTAINERS
from opwalk.evaluate.cpp.conversions import copied
from opwalk.evaluate.cpp.types import INTEGERS, SIZES, VECTORS
from opwalk.evaluate.rules import Primitives, Use, called
from opwalk.evaluate.values import (
    UNKNOWN,
    Bound,
    Cell,
    Char,
    CppType,
    Instance,
    Maybe,
    Pointer,
    Position,
    Value,
    shown,
)

STANDARD = Primitives(CONTAINERS | ALGORITHMS)


STANDARD.table(
    "optional::",
    {
        "has_value": lambda use: use.this.value is not None,
        "value": lambda use: UNKNOWN if use.this.value is None else use.this.value,
        "value_or": lambda use, other: other if use.this.value is None else use.this.value,
    },
)
STANDARD.table(
    "string::",
    {
        "size length": lambda use: len(use.this),
        "empty": lambda use: not use.this,
        "c_str data str": lambda use: use.this,
        "at": lambda use, at: Char(ord(use.this[at])),
        "back": lambda use: Char(ord(use.this[-1])),
        "reserve": lambda use, _: None,
        "find": lambda use, part, start=0: (
            use.this.find(chr(part) if type(part) is Char else part, start) % 2**64
        ),
        "substr": lambda use, start, count=2**32: use.this[start : start + count],
        "compare": lambda use, other: (use.this > other) - (use.this < other),
    },
)
STANDARD.table(
    "std::",
    {
        "move forward as_const ref cref": lambda use, value: value,
        "get": lambda use, whole: part.cell.value if hasattr(part := whole[use.types[0]], "cell") else part,
        "make_tuple make_pair forward_as_tuple": lambda use, *parts: tuple(map(copied, parts)),
        "apply": lambda use, function, parts: called(use, function, *parts if type(parts) is tuple else ()),
        "make_optional": lambda use, value: Maybe(value),
        "make_shared make_unique": lambda use, *parts: use.machine.cpp.construct(
            use.types[0], [*map(Cell, parts)], use.frame
        ),
        "fpclassify": lambda use, value: {0.0: 2, math.inf: 1}.get(abs(value), 4 if value == value else 0),
        "to_string": lambda use, value: shown(value),
        "begin": lambda use, items: Position(items, 0),
        "end": lambda use, items: Position(items, len(items)),
        "distance": lambda use, start, end: end.at - start.at,
        "next": lambda use, start, by=1: start._replace(at=start.at + by),
        "max": lambda use, *values: max(values if len(values) > 1 else values[0]),
        "min": lambda use, *values: min(values if len(values) > 1 else values[0]),
        "clamp": lambda use, value, low, high: max(low, min(value, high)),
        "abs fabs llabs": lambda use, value: abs(value),
        "floor floorf": lambda use, value: float(math.floor(value)),
        "ceil ceilf": lambda use, value: float(math.ceil(value)),
        "pow": lambda use, base, power: float(base) ** float(power),
        **{
            name: lambda use, value, name=name: getattr(math, name)(value)
            for name in ("sqrt", "log", "log2", "exp", "isnan", "isinf", "isfinite")
        },
        **{
            name: lambda use, letter, name=name: getattr(chr(letter), name)()
            for name in ("isalpha", "isupper", "islower", "isdigit", "isspace")
        },
        "multiplies": lambda use: Bound(lambda _, a, b: a * b),
        "plus": lambda use: Bound(lambda _, a, b: a + b),
        "greater": lambda use: Bound(lambda _, a, b: a > b),
        "div ldiv lldiv": lambda use, a, b: Instance(
            CppType("div_t"), quot=int(a / b), rem=a - int(a / b) * b
        ),
        "gcd": lambda use, a, b: math.gcd(a, b),
        "prev": lambda use, start, by=1: start._replace(at=start.at - by),
        "tuple_cat": lambda use, *tuples: tuple(part for each in tuples for part in each),
        "getenv": lambda use, name: use.machine.assumptions.get(name),
    },
)
STANDARD.table(
    "",
    {
        "dim3": lambda use, x=1, y=1, z=1: Instance(CppType("dim3"), x=x, y=y, z=z),
        "dim3::dim3": lambda use, *sizes: STANDARD["dim3"](use, *sizes),
    },
)


@STANDARD.add("fmt:: std::", "format")
def _format(use: Use, form: str, *given: Value) -> str:
    """A part that is unknown reads "?", so that the rest still tells."""
    texts = [str(each).lower() if type(each) is bool else use.machine.streamed(each) for each in given]
    return re.sub(r"\{(\d*):[^{}]*\}", r"{\1}", form).format(*texts)


@STANDARD.add("", "sizeof")
def _sizeof(use: Use) -> Value:
    measured = use.types[0]
    if measured.name in VECTORS:
        return VECTORS[measured.name]
    if measured.name == "list" and measured.arguments[2:] == ("array",):
        return _sizeof(use._replace(types=measured.arguments)) * measured.arguments[1]
    if "::" in measured.name and measured.arguments and not measured.name.endswith("::complex"):
        (only,) = use.machine.cpp.construct(measured, (), use.frame).fields.values()  # so there is no padding
        return _sizeof(use._replace(types=(only.type,)))
    if measured.name.endswith("::complex"):
        return 2 * _sizeof(use._replace(types=measured.arguments))
    return (
        8 if measured.name == "pointer" else SIZES.get(measured.name) or use.machine.type_sizes[measured.name]
    )


STANDARD["alignof"] = lambda use: (SIZES | VECTORS)[use.types[0].name]


@STANDARD.add("std::numeric_limits::", "max")
def _largest(use: Use) -> Value:
    name = use.types[0].name
    return (
        (1 << 8 * INTEGERS[name] - (name[0] != "u")) - 1
        if name in INTEGERS
        else {"float": 3.4028234663852886e38, "double": 1.7976931348623157e308}[name]
    )


STANDARD.table(
    "std::numeric_limits::",
    {
        "lowest": lambda use: (
            0 if use.types[0].name[0] == "u" else -_largest(use) - (use.types[0].name in INTEGERS)
        ),
        "min": lambda use: INTEGERS[use.types[0].name] and STANDARD["std::numeric_limits::lowest"](use),
        "quiet_NaN": lambda use: math.nan,
        "infinity": lambda use: 0 if use.types[0].name in INTEGERS else math.inf,
        "epsilon": lambda use: {"float": 2.0**-23, "double": 2.0**-52}[use.types[0].name],
    },
)


def _checked(sign: str) -> Callable[..., Value]:
    """Stores its result, and says whether that overflowed."""

    def builtin(use: Use, a: Value, b: Value, out: Pointer) -> Value:
        use.machine.set(out.cell, result := operators.binary(sign, a, b))
        return not -(2**63) <= result < 2**63

    return builtin


STANDARD.table("__builtin_", {"mul_overflow": _checked("*"), "add_overflow": _checked("+")})
