"""What a change affects, how two trees differ, and what a device lacks (docs/changes.md)."""

from collections import Counter
from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.base.model import Graph, Node, Place, Tree


class Reached(NamedTuple):
    """An operator or a public name. `route` leads from it down to changed code."""

    node: Node
    route: tuple[Node, ...]
    is_backward: bool = False  # it gets there in the backward pass


class AffectedTest(NamedTuple):
    """`name` is `Class.test`, or a pattern for the tests that are made from an `entry` of a table."""

    tree: int
    file: str
    line: int
    name: str
    reaches: str | None  # the name that it uses; None if the test itself changed
    entry: Place | None = None


class Impact(NamedTuple):
    """Every list is nearest first."""

    changed: tuple[Node, ...]
    operators: tuple[Reached, ...] = ()
    python: tuple[Reached, ...] = ()
    indirect: tuple[Reached, ...] = ()  # they use one of those as a step of other work
    tests: tuple[AffectedTest, ...] = ()
    commands: tuple[str, ...] = ()
    is_widespread: bool = False  # nearly everything uses it, so nothing is listed
    notes: tuple[str, ...] = ()


class ChangeKind(StrEnum):
    ADDED = auto()
    REMOVED = auto()
    SCHEMA = auto()
    DISPATCH = auto()
    DERIVATIVE = auto()
    ROUTE = auto()


class Change(NamedTuple):
    """`key` says which part changed: dispatch keys, a formula's inputs or devices."""

    operator: str
    kind: ChangeKind
    before: str | None
    after: str | None
    key: str | None = None
    place: Place | None = None  # in the new trees


class Parting(NamedTuple):
    """Both routes get to `shared[-1]`. Then the old one goes to `before` and the new one to `after`."""

    shared: tuple[Node, ...]
    before: Node | None
    after: Node | None


class Difference(NamedTuple):
    against: tuple[Tree, ...]
    changes: tuple[Change, ...]
    # For a name or a call: its routes, each None where the name does not exist.
    before: Graph | None = None
    after: Graph | None = None
    parting: Parting | None = None
    notes: tuple[str, ...] = ()


class SupportStatus(StrEnum):
    """From worst to best."""

    MISSING = auto()
    FALLBACK = auto()
    COMPOSITE = auto()
    NATIVE = auto()


class Support(NamedTuple):
    """How a device serves one operator."""

    operator: Node
    status: SupportStatus
    kernel: Node | None = None
    needs: tuple[str, ...] = ()  # the missing operators that a composite always calls
    needed_by: int = 0  # for a missing one, how many public names call it
    calls: int = 0  # in a recorded model
    doubt: str | None = None  # why the model might not call it on this device
    # For a missing one that no device has for dense tensors: this device's keys for other layouts, if any.
    layouts: tuple[str, ...] | None = None
    is_specialised: bool = False  # it is missing, but a backend is not expected to have it


class DeviceCoverage(NamedTuple):
    device: str
    operators: tuple[Support, ...]  # the missing first, most needed first
    # For a recorded model: the operators that no tree defines, and whether it runs (None if unknown).
    unknown: tuple[str, ...] = ()
    runs: bool | None = None
    is_of_model: bool = False
    notes: tuple[str, ...] = ()

    @property
    def totals(self) -> dict[SupportStatus, int]:
        counts = Counter(each.status for each in self.operators)
        return {status: counts[status] for status in reversed(SupportStatus)}
