"""Graphs as Graphviz DOT and as Mermaid flowcharts. Text from a tree stays text in both."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from opwalk.base.model import Edge, Graph, Node
from opwalk.base.text import shorten
from opwalk.view.labels import Links, hop_label, is_doubtful, kind_label, remarks
from opwalk.view.terminal import printable

_FILLS = {
    "python": "#d9f2d9",
    "binding": "#dbe7fb",
    "operator": "#fdf0c4",
    "stub": "#eedcf7",
    "derivative": "#eedcf7",
    "kernel": "#fbdcd9",
    "external": "#d5f1f2",
}
_PLAIN_FILL = "#f4f4f4"
_LONGEST_LINE = 100
_LONGEST_HOP = 60
# Mermaid refuses a diagram past either of these, unless the page that shows it raises them.
_MERMAID_CHARS, _MERMAID_EDGES = 50_000, 500
# Mermaid reads labels as HTML and Markdown. Plain punctuation is kept, so that the source stays legible.
_MERMAID_SPECIAL = re.compile(r"(?!(?<=[^\W_])_[^\W_]|::|(?<=:):|:\d|(?<=\S)[-+])(?:[^\w .,/()=]|_)")


def _node_lines(node: Node) -> list[str]:
    kind = ", ".join(filter(None, [kind_label(node), f"{node.folded} folded" if node.folded else ""]))
    lines = (node.name, kind, f"{node.file.rpartition('/')[2]}:{node.line}" if node.file else "")
    return [shorten(printable(line), _LONGEST_LINE) for line in lines if line]


def _hop(graph: Graph, edge: Edge) -> str:
    return shorten(printable(hop_label(edge, graph.nodes[edge.target])), _LONGEST_HOP)


def _short_ids(graph: Graph) -> dict[str, str]:
    return {identifier: f"n{number}" for number, identifier in enumerate(graph.nodes)}


def dot(graph: Graph, links: Links | None = None) -> Iterator[str]:
    """Yields lines. The main route is bold, and a hop that is not certain is dashed."""
    ids = _short_ids(graph)
    yield "digraph opwalk {"
    yield '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];'
    yield '  edge [fontname="Helvetica", fontsize=9];'
    for node in graph.nodes.values():
        attributes = [
            f"label={_dot_string(*_node_lines(node))}",
            f'fillcolor="{_FILLS.get(node.kind, _PLAIN_FILL)}"',
        ]
        if url := links and links.url(node.tree, node.file, node.line):
            attributes.append(f"URL={_dot_string(url)}")
        yield f"  {ids[node.id]} [{', '.join(attributes)}];"
    for edge in graph.edges:
        attributes = [f"label={_dot_string(hop)}"] if (hop := _hop(graph, edge)) else []
        attributes += ["penwidth=2.5"] * edge.main + ["style=dashed"] * is_doubtful(edge)
        listed = f" [{', '.join(attributes)}]" if attributes else ""
        yield f"  {ids[edge.source]} -> {ids[edge.target]}{listed};"
    yield from (f"  // note: {printable(note)}." for note in remarks(graph))
    yield "}"


def _dot_string(*lines: str) -> str:
    """Graphviz expands backslash sequences and HTML entities even inside quotes."""
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def mermaid(graph: Graph, links: Links | None = None) -> Iterator[str]:
    """Yields lines. The main route is thick, and any other hop that is not certain is dotted."""
    ids = _short_ids(graph)
    yield "flowchart TD"
    for node in graph.nodes.values():
        style = f":::{node.kind}" if node.kind in _FILLS else ""
        yield f'  {ids[node.id]}["{"<br/>".join(map(_mermaid_text, _node_lines(node)))}"]{style}'
        if url := links and links.url(node.tree, node.file, node.line):
            yield f'  click {ids[node.id]} href "{url}"'
    for edge in graph.edges:
        arrow = "==>" if edge.main else "-.->" if is_doubtful(edge) else "-->"
        label = f'|"{_mermaid_text(hop)}"|' if (hop := _hop(graph, edge)) else ""
        yield f"  {ids[edge.source]} {arrow}{label} {ids[edge.target]}"
    kinds = {node.kind for node in graph.nodes.values()}
    yield from (f"  classDef {kind} fill:{fill},color:#000" for kind, fill in _FILLS.items() if kind in kinds)
    yield from (f"  %% note: {_mermaid_text(printable(note))}" for note in remarks(graph))


def drawable_mermaid(graph: Graph, links: Links | None = None) -> list[str]:
    """As much as Mermaid agrees to draw: the main route, then the hops nearest to the start."""
    hops = _nearest_first(graph)

    def lines(count: int) -> list[str]:
        if count >= len(graph.edges):
            return list(mermaid(graph, links))
        kept = set(hops[:count])
        ends = {end for edge in kept for end in (edge.source, edge.target)}
        nodes = {identifier: node for identifier, node in graph.nodes.items() if identifier in ends}
        part = graph._replace(nodes=nodes, edges=tuple(edge for edge in graph.edges if edge in kept))
        rest = (
            f"{len(graph.edges) - count} more hops exceed the limits of Mermaid. The dot format has them all."
        )
        return [*mermaid(part, links), f'  n{len(nodes)}["{rest}"]']

    def is_too_long(count: int) -> bool:
        # JavaScript counts UTF-16 units, each of two bytes.
        return len("\n".join(lines(count)).encode("utf-16")) > 2 * _MERMAID_CHARS

    most = min(len(graph.edges), _MERMAID_EDGES)
    return lines(bisect_left(range(1, most), True, key=is_too_long) if is_too_long(most) else most)


def _nearest_first(graph: Graph) -> list[Edge]:
    leaving: dict[str, list[Edge]] = {}
    for edge in graph.edges:
        leaving.setdefault(edge.source, []).append(edge)
    # Each of many roots is followed to its end in turn, since a stump of each would say nothing.
    hops = [edge for edge in graph.edges if edge.main]
    for root in graph.roots:
        reached = [root]
        for source in reached:
            edges = leaving.pop(source, [])
            hops += [edge for edge in edges if not edge.main]
            reached += [edge.target for edge in edges]
    return hops + [edge for edges in leaving.values() for edge in edges if not edge.main]


def _mermaid_text(text: str) -> str:
    return _MERMAID_SPECIAL.sub(lambda match: f"#{ord(match[0])};", text)
