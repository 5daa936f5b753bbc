"""`FILE:LINE`, or a pasted line of code: what holds it, what it calls, and how Python gets there."""

import re

from opwalk.base.errors import NotFoundError
from opwalk.base.explained import Cited, Line, citation
from opwalk.base.model import Node, NodeKind, Place, place_of
from opwalk.features.explain.code.classes import Classes, Declared
from opwalk.features.explain.code.conversions import conversions
from opwalk.features.explain.code.names import explain_nodes
from opwalk.features.explain.code.types import explain_declared
from opwalk.features.explain.reach import reach_of
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import is_cpp
from opwalk.query.names import find_file

_LOCATIONS = (
    re.compile(r"(\S+\.\w+)(?::|#L)(\d{1,9})(?:-L?\d+|:\d+)?:?"),
    re.compile(r"(\S+\.\w+):(\d{1,9}):\d+: .*"),  # a compiler's message
    re.compile(r"(\S+\.(?:cpp|cc|cuh?|h))\((\d{1,9})\):?"),
    re.compile(r"([^/]*/.+\.\w+):(\d{1,9})"),
    re.compile(r'File "(.+)", line (\d{1,9}).*'),
)
_MOST_TWINS = 50
_SHORTEST_CODE = 8


def explain_location(context: Context, text: str) -> Line | None:
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _LOCATIONS)), None)
    if found is None or (" " in found[1] and not text.startswith(("File", "/", ".", "~"))):
        return None
    tree, path = find_file(context.store, found[1])
    lines = context.lines(tree, path)
    count = len(lines) - (not lines[-1])
    if not 1 <= int(found[2]) <= count:
        raise NotFoundError(f"{path} has {count} lines, so there is no line {found[2]}")
    return explain_line(context, Place(tree, path, int(found[2])))


def explain_code(context: Context, text: str) -> Line | None:
    """A line, or part of one, copied from the source."""
    wanted = text.partition("\n")[0].strip()
    if len(wanted) < _SHORTEST_CODE or not re.search(r"\w[(\[]|[;=]", wanted):
        return None
    places = [at for at, line in context.lines_with(wanted) if not re.match(r"\s*(//|#\s|/?\*|>>>)", line)]
    if not places:
        return None
    holders = [(place, context.holders(place)) for place in places[1:_MOST_TWINS]]
    twins = tuple(citation(nodes[0], place) if nodes else Cited("", place) for place, nodes in holders)
    return explain_line(context, places[0])._replace(twins=twins)


def explain_line(context: Context, place: Place) -> Line:
    holders, quote = context.holders(place) or _just_below(context, place), context.quote(place)
    if holders and holders[0].kind in (NodeKind.OPERATOR, NodeKind.DERIVATIVE):
        return Line(quote, holders[0], subject=explain_nodes(context, holders[:1]))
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
    distinct = {edge.target: edge for edge in reversed(calls or nearby)}
    return Line(
        quote,
        holder,
        tuple((edge, context.store.node(edge.target)) for edge in sorted(distinct.values(), key=edges.index)),
        None if calls else (first, last),
        context.rules.signatures(context, holder, asked),
        conversions(context, holder, range(first, last + 1)),
        reach_of(context, holders),
    )


def _just_below(context: Context, place: Place) -> list[Node]:
    """A definition whose `template`, return type or decorator the line is."""
    if not context.lines(place.tree, place.file)[place.line - 1].strip():
        return []
    last = context.statement(place)[1] if is_cpp(place.file) else place.line + 1
    return context.holders(place._replace(line=last))


def _outside_functions(context: Context, place: Place) -> Line:
    """A declaration, a registration or a row of a table."""
    facts, line = context.facts(place.tree, place.file), Line(context.quote(place))
    around = [found for found in facts.types if found.line <= place.line <= found.end_line]
    prototype = next((f for f in facts.functions if f.line <= place.line <= f.end_line), None)
    named = context.store.by_qualified(prototype.qualified) if prototype else _registered(context, place)
    if named := [node for node in named if place_of(node)]:
        return line._replace(subject=explain_nodes(context, named), is_prototype=bool(prototype))
    if around:
        inner = max(around, key=lambda found: found.line)
        declared = Declared(inner, place._replace(line=inner.line))
        return line._replace(subject=explain_declared(Classes(context), declared, declared.qualified))
    return line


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
