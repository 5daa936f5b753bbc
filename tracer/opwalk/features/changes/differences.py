"""How two trees' operators differ. Everything is compared by name, so files and lines do not count."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from opwalk.base.changes import Change, ChangeKind
from opwalk.base.model import Graph, place_of
from opwalk.features.changes.courses import Courses, changed_courses
from opwalk.features.changes.rules import ChangeRules, Declared
from opwalk.store.graph import Store

_ORDER = {kind: position for position, kind in enumerate(ChangeKind)}


def changes_between(old: Store, new: Store, rules: ChangeRules, routes: Sequence[Graph] = ()) -> list[Change]:
    """By kind, and then by operator with the largest namespace first. With `routes`, only what is on them."""
    before, after = rules.declared(old), rules.declared(new)
    old_nodes, nodes = ({node.qualified: node for node in rules.operators(store)} for store in (old, new))
    old_courses, new_courses = Courses.of_both(old, new, rules)
    is_alike = old.sources[0].layout.compiled == new.sources[0].layout.compiled
    names = before.keys() | after.keys()
    sizes = Counter(name.partition("::")[0] for name in names)
    if routes:
        names &= {node.qualified for graph in routes for node in graph.nodes.values()}
    changes = []
    for name in sorted(names, key=lambda name: (-sizes[name.partition("::")[0]], name)):
        node = nodes.get(name)
        found = list(_declared_changes(name, before.get(name), after.get(name)))
        if node and name in old_nodes and is_alike:
            found += changed_courses(name, old_courses.of(old_nodes[name]), new_courses.of(node))
        changes += [change._replace(place=place_of(node)) for change in _grouped(_taken(found, routes))]
    return sorted(changes, key=lambda change: _ORDER[change.kind])


def _taken(changes: list[Change], routes: Sequence[Graph]) -> list[Change]:
    """Without those for dispatch keys that the routes do not take."""
    keys = {edge.key for graph in routes for edge in graph.edges}
    by_key = (ChangeKind.DISPATCH, ChangeKind.ROUTE)
    return [change for change in changes if not routes or change.kind not in by_key or change.key in keys]


def _declared_changes(name: str, before: Declared | None, after: Declared | None) -> Iterator[Change]:
    if before and after and not (before.made_from or after.made_from):
        if before.schema.split() != after.schema.split():
            yield Change(name, ChangeKind.SCHEMA, before.schema, after.schema)
        yield from _changed_parts(name, ChangeKind.DISPATCH, before.dispatch, after.dispatch)
        yield from _changed_parts(name, ChangeKind.DERIVATIVE, before.derivative, after.derivative)
    elif after and not after.made_from:
        yield Change(name, ChangeKind.ADDED, _generated(before), after.schema)
    elif before and not before.made_from:
        yield Change(name, ChangeKind.REMOVED, before.schema, _generated(after))


def _generated(declared: Declared | None) -> str | None:
    return f"generated from {declared.made_from}" if declared else None


def _changed_parts(
    name: str, kind: ChangeKind, before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[Change]:
    for key in {**before, **after}:
        if before.get(key) != after.get(key):
            yield Change(name, kind, before.get(key), after.get(key), key or None)


def _grouped(changes: list[Change]) -> Iterator[Change]:
    """One change for the keys that changed alike."""
    keys: dict[Change, list[str]] = {}
    for change in changes:
        keys.setdefault(change._replace(key=None), []).extend(filter(None, [change.key]))
    return (change._replace(key=", ".join(listed) or None) for change, listed in keys.items())
