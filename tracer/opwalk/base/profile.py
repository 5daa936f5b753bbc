"""Where a program's time goes (docs/profile.md). All times are in microseconds."""

from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.base.model import Edge, Node, Place, Tree
from opwalk.base.recording import Status

TABLES = ("modules", "lines", "operators", "kernels", "findings")  # fields of `Profile`


class Clock(StrEnum):
    """Which time the shares are of."""

    DEVICE = auto()  # kernels and transfers
    HOST = auto()  # operators, each without those that it calls


class Line(NamedTuple):
    """A line of the user's program."""

    file: str
    line: int
    function: str
    is_exact: bool = True  # else only the function is known, and `line` is where it starts
    text: str = ""  # the source, if it is at hand


class Stage(NamedTuple):
    """A node on a route. Without an edge, it is the kernel's name that puts it there."""

    node: Node
    edge: Edge | None = None


class ModuleTime(NamedTuple):
    """A module instance or a named block, with all that it calls."""

    path: tuple[str, ...]  # from the outermost to itself
    forward: float
    backward: float

    @property
    def microseconds(self) -> float:
        return self.forward + self.backward


class LineTime(NamedTuple):
    """The operators that a line calls, and their derivatives."""

    line: Line
    forward: float
    backward: float
    operator: str | None  # the one that takes most of it

    @property
    def microseconds(self) -> float:
        return self.forward + self.backward


class OperatorTime(NamedTuple):
    name: str
    calls: int
    microseconds: float  # its own, on the profile's clock
    host_self: float
    host_total: float
    line: Line | None = None  # the one that accounts for most of it
    route: tuple[Stage, ...] = ()
    source: Place | None = None  # the function that serves it


class KernelTime(NamedTuple):
    """One kernel, or one kind of transfer, under one operator."""

    kernel: str  # as recorded
    label: str  # short, with its functor
    operator: str | None
    calls: int
    microseconds: float
    line: Line | None = None
    library: str | None = None  # the vendor or the generator
    fused: tuple[str, ...] = ()
    generated: Line | None = None  # in a generated file that is at hand
    route: tuple[Stage, ...] = ()
    source: Place | None = None  # its code, or the call of its library
    call: str | None = None  # the described call that the route was evaluated for


class WasteKind(StrEnum):
    SYNC = auto()
    COPY = auto()
    CAST = auto()
    FALLBACK = auto()


class Waste(NamedTuple):
    """A finding: time that the program need not spend."""

    kind: WasteKind
    line: Line | None
    operator: str
    calls: int
    microseconds: float
    message: str
    reason: str = ""  # from the framework's source
    source: Place | None = None
    route: tuple[Stage, ...] = ()


class Profile(NamedTuple):
    """Each table is in order of time, most first."""

    title: str
    trees: tuple[Tree, ...]
    clock: Clock
    microseconds: float
    backward: float  # the part of it in the backward pass
    modules: tuple[ModuleTime, ...]
    lines: tuple[LineTime, ...]
    operators: tuple[OperatorTime, ...]
    kernels: tuple[KernelTime, ...]
    findings: tuple[Waste, ...]
    notes: tuple[str, ...] = ()
    # For code that was run: how it ended, and why if it did not finish.
    status: Status = Status.FINISHED
    message: str = ""
