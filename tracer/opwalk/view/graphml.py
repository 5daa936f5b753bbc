"""Graphs as GraphML, with the fields of the JSON format, for networkx, Gephi, yEd and the like."""

from typing import BinaryIO

import networkx

from opwalk.base.model import Graph
from opwalk.view.json_format import FORMAT, JsonObject, edge_json, node_json, with_urls
from opwalk.view.labels import Links, trees_line
from opwalk.view.terminal import printable

_STRUCTURE = ("id", "from", "to")


def write_graphml(graph: Graph, stream: BinaryIO, links: Links | None = None) -> None:
    def attributes(fields: JsonObject) -> JsonObject:
        """GraphML has no null, and XML no way to hold a control character."""
        return {
            name: printable(value) if isinstance(value, str) else value
            for name, value in with_urls(fields, links).items()
            if value is not None and name not in _STRUCTURE
        }

    exported: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
    exported.graph.update(format=FORMAT, trees=printable(trees_line(graph.trees)))
    roots = set(graph.roots)
    exported.add_nodes_from(
        (node.id, attributes({**node_json(node), "root": node.id in roots})) for node in graph.nodes.values()
    )
    for number, edge in enumerate(graph.edges):
        # An edge's id must be unique in the document; and `key` means that id to networkx.
        fields = edge_json(edge)
        fields["dispatch_key"] = fields.pop("key")
        exported.add_edge(edge.source, edge.target, f"e{number}", **attributes(fields))
    networkx.write_graphml_xml(exported, stream)
