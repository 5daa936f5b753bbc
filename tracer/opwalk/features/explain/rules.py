"""What explaining needs to know about a framework. The defaults suit plain C++ and Python."""

from collections.abc import Sequence

from opwalk.base.explanation import Entry, Explanation, Section
from opwalk.base.model import Node, Place
from opwalk.features.explain.sources import Sources
from opwalk.link.cpp.conventions import Conventions
from opwalk.store.graph import Store

NEVER = "(?!)"


class ExplainRules:
    conventions = Conventions()
    own_scopes: tuple[str, ...] = ()  # of types with one name, those in these namespaces come first
    counted_pointers: tuple[str, ...] = ("shared_ptr",)
    memory_owner: str | None = None  # the class at the end of an array's chain of ownership

    # Regular expressions over what was pasted.
    assertions: tuple[str, ...] = ()  # with the group `condition`, and perhaps `file` and `line`
    raised_from = NEVER  # its group is the file that a message says it came from
    message_end = NEVER  # what is appended to a message after it is raised
    row_name = "::"  # a row of a profiler's table that may name something in the tree
    plumbing_frames = r"std\b|pybind11\b|__gnu|__cxa"
    machinery = "(std|thrust|cub)::"  # template arguments that are not a kernel's own work

    # Regular expressions over the source and its paths.
    raises = r"CHECK|ASSERT|ERROR|WARN|Error|\b(throw|raise|assert|warn)\b"
    raised_type = r"([A-Z][A-Za-z]+)Error\b|^\s*(assert)\b"  # a group is part of the exception's name
    plumbing_files = NEVER
    repeating_files = NEVER  # they repeat checks that usually run elsewhere

    def derivative(self, context: "Context", text: str) -> Explanation | None:
        """For the name that a recorded backward step is printed with."""
        return None

    def known_error(self, context: "Context", message: str) -> tuple[Explanation, bool] | None:
        """For a message that says what is missing; and whether to look for its wording as well."""
        return None

    def amend_error(self, context: "Context", message: str, sections: list[Section]) -> list[Section]:
        """Adds what a message names to the sections on where it is raised."""
        return sections

    def declared_nodes(self, context: "Context", nodes: Sequence[Node]) -> Explanation | None:
        """For nodes that a table declares, and no code defines."""
        return None

    def code_sections(self, context: "Context", function: Node, lines: range) -> list[Section]:
        """What those lines mean, beyond their calls."""
        return []

    def generated_from(self, store: Store, qualified: str) -> list[Node]:
        """What a generated function is made from."""
        return []

    def wrapped_in(self, store: Store, functor: str) -> list[Node]:
        """The functions that a generated functor runs."""
        return []

    def generated_methods(self, context: "Context", qualified: str, start: Place, last: int) -> list[Entry]:
        """For the class that is declared on those lines."""
        return []


class Context(Sources):
    """The files and the rules that one question is answered from."""

    def __init__(self, store: Store, rules: ExplainRules) -> None:
        super().__init__(store)
        self.rules = rules

    def device(self, path: str | None) -> str | None:
        return self.rules.conventions.device_of_file(path or "")
