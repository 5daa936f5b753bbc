"""What an evaluation leaves behind.

One function can run twice with other values, so they belong to a visit.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Node, Place
from opwalk.evaluate.values import UNKNOWN, Value
from opwalk.syntax.tree import Case, Syntax


class Fact(NamedTuple):
    """One part of a condition, with no `and`, `or` or `not` around it."""

    syntax: Syntax
    truth: bool | None
    operands: tuple[Value, ...]  # of a comparison; otherwise its own value
    source: "Visit | Decision | None"  # what computed it
    names: tuple[tuple[str, Value], ...] = ()  # the variables in it, if they were asked for


class Decision(NamedTuple):
    """A branch as one visit met it."""

    test: Syntax
    truth: bool | None
    facts: tuple[Fact, ...]  # the parts that settled it, or that left it open
    skipped: tuple[tuple[int, int], ...] = ()  # first and last lines of what it kept from running
    label: Syntax | None = None  # for a switch: the case taken
    cases: Sequence[Case] = ()


class Derivative(NamedTuple):
    """What the backward pass needs of a visit that is recorded."""

    run: Callable[[], None]  # adds to the visit's calls
    inputs: "Sequence[Visit] | None"  # the recorded visits that made its arguments, if they are known


class Visit:
    def __init__(self, node: Node, kind: EdgeKind, site: Place | None, key: str | None = None) -> None:
        self.node = node
        self.kind = kind
        self.site = site
        self.key = key
        self.is_certain = True  # given that its caller runs
        self.under: tuple[Decision, ...] = ()  # the caller's branches around the call
        self.in_test = False  # it only computes a condition
        self.calls: list[Visit] = []
        self.decisions: list[Decision] = []
        self.ran: set[Syntax] = set()  # the blocks that it entered, and their statements that it began
        self.left_under: tuple[Decision, ...] = ()  # the branches around its `return`
        self.left_at: int | None = None
        self.result: Value = UNKNOWN
        self.arguments: tuple[Value, ...] = ()  # an operator's, or the data that a lost call is handed
        self.signatures: tuple[str, ...] = ()  # a binding's, when none fits
        self.is_incidental = False  # it only allocates, copies or views
        self.computes = False  # it switched on a dtype, or looped over data
        self.because: str | None = None  # why it runs, if no condition in the source says
        self.derivative: Derivative | None = None
        self.is_own_loss = False  # it is lost in the project's own generated or computed code
        self.cut: str | None = None  # why it was not followed to its end
        self.lacks_kernel = False

    def end_without_kernel(self, key: str) -> None:
        self.cut, self.lacks_kernel = f"no kernel for {key} was found", True

    @property
    def is_in_doubt(self) -> bool:
        """Unlike `is_certain`, this can be told while the fork around it still runs."""
        return not self.is_certain or any(each.truth is None for each in self.under)

    def walk(self) -> Iterator["Visit"]:
        yield self
        for call in self.calls:
            yield from call.walk()


class RaisedError(Exception):
    """The evaluated code fails here."""

    def __init__(self, message: str, place: Place | None, visit: Visit | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = place
        self.visit = visit


class Evaluation(NamedTuple):
    root: Visit | None
    result: Value
    raised: RaisedError | None
    assumed: dict[str, Value]  # those that were asked for
    not_understood: tuple[str, ...] = ()  # operands that say more than a name, yet are unknown
    operands: tuple[Value, ...] = ()
