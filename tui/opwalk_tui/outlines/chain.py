"""A name's routes down to its kernels, or up to its callers, grown as they are unfolded."""

from contextlib import suppress
from dataclasses import dataclass, field

from opwalk.api.index import Index
from opwalk.api.walk import Settings, Walk
from opwalk.base.errors import NotFoundError
from opwalk.base.model import Edge, Graph, Hop, Node
from opwalk.base.traits import NodeTrait
from opwalk.view.labels import hop_label
from opwalk_tui.look import styled
from opwalk_tui.outlines.describe import BLANK, details
from opwalk_tui.outlines.model import Details, Outline, Remark, Row, kind_of


@dataclass(eq=False)
class HopRow(Row):
    seeking_derivative: bool = False
    # The answer that this row is part of, as each node's hops; None if it is off every known route.
    routes: dict[str, list[Edge]] | None = field(default=None, repr=False)


def renewed(index: Index, overloads: list[Node]) -> list[Node]:
    """From an older snapshot."""
    found = index.namesakes(overloads[0])
    if not found:
        raise NotFoundError(f"{overloads[0].name} is no longer in the index")
    return [node for node in found if node.id in {known.id for known in overloads}] or found


class ChainOutline(Outline):
    """`subject` is the overloads of one name."""

    def __init__(self, index: Index, subject: list[Node], settings: Settings, title: str = "") -> None:
        super().__init__(index, title or subject[0].name if subject else title)
        self.subject = subject
        self.settings = settings
        # The ids of what ran in the current recording.
        self.observed: frozenset[str] | None = None
        self.walk = Walk(index, settings)
        self._notes: tuple[str, ...] = ()
        self._arriving: dict[str, str] = {}  # for a public name, its ordinary call that is sure to get here
        if settings.callers:
            self.legend, self.arrow = "each line is called by the next", "↑"

    def open(self, graph: Graph | None = None) -> "ChainOutline":
        backward = self.settings.backward and not self.settings.callers
        graph = graph or self.walk.routes(self.subject, seeking_derivative=backward)
        self._arriving = graph.calls or {}
        self._notes = tuple(note for note in graph.notes if "--all" not in note)
        routes = self._routes(graph)
        order = list(reversed(graph.nodes) if self.settings.callers else graph.roots)
        main = {edge.target for edge in graph.edges if edge.main and self.settings.callers}
        for node in sorted(
            self.subject, key=lambda n: (n.id not in main, order.index(n.id) if n.id in order else len(order))
        ):
            row = HopRow(node.name, kind_of(node), node, note="overload" * bool(self.roots))
            row.seeking_derivative = backward and node.kind != "derivative"
            row.routes = routes if node.id in order else None
            self.roots.append(row)
        self.enter(self.roots[0])
        return self

    def remade(self, index: Index, settings: Settings) -> Outline:
        subject = self.subject if index is self.index else renewed(index, self.subject)
        return ChainOutline(index, subject, settings).open()

    def did_run(self, row: Row) -> bool | None:
        if self.observed is None or row.node is None:
            return row.ran
        # A Python name that is bound to C++ leaves no frame of its own.
        is_only_a_name = row.onward and row.onward.edge and row.onward.edge.kind in ("bind", "alias")
        if is_only_a_name and row.onward and not self.settings.callers and self.did_run(row.onward):
            return True
        return row.node.id in self.observed

    def _routes(self, graph: Graph) -> dict[str, list[Edge]]:
        routes: dict[str, list[Edge]] = {}
        for edge in graph.edges:
            routes.setdefault(edge.target if self.settings.callers else edge.source, []).append(edge)
        return routes

    def grow(self, row: Row) -> None:
        assert isinstance(row, HopRow)
        assert row.node
        is_on_a_route, seeking = row.routes is not None, row.seeking_derivative
        if row.routes is None:
            row.routes = {}
            with suppress(NotFoundError):
                row.routes = self._routes(self.walk.routes([row.node], seeking_derivative=seeking))
        hops = {hop.node.id: hop for hop in self.walk.hops(row.node, seeking_derivative=seeking)}
        chosen = []
        for edge in row.routes.get(row.node.id, ()):
            if hop := hops.pop(edge.source if self.settings.callers else edge.target, None):
                child = self.child(row, hop._replace(edge=edge))
                child.is_likely, child.is_minor = True, False
                # Past a derivative, the same operators lead elsewhere.
                child.routes = row.routes if child.seeking_derivative == seeking else None
                chosen.append(child)
        is_main = is_on_a_route and row.edge and row.edge.main
        ends_main_route = is_main and not any(child.edge and child.edge.main for child in chosen)
        ends_at_a_name = self.settings.callers and row.parent and row.node.traits & NodeTrait.PUBLIC
        if chosen and not ends_main_route and not ends_at_a_name:
            row.onward = chosen.pop(0)
        row.branches = [*chosen, *(self.child(row, hop) for hop in hops.values() if self.is_shown(hop.node))]

    def is_shown(self, node: Node) -> bool:
        # Among callers, a generated wrapper is the only way up to its operator.
        return self.settings.plumbing or not node.plumbing or (self.settings.callers and node.generated)

    def child(self, parent: HopRow, hop: Hop) -> HopRow:
        node, edge = hop.node, hop.edge
        row = HopRow(node.name, kind_of(node), node, edge, parent, hop_label(edge, node))
        if node.id in self._arriving:
            row.note, row.is_explained = f"as {self._arriving[node.id]}", True
        row.is_minor = hop.is_minor
        row.seeking_derivative = parent.seeking_derivative and edge.kind != "backward"
        row.repeats = any(
            above.node and (above.node.id, above.seeking_derivative) == (node.id, row.seeking_derivative)
            for above in parent.lineage()
        )
        row.is_grown = row.repeats or not self.walk.goes_on(node)
        return row

    def describe(self, row: Row) -> Details:
        assert row.node
        onward = row.onward.edge if row.onward else None
        if self.settings.callers:
            found = details(self.index, row.node, None if row.edge else onward, row.edge)
        else:
            found = details(self.index, row.node, row.edge if row.is_head or not onward else None, onward)
        notes = ["It is already on this route, further up."] * row.repeats
        if not row.onward and next(r for r in row.lineage() if r.is_head) is self.roots[0]:
            notes += self._notes
        found.remarks[:0] = [line for note in notes for line in (Remark(styled((note, "warning"))), BLANK)]
        return found
