"""What a trace holds, whichever tool wrote it. Times are in microseconds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from msgspec import Struct

from opwalk.base.errors import InputError
from opwalk.base.profile import Line
from opwalk.base.recording import Status


class Kind(IntEnum):
    """Of two spans with the same start and end, the earlier kind holds the later."""

    FRAME = auto()  # Python code: the user's if it has a line, else a library's file
    SCOPE = auto()  # a module's call, or a named block
    BACKWARD = auto()  # a step of the backward pass
    OPERATOR = auto()
    RANGE = auto()  # other work that the framework times, such as a compiled graph
    RUNTIME = auto()  # a call of the GPU's runtime
    KERNEL = auto()
    TRANSFER = auto()  # a copy or a fill that the runtime does itself


class Input(NamedTuple):
    """One argument. It is a tensor if it has a dtype."""

    type: str  # as recorded
    dtype: str | None = None  # as in a described call
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] | None = None
    value: str = ""

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}" if self.dtype else self.value


class Site(NamedTuple):
    """What in the user's program a span is charged to."""

    line: Line | None = None
    scopes: tuple[str, ...] = ()
    inside: str = ""  # the library's file that the line called, if the span is not its own doing


NOWHERE = Site()


class Span(Struct, gc=False, eq=False):
    """There can be millions. They refer only upwards, so they need no collector."""

    kind: Kind
    name: str
    start: float
    end: float
    inputs: tuple[Input, ...] | None = None
    # A forward operator and the backward step that undoes it have the same number.
    sequence: int | None = None
    # What ties a kernel to its launch; for a backward step, the thread that its number counts on.
    tie: int | None = None
    line: Line | None = None
    overload: str | None = None  # an operator's whole name, if the recorder could see it
    # The rest is set by nesting. A kernel's parent is its launch.
    parent: "Span | None" = None
    step: "Span | None" = None  # the backward step that it is part of
    site: Site = NOWHERE
    children: int = 0
    in_children: float = 0.0
    calls_itself: bool = False

    @property
    def duration(self) -> float:
        return self.end - self.start

    def lineage(self) -> Iterator["Span"]:
        """Itself, then each span around it."""
        span: Span | None = self
        while span:
            yield span
            span = span.parent

    def outermost(self) -> "Span":
        """The operator that Python called to get here."""
        span = self
        while span.parent and span.parent.kind is Kind.OPERATOR and span.parent.site.line == span.site.line:
            span = span.parent
        return span


class NoEventsError(InputError):
    pass


@dataclass
class Timeline:
    """Operators are named with their namespace and without an overload."""

    title: str
    package: str | None  # the framework that ran
    # Operators, ranges, backward steps and runtime calls: by thread, and then in order of time.
    calls: list[Span] = field(default_factory=list)
    # Kernels and transfers.
    work: list[Span] = field(default_factory=list)
    # By a generated kernel's name, the file that it was written to.
    generated: dict[str, str] = field(default_factory=dict)
    assume: dict[str, object] = field(default_factory=dict)  # what the evaluator should know of the machine
    version: str | None = None
    notes: list[str] = field(default_factory=list)
    # Code that is in no file, by the name that it ran under.
    texts: dict[str, str] = field(default_factory=dict)
    status: Status = Status.FINISHED
    message: str = ""

    def operators(self) -> list[Span]:
        return [span for span in self.calls if span.kind is Kind.OPERATOR]
