"""The JSON shapes of docs/json.md."""

import json
from collections.abc import Iterable

from opwalk.model import Edge, Graph, Node, Tree
from opwalk.query.table import DispatchTable

FORMAT = 1
JsonObject = dict[str, object]


def node_json(node: Node) -> JsonObject:
    return {
        "id": node.id,
        "kind": node.kind,
        "name": node.name,
        "qualified": node.qualified,
        "tree": node.tree,
        "file": node.file,
        "line": node.line,
        "end_line": node.end_line,
        "generated": node.generated,
        "plumbing": node.plumbing,
        "folded": node.folded,
        "signature": node.signature,
        "condition": node.condition,
    }


def edge_json(edge: Edge) -> JsonObject:
    return {
        "from": edge.source,
        "to": edge.target,
        "kind": edge.kind,
        "tree": edge.tree,
        "file": edge.file,
        "line": edge.line,
        "order": edge.order,
        "main": edge.main,
        "key": edge.key,
        "guard": edge.guard,
        "confidence": edge.confidence,
    }


def table_json(table: DispatchTable) -> JsonObject:
    rows = [
        {
            "key": row.key,
            "reason": row.reason,
            "via": row.via,
            "kernel": row.kernel and node_json(row.kernel),
            "registration": row.registration
            and {"tree": row.registration.tree, "file": row.registration.file, "line": row.registration.line},
        }
        for row in table.rows
    ]
    return {"operator": node_json(table.operator), "rows": rows}


def document(trees: Iterable[Tree], **fields: object) -> str:
    """A whole JSON document: the format version, the trees in use, then `fields`."""
    listed = [{"name": tree.name, "root": str(tree.root), "version": tree.version} for tree in trees]
    return json.dumps({"format": FORMAT, "trees": listed, **fields}) + "\n"


def graph_json(graph: Graph) -> str:
    return document(
        graph.trees,
        roots=graph.roots,
        nodes=[node_json(node) for node in graph.nodes.values()],
        edges=[edge_json(edge) for edge in graph.edges],
        notes=graph.notes,
    )
