"""The JSON shapes of docs/json.md."""

import json
from collections.abc import Iterable
from typing import Any

from opwalk.base.model import Arguments, DispatchTable, Edge, Graph, Node, Tree
from opwalk.view.labels import Links

FORMAT = 1
JsonObject = dict[str, object]
_NODE = (
    *("id", "kind", "name", "qualified", "tree", "file", "line", "end_line"),
    *("generated", "plumbing", "folded", "signature", "condition"),
)
_EDGE = ("kind", "tree", "file", "line", "order", "main", "key", "guard", "confidence")


def node_json(node: Node) -> JsonObject:
    return {field: getattr(node, field) for field in _NODE}


def step_json(node: Node) -> JsonObject:
    """A node in brief, as a step of a route."""
    return {field: getattr(node, field) for field in ("name", "kind", "tree", "file", "line")}


def tree_json(tree: Tree) -> JsonObject:
    return {"name": tree.name, "root": str(tree.root), "version": tree.version}


def edge_json(edge: Edge) -> JsonObject:
    fields = _EDGE if edge.certain is None else (*_EDGE, "certain", "because")
    return {"from": edge.source, "to": edge.target, **{field: getattr(edge, field) for field in fields}}


def table_json(table: DispatchTable) -> JsonObject:
    rows = [
        {
            "key": row.key,
            "reason": row.reason,
            "via": row.via,
            "dtypes": row.dtypes,
            "note": row.note,
            "kernel": row.kernel and node_json(row.kernel),
            "registration": row.registration
            and {"tree": row.registration.tree, "file": row.registration.file, "line": row.registration.line},
        }
        for row in table.rows
    ]
    return {"operator": node_json(table.operator), "rows": rows}


def with_urls(value: Any, links: Links | None) -> Any:
    """With `links`, every object that has a tree, a file and a line gains a `url`."""
    if links and isinstance(value, list):
        return [with_urls(item, links) for item in value]
    if links and isinstance(value, dict):
        if value.keys() >= {"tree", "file", "line"}:
            return {**value, "url": links.url(value["tree"], value["file"], value["line"])}
        return {name: with_urls(field, links) for name, field in value.items()}
    return value


def document(trees: Iterable[Tree], links: Links | None = None, /, **fields: object) -> str:
    """A whole JSON document: the format version, the trees in use, then `fields`."""
    listed = [tree_json(tree) for tree in trees]
    return json.dumps({"format": FORMAT, "trees": listed, **with_urls(fields, links)}) + "\n"


def graph_json(graph: Graph, links: Links | None = None) -> str:
    return document(
        graph.trees,
        links,
        roots=graph.roots,
        nodes=[node_json(node) for node in graph.nodes.values()],
        edges=[edge_json(edge) for edge in graph.edges],
        notes=graph.notes,
        **_described_json(graph),
    )


def _described_json(graph: Graph) -> JsonObject:
    if graph.evaluated is None:
        return {} if graph.calls is None else {"calls": graph.calls}
    return {
        "call": None if graph.evaluated.arguments == Arguments.UNKNOWN else graph.evaluated.text,
        "device": graph.evaluated.device,
        "raises": graph.raises and graph.raises._asdict(),
        "result": graph.result and graph.result._asdict(),
        "assumed": graph.assumed,
    }
