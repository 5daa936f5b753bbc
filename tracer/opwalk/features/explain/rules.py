"""What explaining needs to know about a framework. The defaults suit plain C++ and Python."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from opwalk.base.diagnosis import Cause, Switch, Symptom, SymptomKind
from opwalk.base.explained import Derivative, Methods, Name, Signature
from opwalk.base.model import Node, Place
from opwalk.features.explain.clues import Format
from opwalk.features.explain.sources import Sources
from opwalk.features.kernels.origins import Origins
from opwalk.features.kernels.rules import KernelRules
from opwalk.link.cpp.conventions import Conventions
from opwalk.store.graph import Store

NEVER = "(?!)"
_BLOCKING = ("CUDA_LAUNCH_BLOCKING=1", "compute-sanitizer")


class Known(NamedTuple):
    """A message that says what is missing."""

    cause: Cause
    subjects: Sequence[Node] = ()  # what lacks it
    switches: Sequence[Switch] | None = None  # they raise it, in place of any statement with its words


class ExplainRules:
    conventions = Conventions()
    kernels = KernelRules()
    own_scopes: tuple[str, ...] = ()  # its namespaces; of types with one name, these come first
    module_names: tuple[str, ...] = ()  # what people import its modules as
    counted_pointers: tuple[str, ...] = ("shared_ptr",)
    memory_owner: str | None = None  # the class at the end of an array's chain of ownership

    formats: tuple[Format, ...] = ()  # readers for what only it prints
    stack_setting: str | None = None  # an environment variable that makes it say where it raised

    # Regular expressions over what was pasted.
    message_end = NEVER  # what is appended to a message after it is raised
    plumbing_frames = r"std\b|pybind11\b|nanobind\b|__gnu|__cxa"
    symptoms: tuple[tuple[str, Symptom], ...] = (
        (
            r"device-side assert|illegal (memory access|instruction)|unspecified launch failure"
            r"|misaligned address|CUDA_ERROR_(ILLEGAL|LAUNCH_FAILED|ASSERT)",
            Symptom(SymptomKind.ASYNCHRONOUS, _BLOCKING),
        ),
        (
            r"when calling `\w+Create\(|STATUS_(NOT_INITIALIZED|ALLOC_FAILED)",
            Symptom(SymptomKind.HANDLE, _BLOCKING[:1]),
        ),
        (
            r"STATUS_(EXECUTION_FAILED|INTERNAL_ERROR|MAPPING_ERROR)",
            Symptom(SymptomKind.LIBRARY, _BLOCKING[:1]),
        ),
        (
            r"Connection (closed|reset) by (remote )?peer|remote process exited|communicator was aborted",
            Symptom(SymptomKind.PEER, ("NCCL_DEBUG=INFO",)),
        ),
    )

    # Regular expressions over the source and its paths.
    raised_type = r"([A-Z][A-Za-z]+)Error\b|^(assert)$"  # a group is part of the exception's name
    plumbing_files = NEVER
    repeating_files = NEVER  # they repeat checks that usually run elsewhere

    def known_error(self, context: "Context", message: str) -> Known | None:
        return None

    def operands(self, message: str) -> list[str]:
        """The arrays whose shapes or dtypes a message gives, as a described call would write them."""
        return []

    def derivative(self, context: "Context", text: str) -> Derivative | None:
        """For the name that a recorded backward step is printed with."""
        return None

    def declared_nodes(self, context: "Context", nodes: Sequence[Node]) -> Name | None:
        """For nodes that a table declares, and no code defines."""
        return None

    def signatures(self, context: "Context", function: Node, lines: range) -> tuple[Signature, ...]:
        """Those of an argument parser in which these lines give a position."""
        return ()

    def generated_from(self, store: Store, qualified: str) -> list[Node]:
        """What a generated function is made from."""
        return []

    def generated_methods(self, context: "Context", qualified: str, start: Place, last: int) -> list[Methods]:
        """For the class that is declared on those lines."""
        return []


class Context(Sources):
    """The files and the rules that one question is answered from."""

    def __init__(self, store: Store, rules: ExplainRules) -> None:
        super().__init__(store)
        self.rules = rules

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.store, self.rules.kernels)

    @property
    def lacks_source(self) -> bool:
        """The framework is a wheel, which has its Python and its headers only."""
        return self.store.sources[0].layout.compiled

    def device(self, path: str | None) -> str | None:
        return self.rules.conventions.device_of_file(path or "")
