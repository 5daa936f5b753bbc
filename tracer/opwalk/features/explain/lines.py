"""`FILE:LINE`, or a pasted line of code: what holds it, what it calls, and how Python gets there."""

import re

from opwalk.base.errors import NotFoundError
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Confidence, Edge, EdgeKind, Node, NodeKind, Place
from opwalk.features.explain.classes import Classes, Declared
from opwalk.features.explain.conversions import conversion_section
from opwalk.features.explain.entries import full_name, more, node_entry, place_of
from opwalk.features.explain.names import explain_nodes
from opwalk.features.explain.reach import reach_section
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import is_cpp
from opwalk.features.explain.types import explain_declared
from opwalk.query.names import find_file

_LOCATIONS = (
    re.compile(r"(\S+\.\w+)(?::|#L)(\d{1,9})(?:-L?\d+|:\d+)?:?"),
    re.compile(r"(\S+\.\w+):(\d{1,9}):\d+: .*"),  # a compiler's message
    re.compile(r"(\S+\.(?:cpp|cc|cuh?|h))\((\d{1,9})\):?"),
    re.compile(r"([^/]*/.+\.\w+):(\d{1,9})"),
    re.compile(r'File "(.+)", line (\d{1,9}).*'),
)
_NOTES: dict[str, str] = {
    NodeKind.UNRESOLVED: "not resolved",
    NodeKind.FUNCTION: "",
    EdgeKind.REFERENCE: "passed on",
    EdgeKind.LAUNCH: "launched",
    Confidence.AMBIGUOUS: "one of several overloads",
    Confidence.INFERRED: "inferred",
}
_MOST_CALLS = 12
_MOST_PLACES = 6
_SHORTEST_CODE = 8


def explain_location(context: Context, text: str) -> Explanation | None:
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _LOCATIONS)), None)
    if found is None or (" " in found[1] and not text.startswith(("File", "/", ".", "~"))):
        return None
    tree, path = find_file(context.store, found[1])
    lines = context.lines(tree, path)
    count = len(lines) - (not lines[-1])
    if not 1 <= int(found[2]) <= count:
        raise NotFoundError(f"{path} has {count} lines, so there is no line {found[2]}")
    return explain_line(context, Place(tree, path, int(found[2])))


def explain_code(context: Context, text: str) -> Explanation | None:
    """A line, or part of one, copied from the source."""
    wanted = text.partition("\n")[0].strip()
    if len(wanted) < _SHORTEST_CODE or not re.search(r"\w[(\[]|[;=]", wanted):
        return None
    places = [at for at, line in context.lines_with(wanted) if not re.match(r"\s*(//|#\s|/?\*|>>>)", line)]
    if not places:
        return None
    first = explain_line(context, places[0])
    others = [
        Entry(", ".join(map(full_name, context.holders(place)[:1])) or "outside any function", "", place)
        for place in places[1:_MOST_PLACES]
    ]
    title = f"The same text stands in {len(places) - 1} other place{'s' * (len(places) > 2)}"
    return first._replace(sections=(*first.sections, Section(title, tuple(others))))


def explain_line(context: Context, place: Place) -> Explanation:
    holders = context.holders(place) or _just_below(context, place)
    if holders and holders[0].kind in (NodeKind.OPERATOR, NodeKind.DERIVATIVE):
        return explain_nodes(context, holders[:1])._replace(kind=ExplanationKind.LINE)
    if not holders:
        return _outside_functions(context, place)
    holder = holders[0]
    first = last = place.line
    if is_cpp(place.file):
        start, last = context.statement(place)
        first = start.line
    asked = range(place.line, place.line + 1)
    if first <= (holder.line or 0):  # the head stands for the whole function
        first, last = holder.line or first, holder.end_line or last
        asked = range(first, last + 1)
    edges = [edge for edge in context.store.out_edges(holder.id) if edge.file == place.file]
    calls = [edge for edge in edges if edge.line == place.line]
    nearby = [] if calls else [edge for edge in edges if first <= (edge.line or 0) <= last]
    title = "Calls on this line" if calls else f"Calls on lines {first}-{last}"
    sections = [
        Section("Line", (node_entry(holder, "encloses it"), *context.quote(place, depth=1))),
        Section(title, _call_entries(context, calls or nearby)),
        *context.rules.code_sections(context, holder, asked),
        conversion_section(context, holder, first, last),
        reach_section(context, holders),
    ]
    return Explanation(ExplanationKind.LINE, f"{place} is in {full_name(holder)}", tuple(sections))


def _just_below(context: Context, place: Place) -> list[Node]:
    """A definition whose `template`, return type or decorator the line is."""
    if not context.lines(place.tree, place.file)[place.line - 1].strip():
        return []
    last = context.statement(place)[1] if is_cpp(place.file) else place.line + 1
    return context.holders(place._replace(line=last))


def _call_entries(context: Context, edges: list[Edge]) -> tuple[Entry, ...]:
    entries: dict[str, Entry] = {}
    for edge in edges:
        target = context.store.node(edge.target)
        what = target.signature if target.kind == NodeKind.EXTERNAL else _NOTES.get(target.kind, target.kind)
        notes = [what, _NOTES.get(edge.kind), _NOTES.get(edge.confidence)]
        entries.setdefault(target.id, node_entry(target, ", ".join(filter(None, notes))))
    return (*list(entries.values())[:_MOST_CALLS], *more(len(entries), _MOST_CALLS))


def _outside_functions(context: Context, place: Place) -> Explanation:
    """A declaration, a registration or a row of a table."""
    facts = context.facts(place.tree, place.file)
    quoted = Section("Line", tuple(context.quote(place)) or (Entry("an empty line", "", place),))
    around = [found for found in facts.types if found.line <= place.line <= found.end_line]
    prototype = next((f for f in facts.functions if f.line <= place.line <= f.end_line), None)
    named = context.store.by_qualified(prototype.qualified) if prototype else _registered(context, place)
    if named := [node for node in named if place_of(node)]:
        verb = "declares" if prototype else "names"
        sections = (quoted, *explain_nodes(context, named).sections)
        return Explanation(ExplanationKind.LINE, f"{place} {verb} {full_name(named[0])}", sections)
    if around:
        inner = Declared(max(around, key=lambda found: found.line), place)
        inner = inner._replace(place=place._replace(line=inner.type.line))
        sections = (quoted, *explain_declared(Classes(context), inner, inner.qualified).sections)
        return Explanation(
            ExplanationKind.LINE, f"{place} is in the declaration of {inner.qualified}", sections
        )
    return Explanation(ExplanationKind.LINE, f"{place} is outside any function or type", (quoted,))


def _registered(context: Context, place: Place) -> list[Node]:
    """What an edge that cites this line leads to."""
    store = context.store
    start, last = context.statement(place) if is_cpp(place.file) else (place, place.line)
    words = dict.fromkeys(re.findall(r"\w{3,}", context.lines(place.tree, place.file)[place.line - 1]))
    named = [n for word in words for n in store.by_name(word, most=20) if n.kind != NodeKind.UNRESOLVED]
    leaving = [
        e for n in named if n.kind in (NodeKind.STUB, NodeKind.OPERATOR) for e in store.out_edges(n.id)
    ]
    arriving = [e for n in named if n.file == place.file for e in store.in_edges(n.id)]
    cited = [e for e in leaving + arriving if e.file == place.file and start.line <= (e.line or 0) <= last]
    return [store.node(target) for target in dict.fromkeys(edge.target for edge in cited)] or [
        node for node in named if node.kind == NodeKind.STUB
    ]
