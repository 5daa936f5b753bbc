"""Answers as terminal text."""

from collections.abc import Iterator, Sequence

from opwalk.base.model import DispatchTable, Edge, Graph, Node, TableRow, Tree
from opwalk.base.text import shorten
from opwalk.view.chains import Chain, chains
from opwalk.view.labels import Links, hop_label, kind_label, place, trees_line
from opwalk.view.terminal import Style, Terminal

_STYLES: dict[str, Style] = {
    "python": "green",
    "binding": "blue",
    "operator": "yellow",
    "stub": "magenta",
    "kernel": "red",
    "derivative": "magenta",
    "external": "cyan",
    "unresolved": "dim",
}
_DEEPEST_INDENT = 16
_WIDEST_NAME_COLUMN = 56


class TextView:
    def __init__(self, terminal: Terminal, trees: Sequence[Tree], links: Links | None = None) -> None:
        self._links = links
        self.terminal = terminal
        self.trees = trees

    def heading(self, *details: str) -> str:
        return self.terminal.paint(" · ".join([trees_line(self.trees), *filter(None, details)]), "dim")

    def location(self, tree: int, file: str | None, line: int | None) -> str:
        if file is None:
            return ""
        if url := self._links and self._links.url(tree, file, line):
            return self.terminal.paint(url, "dim")
        return self.terminal.link(f"{file}:{line}", self.trees[tree].root / file, line)

    def short_location(self, tree: int, file: str | None, line: int | None, room: int) -> str:
        """As much of the path's end as fits, which is still a name for the place."""
        if file is None or self._links:
            return self.location(tree, file, line)
        ends = (f"{'/'.join(file.split('/')[-count:])}:{line}" for count in (2, 1))
        text = next((end for end in ends if len(end) <= room), "")
        return text and self.terminal.link(text, self.trees[tree].root / file, line)

    def name(self, node: Node, text: str | None = None) -> str:
        return self.terminal.paint(text or node.name, _STYLES.get(node.kind, "bold"))

    def graph(self, graph: Graph) -> Iterator[str]:
        found = chains(graph)
        rows = (
            _left_width(depth, edge, node)
            for chain in found
            for depth, (edge, node) in enumerate(chain.steps, bool(chain.origin))
        )
        column = min(max(rows, default=0), _WIDEST_NAME_COLUMN)
        origin = None
        for chain in found:
            if chain.origin is None or chain.origin != origin:
                yield ""
                if chain.origin:
                    yield self.terminal.paint("also from ", "dim") + self.name(chain.origin)
                elif call := (graph.calls or {}).get(chain.steps[0][1].id):
                    yield self.terminal.paint(f"as {call}")
            origin = chain.origin
            yield from self._chain(chain, column)
        yield from self.notes(graph.notes)

    def notes(self, notes: Sequence[str]) -> Iterator[str]:
        if notes:
            yield ""
            yield from (self.terminal.paint(f"note: {note}", "yellow") for note in notes)

    def more(self, count: int) -> Iterator[str]:
        """For the rest of a list that is cut short."""
        if count:
            yield self.terminal.paint(f"  and {count:,} more; --all lists them", "dim")

    def _chain(self, chain: Chain, column: int) -> Iterator[str]:
        paint = self.terminal.paint
        for depth, (edge, node) in enumerate(chain.steps, bool(chain.origin)):
            indent = " " * min(depth - 1, _DEEPEST_INDENT)
            if edge and (why := hop_label(edge, node, with_key=False)):
                yield paint(shorten(f"{indent}┊ {why}", self.terminal.width), "dim")
            branch = paint(f"{indent}└ ", "dim") if depth else ""
            if chain.rejoins and (edge, node) == chain.steps[-1]:
                yield f"{branch}{self.name(node)}{paint('  ↑ as above', 'dim')}"
                continue
            tags = f"{paint(_tags(edge, node), 'dim')}{' ' * max(column - _left_width(depth, edge, node), 0)}"
            yield f"{branch}{self.name(node)}{tags}  {self.location(*place(node, edge))}".rstrip()

    def nodes(self, nodes: Sequence[Node]) -> Iterator[str]:
        # A qualified name is shown only where it says more about the same name.
        names = [
            node.qualified
            if node.kind not in ("python", "derivative") and node.qualified.endswith(node.name)
            else node.name
            for node in nodes
        ]
        column = min(max(map(len, names), default=0), _WIDEST_NAME_COLUMN)
        for name, node in zip(names, nodes, strict=True):
            kind = self.terminal.paint(f"{kind_label(node) or node.kind:<10}", "dim")
            where = self.location(*place(node, None))
            yield f"{self.name(node, name.ljust(column))}  {kind}  {where}".rstrip()

    def table(self, table: DispatchTable) -> Iterator[str]:
        paint, operator = self.terminal.paint, table.operator
        yield self.name(operator) + paint(operator.signature)
        yield self.location(*place(operator, None))
        cells = [
            (row.key, row.kernel.name if row.kernel else "-", " ".join(filter(None, [row.reason, row.via])))
            for row in table.rows
        ]
        widths = [max(len(cell[column]) for cell in cells) for column in range(3)]
        for row, cell in zip(table.rows, cells, strict=True):
            key, name, why = map(str.ljust, cell, widths)
            if (kernel := row.kernel) is None:
                yield f"  {paint(key)}  {paint(name, 'dim')}  {paint(why, 'dim')}".rstrip()
                continue
            where = self.location(*place(kernel, row.registration))
            # A generated kernel has its operator's name, and would pass for a hand-written one.
            marks = ["  generated" * kernel.generated, f"  #if {kernel.condition}" * bool(kernel.condition)]
            columns = "  ".join([paint(key), self.name(kernel, name), paint(why, "dim"), where])
            yield f"  {columns}{''.join(paint(mark, 'dim') for mark in marks)}".rstrip()
            yield from (f"  {' ' * widths[0]}  {remark}" for remark in self._row_remarks(row, kernel))

    def _row_remarks(self, row: TableRow, kernel: Node) -> Iterator[str]:
        if row.dtypes:
            yield self.terminal.paint(f"┊ accepts {', '.join(row.dtypes)}", "dim")
        if row.note:
            cited = row.registration
            is_apart = cited and (cited.file, cited.line) != place(kernel, cited)[1:]
            where = self.location(cited.tree, cited.file, cited.line) if cited and is_apart else ""
            yield f"{self.terminal.paint(f'┊ {row.note}', 'dim')}  {where}".rstrip()


def _tags(edge: Edge | None, node: Node) -> str:
    tags = ", ".join(filter(None, [edge and edge.key, kind_label(node)]))
    return (f" [{tags}]" if tags else "") + (f" +{node.folded}" if node.folded else "")


def _left_width(depth: int, edge: Edge | None, node: Node) -> int:
    return (min(depth - 1, _DEEPEST_INDENT) + 2 if depth else 0) + len(node.name) + len(_tags(edge, node))
