"""Graphs as Markdown, for an issue or a forum post. Text from a tree is always inside a code span."""

import re
from collections.abc import Iterator

from opwalk.base.model import Edge, Graph, Node
from opwalk.view.chains import chains
from opwalk.view.labels import Links, hop_label, kind_label, place, remarks
from opwalk.view.terminal import printable

_BACKTICKS = re.compile("`+")


def markdown(graph: Graph, links: Links | None = None) -> Iterator[str]:
    """Yields lines: one numbered list for each chain. Locations are links wherever the commit is known."""
    for position, chain in enumerate(chains(graph)):
        if position:
            yield from ("", f"Also from {code_span(chain.origin.name)}:" if chain.origin else "Also:", "")
        for number, (edge, node) in enumerate(chain.steps, 1):
            rejoins = chain.rejoins and number == len(chain.steps)
            details = ["as above"] if rejoins else _details(node, edge, links)
            why = hop_label(edge, node) if edge else ""
            yield f"{number}. " + " · ".join(
                filter(None, [f"**{code_span(node.name)}**", *details, code_span(why)])
            )
    for note in remarks(graph):
        yield from ("", f"> Note: {code_span(note)}")


def _details(node: Node, edge: Edge | None, links: Links | None) -> list[str]:
    tree, file, line = place(node, edge)
    location = code_span(f"{file}:{line}") if file else ""
    url = links and links.url(tree, file, line)
    return [kind_label(node), f"[{location}]({url})" if url else location]


def code_span(text: str) -> str:
    text = printable(text).strip()
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=0) + 1)
    padding = " " * (len(fence) > 1)
    return text and f"{fence}{padding}{text}{padding}{fence}"
