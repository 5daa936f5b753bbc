"""What each of an operator's kernels can call, up to the next operator, for comparing two trees."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple, Self

from opwalk.base.changes import Change, ChangeKind
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.features.changes.rules import ChangeRules, placeless_name
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

# A function with this many callers is named and not entered: a change in it is not each caller's.
_CALLERS_OF_A_UTILITY = 20
_INCIDENTAL = NodeTrait.QUERY | NodeTrait.SPECIAL_MEMBER | NodeTrait.VIEW | NodeTrait.PLACEHOLDER
_TELLING_FIRST = (NodeKind.KERNEL, NodeKind.EXTERNAL, NodeKind.STUB, NodeKind.OPERATOR)


class Course(NamedTuple):
    kernels: frozenset[str]
    passes: Mapping[str, NodeKind]  # by name


class Courses:
    def __init__(self, store: Store, rules: ChangeRules, utilities: set[str]) -> None:
        self._store = store
        self._rules = rules
        self._query = rules_of(store)
        self._utilities = utilities
        self._utility_classes = {name.rpartition("::")[0] for name in utilities if "::" in name}
        self._callees = cache(self._find_callees)
        self._passed = cache(self._find_passed)

    @classmethod
    def of_both(cls, old: Store, new: Store, rules: ChangeRules) -> tuple[Self, Self]:
        """What is a utility in one tree is one in both, or a new caller would seem to change other routes."""
        utilities = {
            placeless_name(node) for store in (old, new) for node in store.called_by(_CALLERS_OF_A_UTILITY)
        }
        return cls(old, rules, utilities), cls(new, rules, utilities)

    def of(self, operator: Node) -> dict[str, Course]:
        """By dispatch key."""
        by_key: dict[str, list[Node]] = {}
        for edge in self._store.out_edges(operator.id):
            if edge.kind == EdgeKind.DISPATCH and edge.key and self._rules.is_usual(edge):
                kernel = self._store.node(edge.target)
                # For no device in particular, a generated kernel only repeats another's route.
                if not kernel.generated or self._query.device_of_key(edge.key):
                    by_key.setdefault(edge.key, []).append(kernel)
        courses = {}
        for key, kernels in by_key.items():
            device = self._query.device_of_key(key)
            passes = {name: kind for k in kernels for name, kind in self._passed(k.id, device).items()}
            courses[key] = Course(frozenset(map(placeless_name, kernels)), passes)
        return courses

    def _find_passed(self, kernel: str, device: str | None) -> dict[str, NodeKind]:
        passed: dict[str, NodeKind] = {}
        pending, seen = [kernel], {kernel}
        for caller in pending:
            for callee, name, only_for in self._callees(caller):
                if callee.id in seen or (device and only_for and only_for != device):
                    continue
                seen.add(callee.id)
                if not callee.generated or callee.kind != NodeKind.FUNCTION:
                    passed[name] = callee.kind
                if callee.kind != NodeKind.OPERATOR and name not in self._utilities:
                    pending.append(callee.id)
        return passed

    def _find_callees(self, caller: str) -> list[tuple[Node, str, str | None]]:
        """Each with its name, and the device for which a stub chooses it."""
        edges = [edge for edge in self._store.out_edges(caller) if _is_work(edge)]
        self._store.load(edge.target for edge in edges)
        callees = ((self._store.node(edge.target), edge.key) for edge in edges)
        return [
            (callee, placeless_name(callee), self._query.device_of_key(key) if key else None)
            for callee, key in dict.fromkeys(callees)
            if not self._is_incidental(callee)
        ]

    def _is_incidental(self, callee: Node) -> bool:
        is_method = (
            callee.traits & NodeTrait.METHOD and callee.name.rpartition("::")[0] in self._utility_classes
        )
        return bool(callee.traits & _INCIDENTAL or is_method or (callee.plumbing and not callee.generated))


def _is_work(edge: Edge) -> bool:
    return edge.kind != EdgeKind.BACKWARD and not edge.traits & EdgeTrait.CHECK


def changed_courses(name: str, before: Mapping[str, Course], after: Mapping[str, Course]) -> Iterator[Change]:
    """Another kernel is a change of dispatch, and is not reported again as one of route."""
    for key, new in after.items():
        old = before.get(key)
        if old and old.kernels == new.kernels and old.passes.keys() != new.passes.keys():
            yield Change(name, ChangeKind.ROUTE, _only_in(old, new), _only_in(new, old), key)


def _only_in(course: Course, other: Course) -> str | None:
    def rank(name: str) -> tuple[int, str]:
        kind = course.passes[name]
        return _TELLING_FIRST.index(kind) if kind in _TELLING_FIRST else len(_TELLING_FIRST), name

    return ", ".join(sorted(course.passes.keys() - other.passes.keys(), key=rank)) or None
