"""Conditions over named switches, such as a build's options, kept as decision diagrams.

Equal conditions are one object, so `a & ~b is NEVER` says that `a` implies `b`.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import combinations
from weakref import WeakValueDictionary

from opwalk.base import limits

Case = tuple[tuple[str, bool], ...]  # switches, each on or off
EQUALS = " == "  # of switches named `X == 'a'` and `X == 'b'`, at most one is on


class Condition:
    """Combining two raises TimeoutError when it takes too many steps."""

    __slots__ = ("__weakref__", "off", "on", "switch")

    def __init__(self, switch: str, off: "Condition | None" = None, on: "Condition | None" = None) -> None:
        self.switch = switch
        self.off = off or self
        self.on = on or self

    def __and__(self, other: "Condition") -> "Condition":
        return _combined(self, other, NEVER)

    def __or__(self, other: "Condition") -> "Condition":
        return _combined(self, ALWAYS, other)

    def __invert__(self) -> "Condition":
        return _combined(self, NEVER, ALWAYS)

    def cases(self) -> Iterator[Case]:
        """The ways in which it holds, which do not overlap."""
        if self is ALWAYS:
            yield ()
        elif self is not NEVER:
            for value, branch in ((False, self.off), (True, self.on)):
                yield from (((self.switch, value), *rest) for rest in branch.cases())

    def switches(self) -> set[str]:
        seen, pending = {ALWAYS, NEVER}, [self]
        while pending:
            if (condition := pending.pop()) not in seen:
                seen.add(condition)
                pending += (condition.off, condition.on)
        return {condition.switch for condition in seen - {ALWAYS, NEVER}}


ALWAYS, NEVER = Condition(""), Condition("")
_made: WeakValueDictionary[tuple[str, Condition, Condition], Condition] = WeakValueDictionary()
_making = threading.Lock()


class _Work(threading.local):
    steps = 0
    known: dict[tuple[Condition, ...], Condition] | None = None


_work = _Work()


@contextmanager
def bounded() -> Iterator[None]:
    """All the combining inside it counts as one. Steps, not seconds, so that every machine agrees."""
    outer, _work.known, _work.steps = _work.known, {}, 0
    try:
        yield
    finally:
        _work.known = outer


def _made_of(name: str, off: Condition, on: Condition) -> Condition:
    if off is on:
        return on
    with _making:
        return _made.setdefault((name, off, on), Condition(name, off, on))


def _combined(test: Condition, yes: Condition, no: Condition) -> Condition:
    if _work.known is None:
        return _choose(test, yes, no, {})
    _work.steps += 1
    if _work.steps > limits.BUILD_STEPS:
        raise TimeoutError
    return _choose(test, yes, no, _work.known)


def _choose(
    test: Condition, yes: Condition, no: Condition, known: dict[tuple[Condition, ...], Condition]
) -> Condition:
    if test is ALWAYS or yes is no:
        return yes
    if test is NEVER:
        return no
    if yes is ALWAYS and no is NEVER:
        return test
    if (parts := (test, yes, no)) not in known:
        if len(known) > limits.CONDITION_STEPS:
            raise TimeoutError
        first = min(part.switch for part in parts if part.switch)
        off = [part.off if part.switch == first else part for part in parts]
        on = [part.on if part.switch == first else part for part in parts]
        known[parts] = _made_of(
            first, _choose(off[0], off[1], off[2], known), _choose(on[0], on[1], on[2], known)
        )
    return known[parts]


def switch(name: str) -> Condition:
    return _made_of(name or "?", NEVER, ALWAYS)


def constant(holds: bool) -> Condition:
    return ALWAYS if holds else NEVER


def all_of(conditions: Iterable[Condition]) -> Condition:
    return reduce(Condition.__and__, conditions, ALWAYS)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return reduce(Condition.__or__, conditions, NEVER)


def from_cases(cases: Iterable[Case]) -> Condition:
    return any_of(all_of(switch(name) if on else ~switch(name) for name, on in case) for case in cases)


def example(condition: Condition, impossible: Iterable[Condition] = ()) -> Case | None:
    """A few settings that are enough for it to hold, and that nothing rules out. None if there are none."""
    names = condition.switches()
    related = [each for each in impossible if each.switches() & names]
    compared = sorted(name for name in names.union(*(each.switches() for each in related)) if EQUALS in name)
    for first, second in combinations(compared, 2):
        if first.rpartition(EQUALS)[0] == second.rpartition(EQUALS)[0]:
            related.append(switch(first) & switch(second))
    allowed = ~any_of(related)
    case = next((condition & allowed).cases(), None)
    # Settings that are off say less, so they are the first to be dropped.
    for setting in sorted(case or (), key=lambda setting: setting[1]):
        shorter = tuple(other for other in case or () if other != setting)
        if from_cases([shorter]) & allowed & ~condition is NEVER:
            case = shorter
    return case
