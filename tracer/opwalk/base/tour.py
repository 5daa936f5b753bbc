"""The tour's questions, and what answers them."""

import shlex
from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.base.explanation import Explanation
from opwalk.base.model import DispatchTable, Graph
from opwalk.base.run import Run

Result = Graph | DispatchTable | Explanation | Run


class Action(StrEnum):
    TRACE = auto()
    TABLE = auto()
    EXPLAIN = auto()
    RUN = auto()
    HANDLES = auto()


class Part(NamedTuple):
    """A few sentences, and the query or the code that bears them out."""

    text: str
    action: Action
    subject: str  # a name, text to explain, Python code, or a C++ snippet's path
    device: str | None = None
    to: str | None = None
    setup: str = ""

    @property
    def command(self) -> str:
        """What to type to do the same."""
        if self.action == Action.HANDLES:
            return shlex.join(["opwalk", "run", "--handles", self.subject])
        options = {"--device": self.device, "--to": self.to, "--setup": self.setup}
        flags = [word for flag, value in options.items() if value for word in (flag, value)]
        words = [*flags, "-c", self.subject] if self.action == Action.RUN else [self.subject, *flags]
        return shlex.join(["opwalk", self.action, *words])


class TourStep(NamedTuple):
    number: int
    question: str
    parts: tuple[Part, ...]
    framework: str  # the title of the one that the bundled example is modelled on
    closing: tuple[str, ...]  # commands that ask the same of that framework


class Answer(NamedTuple):
    part: Part
    # None when the code could not be started, as a C++ snippet cannot without a compiler.
    result: Result | None
    printed: str = ""  # by the code that ran, or by the compiler
    problem: str = ""
