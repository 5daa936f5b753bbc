"""The C++ standard library, as far as conditions need it."""

import math
import re
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

from opwalk.evaluate import operators
from opwalk.evaluate.cpp.conversions import as_set, copied, is_set
from opwalk.evaluate.cpp.types import INTEGER, INTEGERS, REAL, SIZES, VECTORS
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import (
    UNKNOWN,
    Bound,
    Braces,
    Cell,
    Char,
    CppType,
    Instance,
    Items,
    Maybe,
    Pointer,
    Position,
    Unknown,
    Value,
    is_known,
    same,
    shown,
)

STANDARD, TRAITS = Primitives(), Primitives()
_LARGEST_LIST = 4096


class _Reversed(Items):
    """What a reverse iterator walks."""

    __slots__ = ("forward",)

    def __init__(self, forward: Items) -> None:
        super().__init__(forward.value[::-1], forward.type)
        self.forward = forward


def called(use: Use, function: Value, *arguments: Value) -> Value:
    return use.machine.cpp.call_value(function, [*map(Cell, arguments)], use.frame)


def holds(value: Value) -> bool:
    """Raises when that is unknown."""
    truth = operators.truth_of(value)
    return bool(value if type(value) is Unknown else UNKNOWN) if truth is None else truth


def _span(start: Position, end: Position) -> list[Value]:
    return list(start.items.value[start.at : end.at])


def _store(use: Use, items: Items, new: Value) -> None:
    use.machine.set(items, new)
    if type(items) is _Reversed:
        use.machine.set(items.forward, new[::-1] if is_known(new) else new)


def _changing(change: Callable[..., Any]) -> Callable[..., Value]:
    """A method that gives a list new items. If it cannot tell which, they are unknown."""

    def method(use: Use, *arguments: Value) -> None:
        items = use.this if type(use.this) is Items else arguments[0].items
        new = use.machine.apply(lambda _: tuple(change(use, list(items.value), *arguments)), use)
        _store(use, items, new)

    return method


def _item(use: Use, *parts: Value) -> Value:
    held = use.this.type and use.this.type.arguments[0]
    if type(held) is CppType and len(parts) != 1:
        return use.machine.cpp.construct(held, [*map(Cell, parts)], use.frame)
    return use.machine.cpp.converted(parts[0], held if type(held) is CppType else None, use.frame)


def _inserted(use: Use, old: list[Value], at: Position, *rest: Value) -> list[Value]:
    if type(rest[0]) is Position:
        new = _span(*rest)
    else:
        new = (
            list(rest[0])
            if type(rest[0]) is Braces
            else [rest[-1]] * (_count(rest[0]) if len(rest) > 1 else 1)
        )
    return [*old[: at.at], *new, *old[at.at :]]


def _count(count: Value) -> int:
    return int(count) if count < _LARGEST_LIST else int(UNKNOWN)


def _rewritten(change: Callable[..., Any]) -> Callable[..., Value]:
    """An algorithm that rewrites a stretch of a list."""
    return _changing(
        lambda use, old, start, end, *rest: [
            *old[: start.at],
            *change(use, _span(start, end), *rest),
            *old[end.at :],
        ]
    )


def _sorted(use: Use, items: list[Value], *before: Value) -> list[Value]:
    result: list[Value] = []
    for item in items:
        earlier = (
            at
            for at, other in enumerate(result)
            if holds(called(use, before[0], item, other) if before else item < other)
        )
        result.insert(next(earlier, len(result)), item)
    return result


def _is_sorted(use: Use, start: Position, end: Position, before: Value = None) -> bool:
    return not any(
        holds(called(use, before, b, a) if before else b < a) for a, b in pairwise(_span(start, end))
    )


def _equal_spans(use: Use, start: Position, end: Position, other: Position, *rest: Value) -> Value:
    """The other span's end and a test of two items may each follow."""
    ours, theirs = _span(start, end), list(other.items.value[other.at :][: end.at - start.at])
    if rest and type(rest[0]) is Position:
        theirs, rest = _span(other, rest[0]), rest[1:]
    if not rest or len(ours) != len(theirs):
        return operators.equal(tuple(ours), tuple(theirs))
    return all(holds(called(use, rest[0], a, b)) for a, b in zip(ours, theirs, strict=True))


def _removing(keeps: Callable[..., Any]) -> Callable[..., Value]:
    """An algorithm that moves what it keeps to the front, and gives where that ends."""

    def algorithm(use: Use, start: Position, end: Position, *rest: Value) -> Value:
        def kept() -> list[Value]:
            items = _span(start, end)
            return [item for at, item in enumerate(items) if keeps(use, items, at, *rest)]

        return _written(use, start, kept)

    return algorithm


def _partitioned(use: Use, start: Position, end: Position, test: Value) -> Value:
    def passes(item: Value) -> bool:
        return holds(called(use, test, item))

    _written(use, start, lambda: sorted(_span(start, end), key=lambda item: not passes(item)))
    return start._replace(at=start.at + sum(map(passes, _span(start, end))))


