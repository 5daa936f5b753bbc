"""A run as the graph of docs/json.md. Each step is a node of its own, so the graph is a tree."""

from collections import Counter

import msgspec

from opwalk.base.model import Edge, EdgeKind
from opwalk.base.run import Run, Step, walk
from opwalk.view.json_format import JsonObject, document, edge_json, node_json


def run_json(run: Run, **more: object) -> str:
    roots: list[str] = []
    nodes: list[JsonObject] = []
    edges: list[JsonObject] = []
    ancestors: list[tuple[str, Step]] = []
    children_seen: Counter[str] = Counter()
    for number, (depth, step) in enumerate(walk(run.roots)):
        name = f"s{number}"
        nodes.append(_node(name, step))
        del ancestors[depth:]
        if ancestors:
            source, parent = ancestors[-1]
            edges.append(_edge(source, parent, name, step, children_seen[source]))
            children_seen[source] += 1
        else:
            roots.append(name)
        ancestors.append((name, step))
    facts = ("code", "method", "framework", "version", "status", "message")
    return document(
        run.trees,
        roots=roots,
        nodes=nodes,
        edges=edges,
        notes=[*run.recording.notes, *run.warnings],
        run={name: getattr(run.recording, name) for name in facts},
        handles=msgspec.to_builtins(run.recording.handles),
        **more,
    )


def _node(name: str, step: Step) -> JsonObject:
    frame = step.frame
    origin = frame and (f"{frame.file}:{frame.line}" if frame.line else frame.file)
    return node_json(step.node._replace(id=name)) | {
        "observed": step.observed,
        "count": step.count,
        "looped": step.looped,
        "ending": step.ending,
        "thread": step.thread,
        "keys": step.keys,
        "detail": step.detail,
        "aliases": step.aliases,
        "origin": origin or None,
        "part": step.part or None,
    }


def _edge(source: str, parent: Step, target: str, step: Step, order: int) -> JsonObject:
    edge = step.edge or Edge(source, target, _kind(parent, step))
    edge = edge._replace(source=source, target=target, order=order)
    fields = edge_json(edge._replace(main=step.is_main, key=step.key or edge.key))
    fields["observed"] = parent.observed and step.observed
    if step.observed and not step.node.plumbing:
        fields |= {"predicted": step.predicted, "through": [frame.qualified for frame in step.through]}
    return fields


def _kind(parent: Step, step: Step) -> EdgeKind:
    if step.key:
        return EdgeKind.DISPATCH
    if step.node.kind == "kernel":
        return EdgeKind.LAUNCH
    return EdgeKind.BIND if step.node.kind == "binding" and parent.node.kind == "python" else EdgeKind.CALL
