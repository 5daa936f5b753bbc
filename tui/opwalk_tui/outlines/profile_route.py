"""One row of a profile: what is known of it, and its route from the user's line to its code."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.model import NodeKind, Place
from opwalk.base.profile import KernelTime, Line, OperatorTime, Profile, Stage, Waste
from opwalk.view import profile_rows as words
from opwalk.view.labels import hop_label
from opwalk.view.profile_rows import Entry
from opwalk_tui.document import Document
from opwalk_tui.look import styled
from opwalk_tui.outlines.chain import ChainOutline, HopRow
from opwalk_tui.outlines.describe import BLANK, around, details, loose_document
from opwalk_tui.outlines.model import Details, Excerpt, Outline, Remark, Row, kind_of, whole


class RouteOutline(ChainOutline):
    """`texts` holds the code that was given as text, by name."""

    def __init__(
        self, index: Index, profile: Profile, entry: Entry, settings: Settings, texts: Mapping[str, str]
    ) -> None:
        super().__init__(index, [], settings, f"{entry.name} · {words.duration(entry.microseconds)}")
        self._profile, self._entry, self._texts = profile, entry, texts
        self._lines: dict[Row, Line] = {}
        rows = [self._line_row(entry.line)] if entry.line else []
        rows += map(_stage_row, entry.route)
        if isinstance(item := entry.item, KernelTime) and (item.fused or not item.route):
            rows.append(self._generated_row(item))
        rows = rows or [HopRow(entry.name, entry_kind(entry), is_grown=True)]
        for above, below in pairwise(rows):
            above.onward, below.parent, above.is_followed = below, above, True
        self.roots, self.cursor = rows[:1], rows[-1]
        self._end = rows[-1]

    def _line_row(self, line: Line) -> Row:
        row = HopRow(words.line_label(line), "python", note=line.text, is_grown=True, is_explained=True)
        self._lines[row] = line
        return row

    def _generated_row(self, kernel: KernelTime) -> Row:
        row = HopRow(kernel.label, "kernel", note=kernel.library or "", is_grown=True, is_explained=True)
        for name in kernel.fused:
            operators = [node for node in self.index.meanings(name) if node.kind == NodeKind.OPERATOR]
            row.branches += [
                HopRow(name, "operator", node, parent=row, is_likely=True) for node in operators[:1]
            ]
        row.is_followed = True
        return row

    def remade(self, index: Index, settings: Settings) -> Outline:
        return RouteOutline(index, self._profile, self._entry, settings, self._texts)

    def describe(self, row: Row) -> Details:
        about = entry_details(self.index, self._profile, self._entry, self._texts)
        if row in self._lines:
            return about._replace(excerpt=_line_excerpt(self._lines[row], self._texts))
        if row.node is None:
            return about
        onward = row.onward.edge if row.onward else None
        found = details(self.index, row.node, None if onward else row.edge, onward)
        if row is self._end:
            return Details(
                about.title, [*about.remarks, BLANK, *found.remarks], about.excerpt or found.excerpt
            )
        return found


def _stage_row(stage: Stage) -> Row:
    node, edge = stage
    return HopRow(
        node.name, kind_of(node), node, edge, note=hop_label(edge, node) if edge else "", is_grown=True
    )


def entry_kind(entry: Entry) -> str:
    if isinstance(entry.item, KernelTime):
        return "external" if entry.item.library and not entry.item.fused else "kernel"
    return "operator" if isinstance(entry.item, OperatorTime | Waste) else "python"


def entry_details(index: Index, profile: Profile, entry: Entry, texts: Mapping[str, str]) -> Details:
    """A finding is shown at the user's line, and `w` turns to the framework's; the rest the other way."""
    line = _line_excerpt(entry.line, texts) if entry.line else None
    source = around(index, entry.source) if isinstance(entry.source, Place) else None
    source = _line_excerpt(entry.source, texts) if isinstance(entry.source, Line) else source
    first, second = (line, source) if isinstance(entry.item, Waste) else (source, line)
    time = f"{words.duration(entry.microseconds)}, {words.share(profile, entry.microseconds):.1%}"
    calls = (
        f", {entry.calls:,} calls of {words.duration(entry.microseconds / entry.calls)}"
        if entry.calls
        else ""
    )
    remarks = [Remark(styled((entry.name.strip(), entry_kind(entry)))), Remark(styled(f"  {time}{calls}"))]
    remarks += [Remark(styled((f"  {label} ", "keyword"), text)) for label, text in _facts(entry) if text]
    if entry.line:
        remarks.append(
            Remark(
                styled(("  at ", "keyword"), (f"{_from_here(entry.line.file)}:{entry.line.line}", "place")),
                line,
            )
        )
    if entry.source:
        place = f"{entry.source.file}:{entry.source.line}"
        remarks.append(Remark(styled(("  source ", "keyword"), (place, "place")), source))
    return Details(entry.name.strip(), remarks, first or second, second if first else None)


def _facts(entry: Entry) -> Iterator[tuple[str, str | None]]:
    yield "backward", words.duration(entry.backward) if entry.backward else None
    match item := entry.item:
        case OperatorTime():
            own, total = words.duration(item.host_self), words.duration(item.host_total)
            yield "on the host", f"{own}, and {total} with what it calls"
        case KernelTime():
            yield from (("under", item.operator), ("from", item.library), ("fuses", ", ".join(item.fused)))
            yield from (("call", item.call), ("recorded as", item.kernel * (item.kernel != item.label)))
        case Waste():
            yield from (("what", item.message), ("why", item.reason))


def _from_here(file: str) -> str:
    return file.removeprefix(f"{Path.cwd()}/")


def _line_excerpt(line: Line, texts: Mapping[str, str]) -> Excerpt | None:
    """A trace from elsewhere names files by their ends, which could match any file here."""
    if line.file in texts:
        return whole(Document("statement.py", texts[line.file].split("\n")), line.line)
    is_whole_path = line.file.startswith("/") and line.file.endswith(".py")
    found = loose_document(_from_here(line.file)) if is_whole_path else None
    return whole(found, line.line) if found else None
