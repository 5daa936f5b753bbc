"""One file being linked: what it can look up, and the nodes and edges it contributes."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from opwalk.base.guards import Clauses
from opwalk.base.model import Confidence, EdgeKind, Node, NodeKind
from opwalk.files.rules import Layout
from opwalk.link.symbols import leaf_id, operator_id
from opwalk.link.table import SymbolTable
from opwalk.read.facts import Facts

# The kind of gap that says, in its symbol, why a file's linking stopped early.
UNLINKED = "unlinked"


class EdgeRow(Struct, array_like=True, frozen=True, gc=False):
    """An edge as it is stored. Its line is in the file that made it."""

    target: str
    kind: EdgeKind
    line: int
    key: str | None
    clauses: Clauses
    confidence: Confidence
    traits: int


class Gap(NamedTuple):
    """A name that the source promises and the trees do not deliver."""

    kind: str  # UNLINKED, or one of the framework's own
    symbol: str
    line: int
    owner: str = ""  # the operator or stub that needs it
    key: str | None = None
    condition: str | None = None


class Unit:
    def __init__(self, facts: Facts, symbols: SymbolTable, tree: int, layout: Layout) -> None:
        self.facts = facts
        self.path = facts.path
        self.symbols = symbols
        self.tree = tree
        self.layout = layout
        self.nodes: dict[str, Node] = {}
        self.edges: dict[str, dict[EdgeRow, None]] = {}
        self.gaps: list[Gap] = []
        self.postponed: list[Callable[[], None]] = []

    def postpone(self, work: Callable[[], None]) -> None:
        """For work that can wait until this file's edges are wanted. It runs after all the rest.

        It may add gaps, external or unresolved leaves, and edges from the nodes that this file defines.
        """
        self.postponed.append(work)

    def define(
        self,
        identifier: str,
        kind: NodeKind,
        name: str,
        qualified: str,
        lines: tuple[int, int],
        *,
        generated: bool = False,
        plumbing: bool = False,
        signature: str = "",
        condition: str | None = None,
        traits: int = 0,
    ) -> str:
        location = (self.tree, self.path, *lines)
        node = Node(
            identifier, kind, name, qualified, *location, generated, plumbing, signature, condition, 0, traits
        )
        self.nodes.setdefault(identifier, node)
        return identifier

    def leaf(self, kind: NodeKind, qualified: str, library: str = "") -> str:
        """A node with no source: a vendor's function, a fallthrough or a name that did not resolve."""
        is_operator = kind == NodeKind.OPERATOR
        identifier = operator_id(qualified) if is_operator else leaf_id(kind, qualified, library)
        if identifier not in self.nodes:
            self.nodes[identifier] = Node(
                identifier, kind, qualified, qualified, self.tree, signature=library
            )
        return identifier

    def connect(
        self,
        source: str,
        target: str,
        kind: EdgeKind,
        line: int,
        *,
        key: str | None = None,
        clauses: Clauses = (),
        confidence: Confidence = Confidence.EXACT,
        traits: int = 0,
    ) -> None:
        self.edges.setdefault(source, {})[EdgeRow(target, kind, line, key, clauses, confidence, traits)] = (
            None
        )
