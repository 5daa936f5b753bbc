"""What a build script says. It holds no line numbers, since it is also a symbol."""

from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.base.logic import Case

# Stands on both sides of the name of a value that only running the script would tell.
UNKNOWN = "\0"


def unknown(name: str) -> str:
    return f"{UNKNOWN}{name.replace(UNKNOWN, '')}{UNKNOWN}"


class ModuleKind(StrEnum):
    PYTHON = auto()  # Python imports it
    SHARED = auto()
    PART = auto()  # a static or object library, which goes into others
    PROGRAM = auto()


class Item(NamedTuple):
    """A path or pattern from the tree's top, or a macro as `NAME` or `NAME=VALUE`."""

    text: str
    cases: tuple[Case, ...]  # when it is in its list
    is_removed: bool = False  # it takes earlier items out instead


class Extension(NamedTuple):
    name: str
    cases: tuple[Case, ...]
    sources: tuple[Item, ...]
    defines: tuple[Item, ...]


class Command(NamedTuple):
    """Of CMake. A quoted argument starts with its quote."""

    name: str
    arguments: tuple[str, ...]


class BuildScript(NamedTuple):
    """A setup.py stands alone, so it is worked out. CMake's files use each other, so they are as written."""

    tree: int
    path: str
    extensions: tuple[Extension, ...] = ()
    refused: tuple[tuple[Case, ...], ...] = ()  # the configurations in which it stops
    commands: tuple[Command, ...] = ()
