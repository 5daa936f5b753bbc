"""What operators and methods do to the values of a setup.py."""

import ast
import operator
import posixpath
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

from opwalk.base import limits
from opwalk.base.logic import (
    ALWAYS,
    EQUALS,
    NEVER,
    Condition,
    all_of,
    any_of,
    constant,
    switch,
)
from opwalk.read.builds.facts import unknown
from opwalk.read.builds.setup_values import (
    Choice,
    Entry,
    Imported,
    Items,
    Made,
    as_text,
    entries_of,
    is_known,
    shown,
    sure,
)

MOST_ALTERNATIVES = 16
_Ordering = ast.Lt | ast.LtE | ast.Gt | ast.GtE


def looped(entry: Entry) -> object:
    """A loop's body would test a pattern as if it were one file, and put back what was taken out."""
    is_plain = not entry.is_removed and not (isinstance(entry.value, str) and "*" in entry.value)
    return entry.value if is_plain else unknown(as_text(entry.value))


def _tuple(*values: object) -> Items:
    return Items(Entry(at, value, ALWAYS) for at, value in enumerate(values))


def row(entries: tuple[Entry, ...]) -> Entry:
    return Entry(None, _tuple(*map(looped, entries)), all_of(e.condition for e in entries))


def boolean(holds: Condition) -> Choice:
    return [(True, holds), (False, ~holds)]


def combined(work: Callable[..., object], given: list[Choice]) -> Choice | None:
    if prod(map(len, given)) > MOST_ALTERNATIVES:
        return None
    return [
        (work(*(value for value, _ in chosen)), when)
        for chosen in product(*given)
        if (when := all_of(condition for _, condition in chosen)) is not NEVER
    ]


def added(left: Choice, sign: ast.operator, right: Choice) -> Choice | None:
    if any(isinstance(value, Items) for value, _ in (*left, *right)):
        items = Items()
        items.extend((*entries_of(left), *entries_of(right)), ALWAYS)
        return sure(items)
    if not any(isinstance(value, str) for value, _ in left):
        return None
    join: Any = operator.add if isinstance(sign, ast.Add) else posixpath.join
    return combined(
        lambda first, second: join(as_text(first), as_text(second))[: limits.NAME_CHARS], [left, right]
    )


def attribute(owner: object, name: str) -> Choice:
    if isinstance(owner, Imported):
        return sure(Imported(f"{owner.name}.{name}"))
    if isinstance(owner, Made):
        return owner.arguments.setdefault(name, sure(Items()))
    if name == "parent" and isinstance(owner, str) and is_known(owner):
        return sure(posixpath.dirname(owner))
    return sure(unknown(f"{shown(owner)}.{name}"))


def compared(left: object, sign: ast.cmpop, right: object) -> Condition:
    if isinstance(sign, ast.NotEq | ast.IsNot):
        return ~compared(left, ast.Eq(), right)
    if isinstance(sign, ast.NotIn):
        return ~compared(left, ast.In(), right)
    if isinstance(sign, ast.In):
        if isinstance(right, Items):
            return any_of(e.condition & compared(left, ast.Eq(), e.value) for e in entries_of(sure(right)))
        if is_known(left) and is_known(right):
            return constant(as_text(left) in as_text(right))
        return switch(f"{shown(left)} in {shown(right)}")
    if isinstance(sign, _Ordering):
        # Kept as one switch, so that `a < b` and `a >= b` never hold together.
        is_strict = isinstance(sign, ast.Lt | ast.GtE)
        below = switch(f"{shown(left)} {'<' if is_strict else '<='} {shown(right)}")
        return below if isinstance(sign, ast.Lt | ast.LtE) else ~below
    if is_known(left) and is_known(right):
        return constant(left == right)
    left, right = (right, left) if is_known(left) else (left, right)
    return switch(f"{shown(left)}{EQUALS if is_known(right) else ' equals '}{shown(right)}")


def on_texts(work: Callable[..., object] | None, name: str, given: list[Choice]) -> Choice | None:
    def result(*values: object) -> object:
        with suppress(TypeError, LookupError, ValueError, AttributeError):
            if work:
                return work(*map(as_text, values))
        return unknown(f"{name}({', '.join(map(shown, values))})")

    return combined(result, given)


def container_method(owners: Choice, running: Condition, method: str, arguments: list[Choice]) -> Choice:
    """Calls a method of a list, a set or a dictionary, in a statement that runs if `running` holds."""
    found: Choice = []
    for items, condition in owners:
        assert isinstance(items, Items)
        when = running & condition
        match method, arguments:
            case ("append" | "add" | "insert", [*_, value]):
                items.add(value, when)
            case ("extend", [values]):
                items.extend(entries_of(values), when)
            case ("remove" | "discard", [value]):
                items.extend((Entry(None, each, holds, True) for each, holds in value), when)
            case ("items", []):
                pairs = (Entry(None, _tuple(e.key, e.value), e.condition) for e in items.entries)
                found.append((Items(pairs), condition))
            case ("copy" | "values", []):
                found.append(
                    (Items(items.entries, is_mapping=items.is_mapping and method == "copy"), condition)
                )
            case ("pop" | "clear" | "update", _):
                items.add(sure(unknown(method)), when)
    return found
