"""The graph that every stage after reading speaks in."""

from collections.abc import Iterator
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from opwalk.base.passage import Passage


class NodeKind(StrEnum):
    """docs/json.md says what each is, and likewise for edges."""

    PYTHON = auto()
    BINDING = auto()
    OPERATOR = auto()
    FUNCTION = auto()
    STUB = auto()
    KERNEL = auto()
    DERIVATIVE = auto()
    EXTERNAL = auto()
    FALLTHROUGH = auto()
    UNRESOLVED = auto()


class EdgeKind(StrEnum):
    CALL = auto()
    ALIAS = auto()
    BIND = auto()
    DISPATCH = auto()
    LAUNCH = auto()
    REFERENCE = auto()
    BACKWARD = auto()


class Confidence(StrEnum):
    EXACT = auto()
    INFERRED = auto()
    AMBIGUOUS = auto()


class Tree(NamedTuple):
    """One indexed source tree."""

    name: str
    root: Path
    version: str | None = None


class Place(NamedTuple):
    """A cited line."""

    tree: int
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Node(NamedTuple):
    """A Python name, binding, operator, function, stub or kernel. Read fields by name."""

    id: str
    kind: NodeKind
    name: str
    qualified: str
    tree: int = 0
    file: str | None = None
    line: int | None = None
    end_line: int | None = None
    generated: bool = False
    plumbing: bool = False
    # An operator's schema, a function's parameters, or an external call's library.
    signature: str = ""
    # The `#if` condition that the definition stands under.
    condition: str | None = None
    # How many of its calls the graph at hand leaves out.
    folded: int = 0
    # Bits of `opwalk.base.traits.NodeTrait`; not part of the public interface.
    traits: int = 0


class Edge(NamedTuple):
    """One hop. `tree`, `file` and `line` cite what justifies it. Read fields by name."""

    source: str
    target: str
    kind: EdgeKind
    tree: int = 0
    file: str | None = None
    line: int | None = None
    order: int = 0
    key: str | None = None
    guard: str | None = None
    confidence: Confidence = Confidence.EXACT
    main: bool = False
    # Bits of `opwalk.base.traits.EdgeTrait`, and the guard in parts; not part of the public interface.
    traits: int = 0
    clauses: tuple[str, ...] = ()
    obvious: tuple[str, ...] = ()  # the clauses that only rule out an unusual input
    # For a described call: whether it is sure to take this edge, and the condition that decides that.
    certain: bool | None = None
    because: str | None = None


def cited(found: Node | Edge) -> Place:
    """With no source, the file is empty."""
    return Place(found.tree, found.file or "", found.line or 0)


def place_of(found: Node | Edge | None) -> Place | None:
    """None for what has no source."""
    return cited(found) if found and found.file else None


def lines_in(node: Node) -> range:
    return range(node.line or 0, (node.end_line or 0) + 1)


def is_parser(node: Node) -> bool:
    """A generated binding, whose one job is to choose an overload."""
    return node.kind == NodeKind.BINDING and node.generated


def is_wrapper(node: Node) -> bool:
    """Generated code that only hands a call on. Routes step over it."""
    return node.generated and node.plumbing


class Hop(NamedTuple):
    edge: Edge
    node: Node
    cost: int  # the less, the likelier
    is_minor: bool = False  # it checks, asks, allocates or sets up
    # In a trace for no device in particular, the one that a dispatch on the way has settled.
    device: str | None = None


Assumption = bool | int | float | str


class Failure(NamedTuple):
    """A check that a described call is sure to fail."""

    message: str
    tree: int
    file: str | None
    line: int | None


class Result(NamedTuple):
    """The tensor that a described call returns. Each part is None when it is unknown."""

    dtype: str | None
    shape: tuple[int, ...] | None


class Call(NamedTuple):
    """A function as a described call runs it. Unlike a graph's node, it may recur with other calls."""

    node: Node
    edge: Edge | None
    calls: tuple["Call", ...]  # in order of execution
    is_open: bool = False  # it may not run when its caller does
    times: int = 1
    tensors: tuple[str, ...] = ()  # an operator's arguments, as they would be described
    cut: str | None = None  # why it is not followed to its end
    weight: int = 0  # a view folds the lightest first
    passage: Passage = Passage()
    only_on: str | None = None  # the device, where two devices' routes part

    def walk(self) -> Iterator["Call"]:
        yield self
        for call in self.calls:
            yield from call.walk()

    def lesser_first(self) -> list["Call"]:
        """Those off the main route: operators first, inner before outer, and light before heavy."""

        def height(call: Call) -> int:
            return (call.node.kind == NodeKind.OPERATOR) + max(map(height, call.calls), default=0)

        lesser = [call for call in self.walk() if call.calls and call.edge and not call.edge.main]
        return sorted(
            lesser, key=lambda call: (call.node.kind != NodeKind.OPERATOR, height(call), call.weight)
        )


class Obstacle(NamedTuple):
    """A line at which a described call turns away from a place that was asked for."""

    node: Node
    line: int | None
    text: str
    passage: Passage


class Arguments(StrEnum):
    """Where those of an evaluated call come from."""

    DESCRIBED = auto()
    ORDINARY = auto()  # made up for a bare name
    UNKNOWN = auto()  # it is no Python name, or no call of it could be made up


class Evaluated(NamedTuple):
    """What views show of an evaluated call; not part of the public interface."""

    text: str  # `trace` takes it again
    device: str
    route: Call
    returns: str  # as it would be described; empty if that is unknown
    arguments: Arguments = Arguments.DESCRIBED
    is_backward: bool = False
    other_devices: tuple[str, ...] = ()  # whose routes are shown too


class Graph(NamedTuple):
    """An answer: routes that start at `roots`. A node's edges come in the order a view shows them."""

    trees: tuple[Tree, ...]
    roots: tuple[str, ...]
    nodes: dict[str, Node]
    edges: tuple[Edge, ...]
    notes: tuple[str, ...] = ()
    # For `callers`: by root, the ordinary call that is sure to arrive.
    calls: dict[str, str] | None = None
    # The rest are None unless a call was evaluated.
    raises: Failure | None = None
    result: Result | None = None
    assumed: dict[str, Assumption] | None = None
    evaluated: Evaluated | None = None


class Definition(NamedTuple):
    """`text` is the node's lines, from `node.line` on; empty when it has no source."""

    node: Node
    text: str


class Reason(StrEnum):
    """Why a kernel serves a key."""

    DIRECT = auto()
    ALIAS = auto()
    DELEGATE = auto()
    FALLBACK = auto()
    NONE = auto()
    # What a compiler does with the operator, unless it falls back on the eager kernel.
    DECOMPOSED = auto()
    LOWERED = auto()


class TableRow(NamedTuple):
    """`via` is the alias key or the delegate behind the choice; `registration` cites it."""

    key: str
    reason: Reason
    via: str | None = None
    kernel: Node | None = None
    registration: Edge | None = None
    note: str | None = None  # what the names alone do not say
    dtypes: tuple[str, ...] | None = None  # those that it accepts, in a table for one device


class DispatchTable(NamedTuple):
    operator: Node
    rows: tuple[TableRow, ...]
