"""What recording and joining need to know about a framework."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from opwalk.base.errors import InputError
from opwalk.base.handles import Handles
from opwalk.base.recording import Frame, Method, Recording, Request
from opwalk.base.run import Nouns
from opwalk.features.live import naming
from opwalk.features.live.steps import StepRules

if TYPE_CHECKING:
    from opwalk.binary.process import Library
    from opwalk.features.live.calls import Event
    from opwalk.features.live.frames import Symbolizer
    from opwalk.features.live.join import Joiner
    from opwalk.store.graph import Store


@dataclass
class Reported:
    """What the child has told so far. Its recorders write their own files in `folder`."""

    folder: Path
    python_frames: dict[int, Frame] = field(default_factory=dict)
    python_events: list["Event"] = field(default_factory=list)
    main_thread: int = 0
    notes: list[str] = field(default_factory=list)
    # The messages that only the framework understands, by kind.
    facts: dict[str, Any] = field(default_factory=dict)


class Scene(NamedTuple):
    """How the child makes a described call's names real. trial.py shows what its class `Scene` must do."""

    file: Path
    arguments: tuple[object, ...]  # literals, which follow the framework's module
    names: frozenset[str]
    forcing: str = ""  # for a lazy framework: code that has `_result` computed


class Log(Protocol):
    """Reads what one recorder writes."""

    def count_calls(self) -> int: ...

    def read_events(self) -> list["Event"]:
        """Python's included."""


class LiveRules(StepRules, ABC):
    child: Path  # a folder whose hooks.py runs in the child; see child/recorders.py
    libraries: tuple[str, ...]  # how the file names of its shared libraries start, the main one's first
    # How mangled names start: those that get no breakpoint, and the entries of operators.
    unrecorded: tuple[str, ...] = naming.UNRECORDED
    operator_symbols: tuple[str, ...] = ()
    nouns = Nouns()

    @abstractmethod
    def example(self, package: str) -> Request:
        """Something small to run."""

    def scene(self, package: str, device: str, settings: Mapping[str, str], modes: Sequence[str]) -> Scene:
        raise InputError("a described call cannot be run against this framework")

    def refuse(self, request: Request) -> None:
        """Raises InputError for a request that makes no sense for the framework."""

    def python_frame(self, frame: Frame) -> Frame:
        """With the name that users know it by, and marked if it is plumbing."""
        return frame

    @abstractmethod
    def symbolizer(self, libraries: list["Library"], reported: Reported) -> "Symbolizer": ...

    def logs(self, reported: Reported) -> dict[Method, Log]:
        """For its own recorders."""
        return {}

    @abstractmethod
    def joiner(self, store: "Store", recording: Recording) -> "Joiner": ...

    def compile_snippet(self, request: Request, text: str, folder: Path) -> Path:
        """A program that reports to the run's folder as a Python child would."""
        raise InputError("C++ snippets cannot be run against this framework")

    def read_handles(self, text: str, folder: Path) -> Handles | None:
        return None
