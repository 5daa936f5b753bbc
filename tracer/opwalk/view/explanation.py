"""An explanation as terminal text and as JSON."""

from collections.abc import Iterator
from textwrap import wrap

from opwalk.base.diagnosis import Diagnosis
from opwalk.base.explanation import Entry, Explanation, Section
from opwalk.view.json_format import JsonObject, edge_json, node_json, table_json
from opwalk.view.text import TextView

_WIDEST_COLUMN = 64
_NARROWEST_TEXT = 40


class ExplanationView:
    def __init__(self, view: TextView) -> None:
        self._terminal = view.terminal
        self._view = view

    def explanation(self, explanation: Explanation) -> Iterator[str]:
        for line in explanation.summary.split("\n"):
            yield from self.paragraph(line)
        for section in explanation.sections:
            yield from self._section(section)

    def paragraph(self, text: str, indent: str = "") -> Iterator[str]:
        width = max(self._terminal.width - len(indent), _NARROWEST_TEXT)
        for line in wrap(text, width, break_long_words=False, break_on_hyphens=False):
            yield indent + self._terminal.paint(line)

    def _section(self, section: Section) -> Iterator[str]:
        yield ""
        yield self._terminal.paint(section.title, "cyan")
        widths = [_width(entry) for entry in section.entries if entry.place and not entry.is_source]
        column = max((width for width in widths if width <= _WIDEST_COLUMN), default=0)
        for entry in section.entries:
            yield from self._entry(entry, column)
        if section.table:
            yield from (f"  {line}" for line in self._view.table(section.table))
        if section.graph:
            yield from (f"  {line}" for line in self._view.graph(section.graph) if line)

    def _entry(self, entry: Entry, column: int) -> Iterator[str]:
        paint, indent = self._terminal.paint, "  " * (entry.depth + 1)
        if entry.is_source and entry.place:
            yield f"{indent}{paint(f'{entry.place.line:>4} │', 'dim')} {paint(entry.text)}"
        elif not entry.place and not entry.note:
            yield from self.paragraph(entry.text, indent)
        else:
            text = self._view.name(entry.node, entry.text) if entry.node else paint(entry.text)
            note = paint(f"  {entry.note}", "dim") if entry.note else ""
            where = self._view.location(*entry.place) if entry.place else ""
            yield f"{indent}{text}{note}{' ' * max(column - _width(entry), 0)}  {where}".rstrip()


def _width(entry: Entry) -> int:
    return 2 * entry.depth + len(entry.text) + (len(entry.note) + 2 if entry.note else 0)


def explanation_json(explanation: Explanation) -> JsonObject:
    sections = [
        {
            "title": section.title,
            "entries": [_entry_json(entry) for entry in section.entries],
            "table": section.table and table_json(section.table),
            "graph": section.graph
            and {
                "roots": section.graph.roots,
                "nodes": [node_json(node) for node in section.graph.nodes.values()],
                "edges": [edge_json(edge) for edge in section.graph.edges],
            },
        }
        for section in explanation.sections
    ]
    diagnosis = _diagnosis_json(explanation.found) if isinstance(explanation.found, Diagnosis) else None
    return {
        "kind": explanation.kind,
        "summary": explanation.summary,
        "sections": sections,
        "diagnosis": diagnosis,
    }


def _diagnosis_json(found: Diagnosis) -> JsonObject:
    frame = found.user_frame
    sites = [
        site.quote.place._asdict()
        | {
            "end_line": site.end_line,
            "function": site.function and site.function.qualified,
            "condition": site.needs or None,
            "values": dict(site.values),
            "reworded": site.is_reworded,
        }
        for site in found.sites
    ]
    return {
        "message": found.message or None,
        "user_line": frame and {"file": frame.file, "line": frame.line, "code": frame.code or None},
        "operator": found.operator and found.operator.qualified,
        "sites": sites,
        "sure": found.is_sure,
        "evidence": found.evidence,
        "symptom": found.symptom and found.symptom.kind,
        "call": found.call,
    }


def _entry_json(entry: Entry) -> JsonObject:
    tree, file, line = entry.place or (None, None, None)
    return {
        "text": entry.text,
        "note": entry.note,
        "depth": entry.depth,
        "source": entry.is_source,
        "tree": tree,
        "file": file,
        "line": line,
        "node": entry.node and node_json(entry.node),
    }
