"""What a paste says, before anything is looked up. `at` is an offset in the cleaned text."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple


class Weight(IntEnum):
    """Of several messages in one log, the lowest is explained."""

    FAULT = 0  # reported by the device, so it comes before any exception that it leads to
    EXCEPTION = 1
    LOGGED = 2
    WARNING = 3


class Message(NamedTuple):
    at: int
    text: str  # it may run on into lines that are not its own
    exception: str = ""
    weight: Weight = Weight.EXCEPTION


class PastedFrame(NamedTuple):
    function: str  # a native one may have its parameters
    file: str = ""
    line: int = 0
    code: str = ""
    marked: str = ""  # the part of `code` that carets point at
    number: int | None = None


class Stack(NamedTuple):
    at: int
    python: tuple[PastedFrame, ...] = ()  # both innermost first
    native: tuple[PastedFrame, ...] = ()
    awaits_message: bool = False  # as a traceback does, which is printed before its exception


class Location(NamedTuple):
    """Where the message before it was raised. Each part may be absent, or be another release's."""

    at: int
    file: str = ""
    line: int = 0
    function: str = ""
    condition: str = ""


class Undefined(NamedTuple):
    at: int
    symbol: str
    needed_by: str = ""


class Named(NamedTuple):
    """An operator, a kernel or a derivative that the message before it is about."""

    at: int
    name: str


class Row(NamedTuple):
    """A name in a profiler's table."""

    at: int
    name: str


class Version(NamedTuple):
    at: int
    release: str


Clue = Message | Stack | Location | Undefined | Named | Row | Version
Format = Callable[[str], Iterable[Clue]]
