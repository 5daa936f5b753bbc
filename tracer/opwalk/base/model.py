"""The graph that every stage after reading speaks in."""

from pathlib import Path
from typing import Literal, NamedTuple

NodeKind = Literal[
    "python",
    "binding",
    "operator",
    "function",
    "stub",
    "kernel",
    "derivative",
    "external",
    "fallthrough",
    "unresolved",
]
EdgeKind = Literal["call", "alias", "bind", "dispatch", "launch", "reference", "backward"]
Confidence = Literal["exact", "inferred", "ambiguous"]


class Tree(NamedTuple):
    """One indexed source tree."""

    name: str
    root: Path
    version: str | None = None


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
    confidence: Confidence = "exact"
    main: bool = False
    # Bits of `opwalk.base.traits.EdgeTrait`, and the guard in parts; not part of the public interface.
    traits: int = 0
    clauses: tuple[str, ...] = ()


class Graph(NamedTuple):
    """An answer: routes that start at `roots`. A node's edges come in the order a view shows them."""

    trees: tuple[Tree, ...]
    roots: tuple[str, ...]
    nodes: dict[str, Node]
    edges: tuple[Edge, ...]
    notes: tuple[str, ...] = ()
