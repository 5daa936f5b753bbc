"""What to run, and what one run did, independent of any source tree (docs/live.md)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from opwalk.base.errors import InputError
from opwalk.base.handles import Handles
from opwalk.base.model import NodeKind

SNIPPET_SUFFIXES = (".cpp", ".cc", ".cxx")
PROGRAM_SUFFIXES = (".py", *SNIPPET_SUFFIXES)


class Request(NamedTuple):
    """What to run: `code`, or else `file`, which is a script or a C++ snippet."""

    code: str = ""
    file: Path | None = None
    arguments: tuple[str, ...] = ()
    setup: str = ""
    python: str | None = None
    warmup: bool = False
    operators_only: bool = False
    handles: bool = False
    max_steps: int = 500_000
    timeout: float = 60.0
    # For code that is opwalk's own, which must import nothing from the current folder.
    isolated: bool = False
    # For a profile: lines and modules are marked in the profiler's trace, and frames are not recorded.
    by_line: bool = False

    @property
    def is_snippet(self) -> bool:
        return self.file is not None and self.file.suffix in SNIPPET_SUFFIXES


class CompileError(InputError):
    def __init__(self, message: str, printed: Sequence[str]) -> None:
        super().__init__(message)
        self.printed = printed  # the compiler's first lines


class Method(StrEnum):
    PYTHON = auto()
    NATIVE = auto()
    PROFILER = auto()
    ENGINE = auto()


class Status(StrEnum):
    FINISHED = auto()
    RAISED = auto()
    CRASHED = auto()
    BUDGET = auto()
    INTERRUPTED = auto()


class Outcome(NamedTuple):
    status: Status
    message: str = ""


class Ending(StrEnum):
    RETURNED = auto()
    RAISED = auto()
    UNFINISHED = auto()


class Frame(NamedTuple):
    """One function, as far as the running process can tell."""

    kind: NodeKind
    name: str
    qualified: str
    # The demangled symbol, with template arguments and parameters.
    symbol: str = ""
    library: str = ""
    # A Python function's path, or the base name of a static C++ function's source file.
    file: str = ""
    line: int | None = None
    plumbing: bool = False
    generated: bool = False
    # Set if this frame hands over to an operator's kernel: the dispatch key, or "" if that is unknown.
    key: str | None = None
    # Other functions that the linker gave the same address.
    aliases: tuple[str, ...] = ()


# Stands between two frames that were not seen to be caller and callee.
GAP = Frame(NodeKind.UNRESOLVED, "(unrecorded calls)", "(unrecorded calls)")


class Call(Struct, array_like=True, forbid_unknown_fields=True):
    """One entry into a frame. Times are nanoseconds since the first call."""

    frame: int
    parent: int | None  # an earlier call, or None at the top of a thread
    thread: int
    start: int
    end: int
    ending: Ending
    looped: bool  # later calls of this function, in the same inner loop, went unrecorded
    detail: str  # shapes, dtypes, devices or bytes copied


@dataclass
class Recording:
    code: str
    method: Method = Method.PYTHON
    framework: str | None = None  # the package that was traced
    version: str | None = None
    status: Status = Status.FINISHED
    message: str = ""  # why the run did not finish
    notes: list[str] = field(default_factory=list)
    handles: Handles | None = None
    frames: list[Frame] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
