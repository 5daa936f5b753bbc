"""Searches an index for the way from one recorded frame to the next, through frames that left no trace."""

import re
from collections.abc import Collection
from typing import NamedTuple

from opwalk.base.model import Edge, Node
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.features.live.matching import is_name_for_builtin
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.store.graph import Store

_MAX_HOPS = 10
_MAX_VISITED = 1500


class Way(NamedTuple):
    edges: tuple[Edge, ...]
    # Another way is as short, so the frames along this one are a guess.
    contested: bool = False


class Evidence(NamedTuple):
    """What the recording says about the stretch between two frames."""

    # The dispatch key that the stretch began with.
    key: str | None = None
    # The plumbing that was seen on it.
    through: frozenset[str] = frozenset()
    # Set when only operators were recorded, so that any function behind these keys may lie between.
    any_keys: re.Pattern[str] | None = None
    # The caller only handed over a lambda or a function, which something else then called.
    passed_on: bool = False


def find_ways(store: Store, source: Node, targets: Collection[str], evidence: Evidence) -> dict[str, Way]:
    """The shortest way to each of `targets`. The search ends at the depth that reaches the first of them."""
    ways = {source.id: Way(())}
    found: dict[str, Way] = {}
    # Each node, with the file that it is compiled into.
    frontier = [(source, source.file)]
    for _ in range(_MAX_HOPS):
        reached: dict[str, tuple[Way, str | None]] = {}
        for node, unit in frontier:
            before = ways[node.id]
            for edge in store.out_edges(node.id):
                if not _may_take(edge, node, evidence, first=not before.edges):
                    continue
                way, _ = reached.setdefault(edge.target, (Way((*before.edges, edge), before.contested), unit))
                if store.node(way.edges[-1].source).qualified != node.qualified:
                    reached[edge.target] = way._replace(contested=True), unit
        found = {target: reached[target][0] for target in targets if target in reached} | found
        if next(iter(targets)) in found or len(ways) > _MAX_VISITED:
            break
        store.load(reached)
        frontier = []
        for target, (way, unit) in reached.items():
            node = store.node(target)
            if target not in ways and _may_be_unseen(store, node, way.edges[-1], unit, evidence):
                ways[target] = way
                frontier.append((node, unit if _is_in_a_header(node) else node.file))
    return found


def _may_take(edge: Edge, source: Node, evidence: Evidence, first: bool) -> bool:
    if edge.kind == "backward" or edge.traits & EdgeTrait.NOT_EAGER:
        return False
    if first and evidence.passed_on:
        return edge.kind == "reference" or bool(edge.traits & EdgeTrait.LAMBDA)
    if edge.kind != "dispatch":
        return True
    if evidence.any_keys:
        return bool(evidence.any_keys.fullmatch(edge.key or ""))
    return not (first and evidence.key) or edge.key == evidence.key


def _may_be_unseen(store: Store, node: Node, edge: Edge, unit: str | None, evidence: Evidence) -> bool:
    """Whether a call could have passed through `node` and left no frame."""
    if node.kind in ("operator", "external", "unresolved", "fallthrough"):
        return False
    if node.generated or node.kind == "stub" or node.qualified in evidence.through:
        return True
    if node.plumbing:
        return bool(node.traits & NodeTrait.FORWARDS)
    # Another name for a function, or a builtin that `+` and the like reach silently.
    if node.kind == "python":
        return is_name_for_builtin(store, node)
    if evidence.any_keys:
        return not node.traits & NodeTrait.QUERY or node.kind == "binding"
    if edge.kind == "dispatch":  # a kernel can be inlined into its adapter, but not through a stub's pointer
        return store.node(edge.source).kind == "operator" and evidence.key is not None
    # The compiler inlines only what it can see.
    return node.file == unit or _is_in_a_header(node)


def _is_in_a_header(node: Node) -> bool:
    return (node.file or "").endswith(HEADER_SUFFIXES)
