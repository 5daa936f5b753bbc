"""An explanation as rows: its sentences, the lines they cite, and names that can be followed."""

from abc import abstractmethod
from collections.abc import Iterator

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.explanation import Entry, Section
from opwalk.base.model import DispatchTable, Graph, Place
from opwalk.view.chains import chains
from opwalk.view.labels import hop_label
from opwalk_tui.look import styled
from opwalk_tui.outlines.chain import ChainOutline, HopRow
from opwalk_tui.outlines.describe import around, quote
from opwalk_tui.outlines.model import Details, Outline, Remark, Row, kind_of, sentence


class ArticleOutline(ChainOutline):
    """Rows to be read from top to bottom."""

    layout = "prose"

    def __init__(self, index: Index, title: str, settings: Settings) -> None:
        super().__init__(index, [], settings._replace(backward=False, callers=False), title)
        self.legend = "→ follows a name"
        self._places: dict[Row, Place] = {}
        self.roots = list(self.write())

    @abstractmethod
    def write(self) -> Iterator[Row]: ...

    def section(self, section: Section) -> Iterator[Row]:
        """All but its title."""
        yield from map(self._entry, section.entries)
        yield from self._table(section.table) if section.table else ()
        yield from _routes(section.graph) if section.graph else ()

    def _entry(self, entry: Entry) -> Row:
        indent, node = "  " * entry.depth, entry.node
        if node and not entry.is_source:
            row: Row = HopRow(indent + entry.text, kind_of(node), node, note=entry.note)
            row.is_grown = not self.index.edges_from(node)
        elif entry.is_source and entry.place:
            row = Row(f"{indent}{entry.place.line:>4} │ {entry.text}", "literal", node, is_grown=True)
        else:
            row = Row(f"  {indent}{entry.text}", "text", note=entry.note, is_grown=True)
        if entry.place:
            self._places[row] = entry.place
        return row

    def _table(self, table: DispatchTable) -> Iterator[Row]:
        yield self._entry(Entry(table.operator.name, node=table.operator))
        for key, reason, via, kernel, *_ in table.rows:
            why = " ".join(filter(None, [reason, via])) * bool(kernel)
            text = f"{key}: {kernel.name if kernel else 'no kernel'}"
            yield self._entry(Entry(text, why, node=kernel, depth=1 if kernel else 3))

    def describe(self, row: Row) -> Details:
        """A sentence that cites nothing shows the source of the next one that does."""
        later = self.roots[self.roots.index(row) :] if row.parent is None else [row]
        citing = next((other for other in later if other.node or other in self._places), None)
        if citing is None:
            return Details("", [])
        found = super().describe(citing) if citing.node else Details("", [])
        if (place := self._places.get(citing)) and not citing.onward:
            excerpt = around(self.index, place)
            remarks = [Remark(styled(("Cites", "heading"))), *quote(excerpt)]
            return found._replace(excerpt=excerpt, remarks=found.remarks or remarks)
        return found


def _routes(graph: Graph) -> Iterator[Row]:
    rows: dict[str, Row] = {}
    for chain in chains(graph):
        parent = rows[chain.origin.id] if chain.origin else None
        for at, (edge, node) in enumerate(chain.steps):
            note = hop_label(edge, node) if edge else ""
            row = Row(node.name, kind_of(node), node, edge, parent, note, is_likely=True)
            row.is_grown = row.is_followed = True
            row.repeats = node.id in rows
            rows.setdefault(node.id, row)
            if parent is None:
                yield row
            elif at:
                parent.onward = row
            else:
                parent.branches.append(row)
            parent = row


class ExplanationOutline(ArticleOutline):
    def __init__(self, index: Index, text: str, settings: Settings) -> None:
        self._text = text
        super().__init__(index, text.strip().partition("\n")[0], settings)

    def remade(self, index: Index, settings: Settings) -> Outline:
        return ExplanationOutline(index, self._text, settings)

    def write(self) -> Iterator[Row]:
        found = self.index.explain(self._text)
        yield from map(sentence, found.summary.split("\n"))
        for section in found.sections:
            yield from (sentence(""), sentence(section.title, "heading"), *self.section(section))
