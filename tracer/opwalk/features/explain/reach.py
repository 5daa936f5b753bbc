"""How Python gets to a place, kept short: one route, and the other names in a line."""

import re
from collections.abc import Sequence

from opwalk.base.explanation import Entry, Section
from opwalk.base.model import Edge, Graph, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.features.explain.entries import listed
from opwalk.features.explain.rules import Context
from opwalk.query.callers import arriving, callers
from opwalk.query.hops import Hops
from opwalk.query.routes import Routes
from opwalk.store.graph import Store

_MOST_NAMES = 8
_MOST_SEARCHED = 150


def reaching(context: Context, nodes: Sequence[Node], device: str | None = None) -> Graph:
    """As `callers`, but an operator that the function is named after leads, however far up it is."""
    store, device = context.store, device or context.device(nodes[0].file)
    graph = callers(store, nodes, device, everything=False)
    on_main = [_stem(graph.nodes[edge.source]) for edge in graph.edges if edge.main]
    path = _from_operator(store, nodes, device, forward=any("backward" in stem for stem in on_main))
    if not path or _stem(store.node(path[0].source)) in on_main:
        return graph
    above = callers(store, [store.node(path[0].source)], device, everything=False)
    routes = Routes(store)
    routes.add_root(store.node(above.roots[0]))
    routes.add([*(edge for edge in above.edges if edge.main), *path], main=True)
    for other in (above, graph):
        for root in other.roots[: _MOST_NAMES // 2]:
            routes.add_root(other.nodes[root])
        routes.add(other.edges)
    return routes.graph()


def _stem(node: Node) -> str:
    name = node.qualified.partition("::")[2].partition(".")[0]
    return name.strip("_") if node.kind == NodeKind.OPERATOR else ""


def _from_operator(store: Store, nodes: Sequence[Node], device: str | None, *, forward: bool) -> list[Edge]:
    """The hops down from the operator whose name is the longest part of the function's own.

    With `forward`, the nearest operator that is not a backward will do as well.
    """
    if nodes[0].kind not in (NodeKind.FUNCTION, NodeKind.KERNEL, NodeKind.STUB):
        return []
    words = "_" + re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", nodes[0].name).lower() + "_"
    hops, pending = Hops(store, device), list(nodes)
    paths: dict[str, list[Edge]] = {node.id: [] for node in nodes}
    operators = []
    for node in pending:
        for hop in arriving(hops, node) if len(paths) < _MOST_SEARCHED else ():
            if hop.node.id not in paths:
                paths[hop.node.id] = [hop.edge, *paths[node.id]]
                if hop.node.kind in (NodeKind.FUNCTION, NodeKind.STUB, NodeKind.KERNEL):
                    pending.append(hop.node)
                elif hop.node.kind == NodeKind.OPERATOR:
                    operators.append(hop.node)
    namesakes = [operator for operator in operators if f"_{_stem(operator)}_" in words]
    best = max(namesakes, key=lambda node: (len(_stem(node)), hops.weights.overload(node)), default=None)
    if best is None and forward and "backward" not in words:
        best = next((operator for operator in operators if "backward" not in _stem(operator)), None)
    return paths[best.id] if best else []


def public_names(graph: Graph) -> list[str]:
    """Nearest first. A name deep in a subpackage that merely uses another public name is left out."""
    onward = {edge.source: edge.target for edge in reversed(graph.edges)}
    public = {key: node for key, node in graph.nodes.items() if node.traits & NodeTrait.PUBLIC}

    def is_user(key: str) -> bool:
        passed = {key}
        while (key := onward.get(key, "")) and key not in passed:
            passed.add(key)
        return len(passed & public.keys()) > 1

    return [node.name for key, node in public.items() if node.name.count(".") < 2 or not is_user(key)]


def name_entries(graph: Graph, depth: int = 0) -> list[Entry]:
    nodes = graph.nodes.values()
    groups = {
        "public names": public_names(graph),
        "operators": [node.qualified for node in nodes if node.kind == NodeKind.OPERATOR],
        "backward of": [node.name for node in nodes if node.kind == NodeKind.DERIVATIVE],
    }
    texts = {label: listed(list(dict.fromkeys(names)), _MOST_NAMES) for label, names in groups.items()}
    return [Entry(f"{label}: {text}", depth=depth) for label, text in texts.items() if text]


def reach_section(context: Context, nodes: Sequence[Node], device: str | None = None) -> Section:
    graph = reaching(context, nodes, device)
    entries = name_entries(graph)
    if not public_names(graph):
        entries.insert(0, Entry("no public Python name was found to reach it"))
    return Section("Reached from", tuple(entries), graph=main_route(graph))


def main_route(graph: Graph) -> Graph | None:
    edges = tuple(edge for edge in graph.edges if edge.main)
    kept = {end: graph.nodes[end]._replace(folded=0) for e in edges for end in (e.source, e.target)}
    return Graph(graph.trees, (edges[0].source,), kept, edges) if edges else None
