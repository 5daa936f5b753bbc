"""How Python gets to a place, kept short: one route, and the other names in a line."""

from collections.abc import Sequence

from opwalk.devices import device_of_file
from opwalk.explain.model import Entry, Section, listed
from opwalk.model import Graph, Node
from opwalk.query.callers import callers
from opwalk.store.graph import Store
from opwalk.traits import NodeTrait

_MOST_NAMES = 8


def reaching(store: Store, nodes: Sequence[Node], device: str | None = None) -> Graph:
    return callers(store, nodes, device or device_of_file(nodes[0].file or ""), everything=False)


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
        "operators": [node.qualified for node in nodes if node.kind == "operator"],
        "backward of": [node.name for node in nodes if node.kind == "derivative"],
    }
    return [
        Entry(f"{label}: {listed(list(dict.fromkeys(names)), _MOST_NAMES)}", depth=depth)
        for label, names in groups.items()
        if names
    ]


def reach_section(store: Store, nodes: Sequence[Node], device: str | None = None) -> Section:
    graph = reaching(store, nodes, device)
    entries = name_entries(graph)
    if not public_names(graph):
        entries.insert(0, Entry("no public Python name was found to reach it"))
    edges = tuple(edge for edge in graph.edges if edge.main)
    kept = {end: graph.nodes[end]._replace(folded=0) for e in edges for end in (e.source, e.target)}
    route = Graph(graph.trees, graph.roots[:1], kept, edges) if edges else None
    return Section("Reached from", tuple(entries), graph=route)
