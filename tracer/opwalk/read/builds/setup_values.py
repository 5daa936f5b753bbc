"""The values of a setup.py, and the library functions that it works out paths with.

A path is a string that starts with "/" at the tree's top, and a glob's result is its pattern.
"""

import ast
import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from opwalk.base import limits
from opwalk.base.logic import ALWAYS, NEVER, Condition, any_of, constant, switch
from opwalk.read.builds.facts import UNKNOWN, unknown

# What a value may be, each with when it is.
Choice = list[tuple[object, Condition]]


class Entry(NamedTuple):
    key: object  # a dictionary's, or a place in a literal
    value: object
    condition: Condition
    is_removed: bool = False


class Items:
    """A list, tuple, set or dictionary."""

    def __init__(self, entries: Iterable[Entry] = (), *, is_mapping: bool = False) -> None:
        self.entries = list(entries)
        self.is_mapping = is_mapping

    def add(self, choice: Choice, when: Condition, key: object = None) -> None:
        self.extend([Entry(key, value, condition) for value, condition in choice], when)

    def extend(self, entries: Iterable[Entry], when: Condition) -> None:
        self.entries += [
            e._replace(condition=both) for e in entries if (both := e.condition & when) is not NEVER
        ]
        if len(self.entries) > limits.BUILD_STEPS:
            raise TimeoutError

    def put(self, key: object, choice: Choice, when: Condition) -> None:
        self.entries = [
            e._replace(condition=e.condition & ~when) if e.key == key else e for e in self.entries
        ]
        self.add(choice, when, key)

    def at(self, key: object) -> Choice:
        return [(entry.value, entry.condition) for entry in self.entries if entry.key == key]


class Imported(NamedTuple):
    name: str  # dotted


class Made:
    """An `Extension`, with its arguments by name."""

    def __init__(self, arguments: dict[str, Choice], condition: Condition) -> None:
        self.arguments = arguments
        self.condition = condition


def sure(value: object) -> Choice:
    return [(value, ALWAYS)]


def either(test: Condition, yes: Choice, no: Choice) -> Choice:
    merged: dict[object, Condition] = {}
    for choice, when in ((yes, test), (no, ~test)):
        for value, condition in choice:
            if (both := condition & when) is not NEVER:
                merged[value] = merged.get(value, NEVER) | both
    return list(merged.items())


def is_known(value: object) -> bool:
    return UNKNOWN not in value if isinstance(value, str) else not isinstance(value, Imported)


def shown(value: object) -> str:
    """As it appears in the name of a switch."""
    if isinstance(value, Imported):
        return value.name
    if isinstance(value, Items):
        return f"[{', '.join(shown(e.value) for e in value.entries[:4] if not isinstance(e.value, Items))}]"
    if isinstance(value, Made | ast.AST):
        return "…"
    return repr(value) if is_known(value) else str(value).replace(UNKNOWN, "")[:200]


def as_text(value: object) -> str:
    return str(value) if isinstance(value, str | int | None) else unknown(shown(value))


def truth(choice: Choice) -> Condition:
    def holds(value: object) -> Condition:
        if isinstance(value, Items):
            return any_of(entry.condition for entry in value.entries if not entry.is_removed)
        return constant(bool(value)) if is_known(value) else switch(shown(value))

    return any_of(condition & holds(value) for value, condition in choice)


def entries_of(choice: Choice) -> Iterator[Entry]:
    """What a loop over it would meet."""
    for value, condition in choice:
        if not isinstance(value, Items):
            yield Entry(None, unknown(f"an item of {shown(value)}"), condition)
            continue
        for entry in list(value.entries):
            if (both := entry.condition & condition) is not NEVER:
                yield Entry(None, entry.key if value.is_mapping else entry.value, both, entry.is_removed)


def _found(*parts: str) -> Items:
    return Items([Entry(None, posixpath.join(*parts), ALWAYS)])


def _same(text: str) -> str:
    return text


def path_functions(folder: str) -> dict[str, Callable[..., object]]:
    """By their last name. A method's first argument is its object."""

    def absolute(path: str = "") -> str:
        return posixpath.normpath(posixpath.join(folder, path))

    return {
        **dict.fromkeys(("join", "joinpath", "Path", "PurePath"), lambda *parts: posixpath.join("", *parts)),
        **dict.fromkeys(("abspath", "realpath", "resolve", "absolute", "getcwd", "cwd"), absolute),
        **dict.fromkeys(("str", "fspath", "as_posix", "normpath"), _same),
        **dict.fromkeys(("relpath", "relative_to"), lambda path, start="": path),
        **dict.fromkeys(("glob", "iglob"), _found),
        "rglob": lambda path, pattern: _found(path, "**", pattern),
        "dirname": posixpath.dirname,
    }
