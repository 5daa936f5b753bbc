"""Operators on plain values, where the two languages agree."""

import operator
from collections.abc import Callable
from typing import Any

from opwalk.evaluate.values import (
    UNKNOWN,
    Address,
    Described,
    Enumerator,
    Items,
    Maybe,
    Pairs,
    Pointer,
    Position,
    Unknown,
    Value,
    is_known,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    ">>": operator.rshift,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    # Bounded, since a huge number would take for ever.
    "**": lambda a, b: a**b if abs(b) < 1024 else UNKNOWN,
    "<<": lambda a, b: a << b if b < 128 else UNKNOWN,
}
COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"})
_LARGEST = 1 << 256


def truth_of(value: Value) -> bool | None:
    if isinstance(value, Maybe):
        return value.value is not None
    if isinstance(value, Enumerator):
        return truth_of(value.number)
    if isinstance(value, Items | Pairs):
        return truth_of(value.value)
    return None if isinstance(value, Unknown | Described) else bool(value)


def negated(value: Value) -> Value:
    return (value if type(value) is Unknown else UNKNOWN) if (truth := truth_of(value)) is None else not truth


def equal(a: Value, b: Value) -> Value:
    a, b = (side.value if isinstance(side, Maybe | Items) else side for side in (a, b))
    if type(a) is Unknown or type(b) is Unknown:
        return a if type(a) is Unknown else b
    if a is None or b is None:
        return a is b
    if isinstance(a, Enumerator) and isinstance(b, Enumerator) and a.enum == b.enum:
        return a.name == b.name or (is_known(a.number) and is_known(b.number) and a.number == b.number)
    if isinstance(a, Enumerator) or isinstance(b, Enumerator):
        return equal(*(side.number if isinstance(side, Enumerator) else side for side in (a, b)))
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return a.cell is b.cell
    if isinstance(a, Position) and isinstance(b, Position):
        return equal(a.at, b.at)
    if isinstance(a, Address) and isinstance(b, Address):
        is_placed = all(side.memory is not None and is_known(side.memory) for side in (a, b))
        return (a.memory is b.memory and equal(a.offset, b.offset)) if is_placed else UNKNOWN
    if isinstance(a, tuple) and isinstance(b, tuple):
        results = [len(a) == len(b), *map(equal, a, b)]
        return (
            False
            if any(result is False for result in results)
            else next((r for r in results if r is not True), True)
        )
    is_plain = all(isinstance(side, int | float | complex | str | tuple) for side in (a, b))
    return a == b if is_plain else a is b or UNKNOWN


def binary(sign: str, a: Value, b: Value) -> Value:
    if sign in ("==", "!="):
        return equal(a, b) if sign == "==" else negated(equal(a, b))
    a, b = (side.value if isinstance(side, Maybe) else side for side in (a, b))
    a, b = (side.number if isinstance(side, Enumerator) else side for side in (a, b))
    for side, other in ((a, b), (b, a)):
        if type(side) is Unknown:
            is_zero = sign in ("*", "&") and type(other) in (int, bool) and not other
            return other if is_zero else Unknown(side.why)
    if sign in _ARITHMETIC and all(isinstance(side, int | float | complex | str) for side in (a, b)):
        is_repeat = sign == "*" and (isinstance(a, str) or isinstance(b, str))
        try:
            result = UNKNOWN if is_repeat else _ARITHMETIC[sign](a, b)
        except (ArithmeticError, TypeError, ValueError):
            return UNKNOWN
        return UNKNOWN if isinstance(result, int) and abs(result) > _LARGEST else result
    return UNKNOWN


def holds(value: Value) -> bool:
    """Raises when that is unknown."""
    truth = truth_of(value)
    return bool(value if type(value) is Unknown else UNKNOWN) if truth is None else truth
