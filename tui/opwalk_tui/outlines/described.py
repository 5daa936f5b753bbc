"""A described call's route, in order of execution, or the reasons why it does not get to a place."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.errors import NotReachedError
from opwalk.base.model import Arguments, Assumption, Call, Graph, Node, NodeKind, Obstacle
from opwalk.base.passage import Passage
from opwalk.view.labels import assumed_label, cut_label, hop_label, notes_beside_route, remarks
from opwalk_tui.look import styled
from opwalk_tui.outlines.chain import ChainOutline, HopRow, renewed
from opwalk_tui.outlines.describe import BLANK, definition, details, document
from opwalk_tui.outlines.model import Details, Excerpt, Outline, Remark, Row, kind_of, sentence, whole


class Asked(NamedTuple):
    """All that can be edited about a call, but its device."""

    call: str | Node
    assume: Mapping[str, str] = {}
    under: tuple[str, ...] = ()
    to: str | Node | None = None

    @property
    def target(self) -> str:
        return self.to.name if isinstance(self.to, Node) else self.to or ""


def answer(index: Index, asked: Asked, settings: Settings) -> Outline:
    """A name stands for its ordinary call, whose route is shown whole or as far as `asked.to`."""
    trace = partial(index.trace, backward=settings.backward, assume=asked.assume, under=asked.under)
    graph = trace(asked.call, device=settings.device)
    assert graph.evaluated
    if asked.to is None:
        return DescribedOutline(index, asked, graph, settings)
    try:
        part = trace(graph.evaluated.text, device=graph.evaluated.device, to=asked.to)
    except NotReachedError as error:
        return WhyNotOutline(index, asked, graph, settings, error)
    if part.evaluated:
        return DescribedOutline(index, asked, part, settings)
    # With no arguments to go by, these are the routes that any call may take.
    return ChainOutline(index, [part.nodes[root] for root in part.roots], settings).open(part)


def chain_of(index: Index, node: Node, settings: Settings) -> Outline:
    if settings.callers:
        return ChainOutline(index, [node], settings).open()
    return answer(index, Asked(node), settings)


class CallOutline(ChainOutline):
    """Any answer about one call."""

    def __init__(self, index: Index, asked: Asked, graph: Graph, settings: Settings) -> None:
        evaluated = graph.evaluated
        assert evaluated
        self.is_described = evaluated.arguments == Arguments.DESCRIBED
        device = evaluated.device if self.is_described else settings.device
        title = evaluated.route.node.name if evaluated.arguments == Arguments.UNKNOWN else evaluated.text
        super().__init__(index, [], settings._replace(device=device, callers=False), title)
        self.asked = asked
        self.text = evaluated.text
        self.assumed: Mapping[str, Assumption] = graph.assumed or {}

    def remade(self, index: Index, settings: Settings) -> Outline:
        call = self.asked.call
        if isinstance(call, Node) and index is not self.index:
            call = renewed(index, [call])[0]
        return answer(index, self.asked._replace(call=call), settings)

    def _legend(self, *last: str) -> str:
        changed = assumed_label(self.asked.assume) * bool(self.asked.assume)
        return " · ".join(filter(None, [*self.asked.under, changed, *last]))


class DescribedOutline(CallOutline):
    """The calls that are not made are among the side calls."""

    def __init__(self, index: Index, asked: Asked, graph: Graph, settings: Settings) -> None:
        super().__init__(index, asked, graph, settings)
        assert graph.evaluated
        self._graph, route = graph, graph.evaluated.route
        self.legend = self._legend(f"as far as {asked.target}" if asked.to else _ending(graph))
        self._calls: dict[Row, Call] = {}
        self.roots = [self._row(route, None)]
        self._open(self.roots[0])
        if graph.evaluated.arguments == Arguments.UNKNOWN and route.node.kind == NodeKind.FUNCTION:
            others = (node for node in index.namesakes(route.node) if node.id != route.node.id)
            self.roots += [HopRow(node.name, kind_of(node), node, note="overload") for node in others]
        self.roots += [sentence(note, "warning") for note in notes_beside_route(graph)]
        if graph.raises:
            self.roots.append(sentence(f"raises: {' '.join(graph.raises.message.split())}", "error"))

    def is_on_route(self, row: Row) -> bool:
        return row in self._calls

    def _row(self, call: Call, parent: HopRow | None) -> Row:
        notes = [
            f"×{call.times}" * (call.times > 1),
            call.edge and hop_label(call.edge, call.node),
            call.cut and cut_label(call),
        ]
        note = ", ".join(filter(None, notes))
        row = HopRow(call.node.name, kind_of(call.node), call.node, call.edge, parent, note)
        row.is_likely, row.is_grown = True, not call.calls and not self.walk.goes_on(call.node)
        row.is_explained, row.is_open = True, call.is_open
        self._calls[row] = call
        return row

    def _open(self, head: Row) -> None:
        self.follow(head)
        row: Row | None = head
        while row:
            for branch in row.branches:
                if branch in self._calls:
                    self._open(branch)
            row = row.onward

    def grow(self, row: Row) -> None:
        if row not in self._calls:
            super().grow(row)
            return
        assert isinstance(row, HopRow)
        call = self._calls[row]
        made = {inner.node.id for inner in call.calls}
        rest = [
            hop for hop in self.walk.hops(call.node) if hop.node.id not in made and self.is_shown(hop.node)
        ]
        children = [self._row(inner, row) for inner in call.calls]
        # The last call goes on straight down, so that the rows stay in order of time.
        row.onward = children.pop() if children else None
        row.branches = [*children, *(self.child(row, hop) for hop in rest)]
        for branch in row.branches:
            branch.is_likely |= _is_on_the_way(branch, call)

    def describe(self, row: Row) -> Details:
        if row.node is None:
            return self._how_it_ends()
        found = super().describe(row)
        if (call := self._calls.get(row)) is None:
            return found
        said = (
            [self.text * self.is_described, *remarks(self._graph)]
            if row.parent is None
            else [row.edge and row.edge.because]
        )
        said += [f"given {', '.join(call.tensors)}" * bool(call.tensors)]
        lines = [Remark(styled((text, "warning"))) for text in said if text]
        found.remarks[:0] = [*lines, BLANK] if lines else []
        return found._replace(excerpt=_with_passage(found.excerpt, call.node, call.passage))

    def _how_it_ends(self) -> Details:
        lines = [Remark(styled(text)) for text in remarks(self._graph)]
        failure = self._graph.raises
        if not (failure and failure.file and failure.line):
            return Details("How it ends", lines)
        excerpt = whole(document(self.index, failure.tree, failure.file), failure.line)
        for call in self._calls.values():
            node = call.node
            if node.file == failure.file and (node.line or 0) <= failure.line <= (node.end_line or 0):
                around = _with_passage(definition(self.index, node), node, call.passage)
                excerpt = around._replace(mark=failure.line) if around else excerpt
        return Details("How it ends", lines, excerpt)


class WhyNotOutline(CallOutline):
    """The innermost condition comes first, and then the steps out from it."""

    def __init__(
        self, index: Index, asked: Asked, graph: Graph, settings: Settings, error: NotReachedError
    ) -> None:
        super().__init__(index, asked, graph, settings)
        self.legend = self._legend("each line causes the next")
        self._obstacles: dict[Row, Obstacle] = {}
        self._said = [str(error), *error.details]
        self.roots = [
            sentence(f"{asked.target} is not reached:" if error.obstacles else str(error), "heading")
        ]
        previous: Row | None = None
        for obstacle in error.obstacles:
            node, note = obstacle.node, "so " * bool(previous) + obstacle.text
            row = Row(node.name, kind_of(node), node, parent=previous, note=note, is_explained=True)
            row.is_grown = row.is_followed = True
            self._obstacles[row] = obstacle
            if previous:
                previous.onward = row
            else:
                self.roots.append(row)
            previous = row
        self.cursor = self.roots[-1]
        doubts = error.details[max(len(error.obstacles) - 1, 0) :]
        self.roots += [sentence(doubt, "warning") for doubt in doubts]

    def describe(self, row: Row) -> Details:
        obstacle = self._obstacles.get(row) or next(iter(self._obstacles.values()), None)
        if obstacle is None:
            return Details("Why not", [Remark(styled(text)) for text in self._said])
        found = details(self.index, obstacle.node, None, None)
        found.remarks[:0] = [Remark(styled((obstacle.text, "warning"))), BLANK]
        excerpt = _with_passage(found.excerpt, obstacle.node, obstacle.passage)
        # The values stand beside a condition's last line.
        ends = (verdict.line for verdict in obstacle.passage.verdicts if verdict.first_line == obstacle.line)
        return found._replace(excerpt=excerpt and excerpt._replace(mark=next(ends, obstacle.line)))


def _is_on_the_way(side: Row, caller: Call) -> bool:
    """A generated wrapper for a key that the call goes through. It is there only while plumbing is shown."""
    keys = {inner.edge.key for inner in caller.calls if inner.edge and inner.edge.key}
    return bool(side.node and side.node.plumbing and side.edge and side.edge.key in keys)


def _ending(graph: Graph) -> str:
    assert graph.evaluated
    if graph.raises:
        return "raises"
    if graph.evaluated.arguments == Arguments.UNKNOWN:
        return "for any arguments"
    return f"returns {graph.evaluated.returns or 'an unknown value'}"


def _with_passage(excerpt: Excerpt | None, node: Node, passage: Passage) -> Excerpt | None:
    is_its_source = excerpt and (excerpt.document.name, excerpt.first) == (node.file, node.line)
    return excerpt._replace(passage=passage) if excerpt and is_its_source else excerpt