def _are_equal(a: Value, b: Value) -> bool:
    return holds(operators.equal(a, b))


def _written(use: Use, out: Position, make: Callable[[], list[Value]]) -> Value:
    new = use.machine.apply(lambda _: make(), use)
    old = out.items.value
    _store(
        use,
        out.items,
        (*old[: out.at], *new, *old[out.at + len(new) :])
        if is_known(new) and is_known(old) and is_known(out.at)
        else UNKNOWN,
    )
    return out._replace(at=out.at + len(new))


STANDARD.table(
    "list::",
    {
        "size": lambda use: len(use.this),
        "empty": lambda use: not len(use.this),
        "at": lambda use, at: use.this[at if at >= 0 else len(use.this)],
        "front": lambda use: use.this[0],
        "back": lambda use: use.this[-1],
        "begin cbegin data": lambda use: Position(use.this, 0),
        "end cend": lambda use: Position(
            use.this, len(use.this.value) if is_known(use.this.value) else UNKNOWN
        ),
        "rbegin crbegin": lambda use: Position(_Reversed(use.this), 0),
        "rend crend": lambda use: Position(_Reversed(use.this), len(use.this)),
        "reserve shrink_to_fit capacity": lambda use, *_: UNKNOWN,
        "clear": lambda use: use.machine.set(use.this, ()),
        "push_back emplace_back": _changing(lambda use, old, *parts: [*old, _item(use, *parts)]),
        "push_front emplace_front": _changing(lambda use, old, *parts: [_item(use, *parts), *old]),
        "pop_front": _changing(lambda use, old: old[1:]),
        "pop_back": _changing(lambda use, old: old[:-1]),
        "append": _changing(lambda use, old, *rest: _inserted(use, old, Position(use.this, len(old)), *rest)),
        "assign": _changing(lambda use, old, *rest: _inserted(use, [], Position(use.this, 0), *rest)),
        "erase": _changing(
            lambda use, old, start, *end: [*old[: start.at], *old[end[0].at if end else start.at + 1 :]]
        ),
        "resize resize_for_overwrite": _changing(
            lambda use, old, size, *fill: [
                *old,
                *(_item(use, *fill) for _ in range(_count(size) - len(old))),
            ][:size]
        ),
        "fill": _changing(lambda use, old, value: [value] * len(old)),
    },
)


def _with_bits(change: Callable[[Value], Value]) -> Callable[..., Value]:
    """A bitset's method: for one position, or else for all."""

    def bits(use: Use, old: list[Value], at: Value = None, *given: Value) -> list[Value]:
        for each in range(len(old)) if at is None else [at]:
            old[each] = given[0] if given else change(old[each])
        return old

    return lambda use, *arguments: _changing(bits)(use, *arguments) or use.this


STANDARD.table(
    "list::",
    {
        "set": _with_bits(lambda bit: True),
        "reset": _with_bits(lambda bit: False),
        "flip": _with_bits(operators.negated),
        "test": lambda use, at: use.this[at],
        "count contains": lambda use, *item: (
            int(_position_of(use, *item).at < len(use.this)) if item else sum(use.this)
        ),
        "any": lambda use: any(use.this),
        "all": lambda use: all(use.this),
        "none": lambda use: not any(use.this),
    },
)


def _position_of(use: Use, wanted: Value) -> Position:
    places = (at for at, item in enumerate(use.this) if _are_equal(item, wanted))
    return Position(use.this, next(places, len(use.this)))


def _insert(use: Use, *given: Value) -> Value:
    if not is_set(use.this.type):
        return _changing(_inserted)(use, *given)
    before = use.this.value
    _changing(lambda _, old: as_set((*old, *(_span(*given) if len(given) > 1 else given))))(use)
    return UNKNOWN, len(use.this) > len(before)


