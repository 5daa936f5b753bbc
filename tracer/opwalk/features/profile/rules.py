"""What profiling needs to know about a framework."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from opwalk.base.model import Node
from opwalk.base.profile import WasteKind
from opwalk.base.progress import Progress
from opwalk.features.kernels.rules import KernelRules
from opwalk.features.profile.events import Input, Span, Timeline

if TYPE_CHECKING:
    from opwalk.store.graph import Store


class Described(NamedTuple):
    """A recorded call, as the index and the evaluator take it."""

    overloads: tuple[Node, ...] = ()  # those that its arguments fit
    text: str | None = None
    is_whole: bool = False  # it has each argument as far as it was recorded


class Suspect(NamedTuple):
    """One occasion of a finding."""

    kind: WasteKind
    call: Span  # the operator that the user's code called
    costly: Span  # the part of it that is the waste
    message: str
    # The source is asked how `cause` gets to one of the `targets` or, for a fallback, why it does not.
    cause: Span
    targets: tuple[str, ...]
    likely: tuple[str, ...] = ()  # where the index's edges are followed to, if evaluating does not tell
    device: str | None = None  # the one to ask about, if not the trace's own


class ProfileRules(ABC):
    kernels: KernelRules
    exported: str  # the name of the trace that its recorder writes in a run's folder
    own_operators: tuple[str, ...] = ()  # how the names start of those that only drive the profiler
    no_events: str  # advice for an empty trace

    @abstractmethod
    def read(self, data: bytearray, title: str, progress: Progress) -> Timeline:
        """From a trace's JSON. Raises InputError."""

    @abstractmethod
    def recorded_inputs(self, detail: str) -> tuple[Input, ...]:
        """The tensors that a recording lists for a call."""

    @abstractmethod
    def library_file(self, file: str) -> str:
        """For a Python file of the framework or the interpreter, its path from its package. Else empty."""

    @abstractmethod
    def described(self, store: "Store", call: Span) -> Described: ...

    @abstractmethod
    def suspects(self, timeline: Timeline) -> Iterator[Suspect]: ...
