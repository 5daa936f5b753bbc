"""C++'s algorithms over a stretch of a list."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

from opwalk.evaluate import operators
from opwalk.evaluate.cpp.containers import are_equal, bounded, changing, span, store
from opwalk.evaluate.operators import holds
from opwalk.evaluate.rules import Primitives, Use, called
from opwalk.evaluate.values import UNKNOWN, Position, Value, is_known

ALGORITHMS = Primitives()


def _rewritten(change: Callable[..., Any]) -> Callable[..., Value]:
    """An algorithm that rewrites a stretch of a list."""
    return changing(
        lambda use, old, start, end, *rest: [
            *old[: start.at],
            *change(use, span(start, end), *rest),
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
        holds(called(use, before, b, a) if before else b < a) for a, b in pairwise(span(start, end))
    )


def _equal_spans(use: Use, start: Position, end: Position, other: Position, *rest: Value) -> Value:
    """The other span's end and a test of two items may each follow."""
    ours, theirs = span(start, end), list(other.items.value[other.at :][: end.at - start.at])
    if rest and type(rest[0]) is Position:
        theirs, rest = span(other, rest[0]), rest[1:]
    if not rest or len(ours) != len(theirs):
        return operators.equal(tuple(ours), tuple(theirs))
    return all(holds(called(use, rest[0], a, b)) for a, b in zip(ours, theirs, strict=True))


def _removing(keeps: Callable[..., Any]) -> Callable[..., Value]:
    """An algorithm that moves what it keeps to the front, and gives where that ends."""

    def algorithm(use: Use, start: Position, end: Position, *rest: Value) -> Value:
        def kept() -> list[Value]:
            items = span(start, end)
            return [item for at, item in enumerate(items) if keeps(use, items, at, *rest)]

        return _written(use, start, kept)

    return algorithm


def _partitioned(use: Use, start: Position, end: Position, test: Value) -> Value:
    def passes(item: Value) -> bool:
        return holds(called(use, test, item))

    _written(use, start, lambda: sorted(span(start, end), key=lambda item: not passes(item)))
    return start._replace(at=start.at + sum(map(passes, span(start, end))))


def _written(use: Use, out: Position, make: Callable[[], list[Value]]) -> Value:
    new = use.machine.apply(lambda _: make(), use)
    old = out.items.value
    store(
        use,
        out.items,
        (*old[: out.at], *new, *old[out.at + len(new) :])
        if is_known(new) and is_known(old) and is_known(out.at)
        else UNKNOWN,
    )
    return out._replace(at=out.at + len(new))


def _first(start: Position, end: Position, test: Callable[[Value], bool]) -> Position:
    places = (start._replace(at=at) for at, item in enumerate(span(start, end), start.at) if test(item))
    return next(places, end)


ALGORITHMS.table(
    "std::",
    {
        "accumulate": lambda use, start, end, first, *how: reduce(
            lambda a, b: called(use, how[0], a, b) if how else a + b, span(start, end), first
        ),
        "all_of": lambda use, start, end, test: all(
            holds(called(use, test, item)) for item in span(start, end)
        ),
        "any_of": lambda use, start, end, test: any(
            holds(called(use, test, item)) for item in span(start, end)
        ),
        "none_of": lambda use, start, end, test: (
            not any(holds(called(use, test, item)) for item in span(start, end))
        ),
        "count": lambda use, start, end, value: sum(are_equal(item, value) for item in span(start, end)),
        "count_if": lambda use, start, end, test: sum(
            holds(called(use, test, item)) for item in span(start, end)
        ),
        "find": lambda use, start, end, value: _first(start, end, lambda item: are_equal(item, value)),
        "find_if": lambda use, start, end, test: _first(
            start, end, lambda item: holds(called(use, test, item))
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
            use, start, lambda: [*span(middle, end), *span(start, middle)]
        )._replace(at=start.at + end.at - middle.at),
        "remove": _removing(lambda use, items, at, value: not are_equal(items[at], value)),
        "remove_if": _removing(lambda use, items, at, test: not holds(called(use, test, items[at]))),
        "unique": _removing(lambda use, items, at: not at or not are_equal(items[at - 1], items[at])),
        "partition stable_partition": _partitioned,
        "adjacent_find": lambda use, start, end: next(
            (
                start._replace(at=at)
                for at in range(start.at, end.at - 1)
                if are_equal(start.items[at], start.items[at + 1])
            ),
            end,
        ),
        "is_sorted": _is_sorted,
        "copy_n": lambda use, start, count, out: _written(
            use, out, lambda: span(start, start._replace(at=start.at + count))
        ),
        "fill_n": lambda use, out, count, value: _written(use, out, lambda: [value] * bounded(count)),
        "reverse_copy": lambda use, start, end, out: _written(use, out, lambda: span(start, end)[::-1]),
        "back_inserter": lambda use, items: Position(items, len(items)),
        "copy": lambda use, start, end, out: _written(use, out, lambda: span(start, end)),
        "transform": lambda use, start, end, out, how: _written(
            use, out, lambda: [called(use, how, item) for item in span(start, end)]
        ),
        "for_each": lambda use, start, end, how: (
            [called(use, how, item) for item in span(start, end)] and None
        ),
    },
)
