"""A described call's route, in order of execution, among the calls that it does not make."""

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.model import Call, Graph
from opwalk.view.labels import hop_label, remarks
from opwalk_tui.look import styled
from opwalk_tui.outlines.chain import ChainOutline, HopRow
from opwalk_tui.outlines.describe import BLANK
from opwalk_tui.outlines.model import Details, Outline, Remark, Row, kind_of


class DescribedOutline(ChainOutline):
    def __init__(self, index: Index, graph: Graph, settings: Settings) -> None:
        assert graph.evaluated
        self._evaluated, self._ending = graph.evaluated, remarks(graph)
        device = self._evaluated.device
        super().__init__(index, [], Settings(device, plumbing=settings.plumbing), self._evaluated.text)
        self.legend = f"what runs on {device}, in order"
        self._calls: dict[Row, Call] = {}
        self.roots = [self._row(self._evaluated.route, None)]
        self._open(self.roots[0])

    def remade(self, index: Index, settings: Settings) -> Outline:
        return DescribedOutline(index, index.trace(self._evaluated.text, device=settings.device), settings)

    def _row(self, call: Call, parent: HopRow | None) -> Row:
        notes = [f"{call.times} times" * (call.times > 1), call.edge and hop_label(call.edge, call.node)]
        row = HopRow(
            call.node.name, kind_of(call.node), call.node, call.edge, parent, ", ".join(filter(None, notes))
        )
        row.is_likely, row.is_grown = True, not call.calls and not self.walk.goes_on(call.node)
        self._calls[row] = call
        return row

    def _open(self, head: Row) -> None:
        self.follow(head)
        row: Row | None = head
        while row:
            for branch in row.branches:
                if branch.is_likely:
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

    def describe(self, row: Row) -> Details:
        found = super().describe(row)
        said = (
            self._ending
            if row.parent is None
            else [row.edge.because]
            if row.edge and row.edge.because
            else []
        )
        found.remarks[:0] = [*(Remark(styled((text, "warning"))) for text in said), *[BLANK] * bool(said)]
        return found
