"""What an editor asks about, and is told. Lines count from 1, and columns are characters from 0."""

from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from opwalk.base.model import Edge, Node

# The text of each open document, saved or not. One with no file has any name that ends as its kind does.
Documents = Mapping[Path, str]


class Cursor(NamedTuple):
    path: Path
    line: int
    column: int


class Spot(NamedTuple):
    """A word in a file as the editor has it now."""

    path: Path
    line: int
    start: int
    end: int
    text: str  # the whole line

    @property
    def word(self) -> str:
        return self.text[self.start : self.end]


class Jump(Enum):
    DEFINITION = auto()
    IMPLEMENTATION = auto()
    DECLARATION = auto()
    REFERENCES = auto()


class Symbol(NamedTuple):
    node: Node | None  # None for one of the user's own files
    spot: Spot
    last_line: int


class Link(NamedTuple):
    """A caller or a callee. `sites` are in the caller's file."""

    symbol: Symbol
    sites: tuple[Spot, ...]
    keys: tuple[str, ...] = ()


class Route(NamedTuple):
    device: str
    steps: tuple[Node, ...]  # the main route only
    edges: tuple[Edge, ...]  # between them
    call: str | None  # the ordinary call that takes it


class Summary(NamedTuple):
    spot: Spot
    operators: tuple[Node, ...]
    routes: tuple[Route, ...]
    # With their dispatch keys: for a stub its kernels, and for a kernel what it is registered with.
    registrations: tuple[tuple[str, Node], ...]
