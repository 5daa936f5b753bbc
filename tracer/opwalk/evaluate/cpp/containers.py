"""The methods of C++'s lists, which stand for its vectors, arrays, sets and bitsets too."""

from collections.abc import Callable
from typing import Any

from opwalk.evaluate import operators
from opwalk.evaluate.cpp.conversions import as_set, is_set
from opwalk.evaluate.operators import holds
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Braces, Cell, CppType, Items, Position, Value, is_known

CONTAINERS = Primitives()
_LARGEST_LIST = 4096


class _Reversed(Items):
    """What a reverse iterator walks."""

    __slots__ = ("forward",)

    def __init__(self, forward: Items) -> None:
        super().__init__(forward.value[::-1], forward.type)
        self.forward = forward


def span(start: Position, end: Position) -> list[Value]:
    return list(start.items.value[start.at : end.at])


def store(use: Use, items: Items, new: Value) -> None:
    use.machine.set(items, new)
    if type(items) is _Reversed:
        use.machine.set(items.forward, new[::-1] if is_known(new) else new)


def changing(change: Callable[..., Any]) -> Callable[..., Value]:
    """A method that gives a list new items. If it cannot tell which, they are unknown."""

    def method(use: Use, *arguments: Value) -> None:
        items = use.this if type(use.this) is Items else arguments[0].items
        new = use.machine.apply(lambda _: tuple(change(use, list(items.value), *arguments)), use)
        store(use, items, new)

    return method


def bounded(count: Value) -> int:
    return int(count) if count < _LARGEST_LIST else int(UNKNOWN)


def are_equal(a: Value, b: Value) -> bool:
    return holds(operators.equal(a, b))


def _item(use: Use, *parts: Value) -> Value:
    held = use.this.type and use.this.type.arguments[0]
    if type(held) is CppType and len(parts) != 1:
        return use.machine.cpp.construct(held, [*map(Cell, parts)], use.frame)
    return use.machine.cpp.converted(parts[0], held if type(held) is CppType else None, use.frame)


def _inserted(use: Use, old: list[Value], at: Position, *rest: Value) -> list[Value]:
    if type(rest[0]) is Position:
        new = span(*rest)
    elif type(rest[0]) is Braces:
        new = list(rest[0])
    else:
        new = [rest[-1]] * (bounded(rest[0]) if len(rest) > 1 else 1)
    return [*old[: at.at], *new, *old[at.at :]]


def _with_bits(change: Callable[[Value], Value]) -> Callable[..., Value]:
    """A bitset's method: for one position, or else for all."""

    def bits(use: Use, old: list[Value], at: Value = None, *given: Value) -> list[Value]:
        for each in range(len(old)) if at is None else [at]:
            old[each] = given[0] if given else change(old[each])
        return old

    return lambda use, *arguments: changing(bits)(use, *arguments) or use.this


def _position_of(use: Use, wanted: Value) -> Position:
    places = (at for at, item in enumerate(use.this) if are_equal(item, wanted))
    return Position(use.this, next(places, len(use.this)))


def _insert(use: Use, *given: Value) -> Value:
    if not is_set(use.this.type):
        return changing(_inserted)(use, *given)
    before = use.this.value
    changing(lambda _, old: as_set((*old, *(span(*given) if len(given) > 1 else given))))(use)
    return UNKNOWN, len(use.this) > len(before)


CONTAINERS.table(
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
        "push_back emplace_back": changing(lambda use, old, *parts: [*old, _item(use, *parts)]),
        "push_front emplace_front": changing(lambda use, old, *parts: [_item(use, *parts), *old]),
        "pop_front": changing(lambda use, old: old[1:]),
        "pop_back": changing(lambda use, old: old[:-1]),
        "append": changing(lambda use, old, *rest: _inserted(use, old, Position(use.this, len(old)), *rest)),
        "assign": changing(lambda use, old, *rest: _inserted(use, [], Position(use.this, 0), *rest)),
        "erase": changing(
            lambda use, old, start, *end: [*old[: start.at], *old[end[0].at if end else start.at + 1 :]]
        ),
        "resize resize_for_overwrite": changing(
            lambda use, old, size, *fill: [
                *old,
                *(_item(use, *fill) for _ in range(bounded(size) - len(old))),
            ][:size]
        ),
        "fill": changing(lambda use, old, value: [value] * len(old)),
    },
)


CONTAINERS.table(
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


CONTAINERS.table("list::", {"find": _position_of, "insert": _insert})
CONTAINERS["position::base"] = lambda use: Position(use.this.items.forward, len(use.this.items) - use.this.at)