STANDARD.table("list::", {"find": _position_of, "insert": _insert})
STANDARD["position::base"] = lambda use: Position(use.this.items.forward, len(use.this.items) - use.this.at)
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
        "accumulate": lambda use, start, end, first, *how: reduce(
            lambda a, b: called(use, how[0], a, b) if how else a + b, _span(start, end), first
        ),
        "all_of": lambda use, start, end, test: all(
            holds(called(use, test, item)) for item in _span(start, end)
        ),
        "any_of": lambda use, start, end, test: any(
            holds(called(use, test, item)) for item in _span(start, end)
        ),
        "none_of": lambda use, start, end, test: (
            not any(holds(called(use, test, item)) for item in _span(start, end))
        ),
        "count": lambda use, start, end, value: sum(
            holds(operators.equal(item, value)) for item in _span(start, end)
        ),
        "count_if": lambda use, start, end, test: sum(
            holds(called(use, test, item)) for item in _span(start, end)
        ),
        "find": lambda use, start, end, value: next(
            (
                start._replace(at=at)
                for at, item in enumerate(_span(start, end), start.at)
                if holds(operators.equal(item, value))
            ),
            end,
        ),
        "find_if": lambda use, start, end, test: next(
            (
                start._replace(at=at)
                for at, item in enumerate(_span(start, end), start.at)
                if holds(called(use, test, item))
            ),
            end,
        ),
        "max_element": lambda use, start, end: start._replace(
            at=max(range(start.at, end.at), key=start.items.__getitem__)
        ),
        "min_element": lambda use, start, end: start._replace(
            at=min(range(start.at, end.at), key=start.items.__getitem__)
        ),
        "equal": _equal_spans,
        "fill": _rewritten(lambda use, items, value: [value] * len(items)),
        "iota": _rewritten(lambda use, items, first: range(first, first + len(items))),
        "reverse": _rewritten(lambda use, items: items[::-1]),
        "sort stable_sort": _rewritten(_sorted),
        "rotate": lambda use, start, middle, end: _written(
            use, start, lambda: [*_span(middle, end), *_span(start, middle)]
        )._replace(at=start.at + end.at - middle.at),
        "remove": _removing(lambda use, items, at, value: not _are_equal(items[at], value)),
        "remove_if": _removing(lambda use, items, at, test: not holds(called(use, test, items[at]))),
        "unique": _removing(lambda use, items, at: not at or not _are_equal(items[at - 1], items[at])),
        "partition stable_partition": _partitioned,
        "adjacent_find": lambda use, start, end: next(
            (
                start._replace(at=at)
                for at in range(start.at, end.at - 1)
                if _are_equal(start.items[at], start.items[at + 1])
            ),
            end,
        ),
        "div ldiv lldiv": lambda use, a, b: Instance(
            CppType("div_t"), quot=int(a / b), rem=a - int(a / b) * b
        ),
        "gcd": lambda use, a, b: math.gcd(a, b),
        "is_sorted": _is_sorted,
        "prev": lambda use, start, by=1: start._replace(at=start.at - by),
        "tuple_cat": lambda use, *tuples: tuple(part for each in tuples for part in each),
        "copy_n": lambda use, start, count, out: _written(
            use, out, lambda: _span(start, start._replace(at=start.at + count))
        ),
        "fill_n": lambda use, out, count, value: _written(use, out, lambda: [value] * _count(count)),
        "reverse_copy": lambda use, start, end, out: _written(use, out, lambda: _span(start, end)[::-1]),
        "back_inserter": lambda use, items: Position(items, len(items)),
        "copy": lambda use, start, end, out: _written(use, out, lambda: _span(start, end)),
        "transform": lambda use, start, end, out, how: _written(
            use, out, lambda: [called(use, how, item) for item in _span(start, end)]
        ),
        "for_each": lambda use, start, end, how: (
            [called(use, how, item) for item in _span(start, end)] and None
        ),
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


def _digits(name: str) -> int:
    return 8 * INTEGERS[name] - (name[0] != "u") if name in INTEGERS else {"float": 24, "double": 53}[name]


def _is_same(use: Use, a: CppType, b: CppType) -> Value:
    """Lookup's own number types are no one type."""
    return (
        UNKNOWN
        if {a.name, b.name} & {INTEGER, REAL} or not all(map(is_known, (*a.arguments, *b.arguments)))
        else same(a, b)
    )


TRAITS.table(
    "",
    {
        "is_same": _is_same,
        "integral_constant": lambda use, of, value: CppType("integral_constant", (of, value)),
        "integral_constant::value": lambda use: use.this.arguments[1],
        "is_void": lambda use, given: given.name == "void",
        "numeric_limits": lambda use, given: CppType("numeric_limits", (given,)),
        "numeric_limits::digits": lambda use: _digits(use.this.arguments[0].name),
        "numeric_limits::is_integer": lambda use: use.this.arguments[0].name in (*INTEGERS, INTEGER, "bool"),
        "is_integral": lambda use, given: given.name in (*INTEGERS, INTEGER, "bool", "char"),
        "is_floating_point": lambda use, given: given.name in ("float", "double", REAL),
        "is_signed": lambda use, given: given.name.startswith(("int", "float", "double")),
        "is_unsigned": lambda use, given: given.name.startswith(("uint", "bool")),
        "conditional conditional_t": lambda use, test, a, b: a if holds(test) else b,
        "enable_if enable_if_t": lambda use, test, given=None: (
            given or CppType("void" if holds(test) else "disabled")
        ),
        "decay decay_t remove_const remove_const_t remove_cv_t remove_reference_t": lambda use, given: given,
    },
)


def _checked(sign: str) -> Callable[..., Value]:
    """Stores its result, and says whether that overflowed."""

    def builtin(use: Use, a: Value, b: Value, out: Pointer) -> Value:
        use.machine.set(out.cell, result := operators.binary(sign, a, b))
        return not -(2**63) <= result < 2**63

    return builtin


STANDARD.table("__builtin_", {"mul_overflow": _checked("*"), "add_overflow": _checked("+")})
