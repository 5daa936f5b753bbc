"""What `affected`, `diff` and `coverage` need to know about a framework.

The defaults serve any whose operators have a dispatch edge for each device.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from opwalk.base.changes import Support, SupportStatus
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Reason, TableRow
from opwalk.base.names import last_part
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.features.changes.reading_tests import SuiteReader
from opwalk.query.rules import rules_of
from opwalk.read.facts import Facts
from opwalk.store.graph import Store


class Declared(NamedTuple):
    """What a tree says of an operator, with no file or line."""

    schema: str
    dispatch: Mapping[str, str]  # kernel by key
    derivative: Mapping[str, str]  # formula by what it is for
    made_from: str | None = None  # the operator of which it is a generated variant


class ChangeRules:
    suite_reader: type[SuiteReader] = SuiteReader
    test_folders: tuple[str, ...] = ()  # beyond those that the survey of the tree comes across
    # The files and folders, beyond those of tests, with tables from which tests are made.
    test_tables: tuple[str, ...] = ()
    # The command for a change that reaches everything. It ends with a path from the framework's top.
    whole_suite: str | None = None

    def operators(self, store: Store) -> list[Node]:
        return [node for node in store.nodes(NodeKind.OPERATOR) if node.file]

    def is_usual(self, edge: Edge) -> bool:
        """Whether a plain call may take this dispatch edge: one that is not compiled, mapped or the like."""
        return not edge.traits & EdgeTrait.NOT_EAGER

    def is_differentiated_through(self, edge: Edge) -> bool:
        """Whether this dispatch edge's operator gets its derivative from those that the kernel calls."""
        return False

    def operators_declared(self, facts: Facts) -> Iterator[tuple[str, int, int]]:
        """The operator, first line and last line of each entry that is no function, such as a schema."""
        return iter(())

    def declared(self, store: Store) -> dict[str, Declared]:
        """By operator."""
        return {
            operator.qualified: Declared(
                operator.signature,
                names_by_key(store, store.out_edges(operator.id), EdgeKind.DISPATCH),
                names_by_key(store, store.out_edges(operator.id), EdgeKind.BACKWARD),
            )
            for operator in self.operators(store)
        }

    def serving(self, store: Store, operator: Node, device: str) -> list[Edge]:
        """The dispatch edges that a call on the device takes."""
        query = rules_of(store)
        return query.serving(store.out_edges(operator.id), query.devices[device])

    def support(self, store: Store, operator: Node, device: str) -> Support:
        edges = self.serving(store, operator, device)
        for edge in edges:
            if not (kernel := store.node(edge.target)).traits & NodeTrait.PLACEHOLDER:
                is_own = edge.key == rules_of(store).devices[device]
                return Support(operator, SupportStatus.NATIVE if is_own else SupportStatus.COMPOSITE, kernel)
        return Support(operator, SupportStatus.MISSING, store.node(edges[0].target) if edges else None)

    def is_specialised(self, store: Store, operator: Node, device: str) -> bool:
        """Whether a backend can do without it, as one of the usual devices does."""
        others = (other for other in rules_of(store).usual_devices if other != device)
        return any(self.support(store, operator, other).status == SupportStatus.MISSING for other in others)

    def table_rows(self, store: Store, operator: Node, key: str) -> list[TableRow]:
        """For a device that the operator's table does not list."""
        return [TableRow(key, Reason.NONE)]

    def coverage_notes(self, store: Store, device: str) -> list[str]:
        return []

    def chooses_by_device(self, condition: str) -> bool:
        """Whether a condition's outcome may differ between devices."""
        return "device" in condition.lower()


def placeless_name(node: Node) -> str:
    """The same after its file is renamed, which renames a Python module."""
    is_in_a_module = node.kind in (NodeKind.PYTHON, NodeKind.KERNEL) and "::" not in node.name
    return last_part(node.name) if is_in_a_module else node.name


def names_by_key(store: Store, edges: Sequence[Edge], kind: EdgeKind) -> dict[str, str]:
    names: dict[str, set[str]] = {}
    for edge in edges:
        if edge.kind == kind:
            names.setdefault(edge.key or "", set()).add(placeless_name(store.node(edge.target)))
    return {key: ", ".join(sorted(listed)) for key, listed in names.items()}
