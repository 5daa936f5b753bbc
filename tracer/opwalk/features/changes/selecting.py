"""Chooses the tests that use the names which a change reaches, and a few commands that run them."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from opwalk.base.changes import AffectedTest
from opwalk.base.model import Node, NodeKind, Place
from opwalk.base.names import last_part, name_words
from opwalk.base.traits import NodeTrait
from opwalk.features.changes.edits import Edit
from opwalk.features.changes.reach import Way
from opwalk.features.changes.reading_tests import OWN, Entry, Function, ReadTests
from opwalk.features.changes.suite import is_test_file
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_MOST_COMMANDS = 6
_MOST_KEYWORDS = 40
_RUNNERS_OF_AN_ENTRY = 3
_FILTERS = frozenset({"filter", "if"})  # such a test may not take the entry
# How closely a test is about what it uses. The first three are worth running first.
_EDITED, _NAMED_AFTER, _FROM_TABLE, _MERELY_USES = range(4)


class Selected(NamedTuple):
    closeness: int
    rank: tuple[int, ...]
    test: AffectedTest
    keyword: str  # what picks it on the command line
    device: str | None  # the one to pick it for, if a copy is made for each


class Selector:
    def __init__(self, store: Store, ways: Sequence[Way], edits: Sequence[Edit]) -> None:
        """`ways` are nearest first."""
        self._store = store
        self._query = rules_of(store)
        self._edits = {(edit.tree, edit.path): edit for edit in edits}
        self._ways: dict[str, tuple[int, Way]] = {}
        self._words: set[str] = set()
        for position, way in enumerate(ways):
            for node in self._spellings(way.node):
                self._ways.setdefault(node.id, (position, way))
                self._words.add(last_part(node.name))
        self._way_of = cache(self._look_up)

    def _spellings(self, node: Node) -> Iterator[Node]:
        """A test reaches a method by making an object of its class."""
        if node.kind in (NodeKind.PYTHON, NodeKind.OPERATOR, NodeKind.KERNEL):
            yield node
        owner = (
            node.qualified.rpartition(".")[0] if node.kind == NodeKind.PYTHON and not node.generated else ""
        )
        if owner and last_part(owner) != self._query.tensor_class:
            yield from (each for each in self._store.by_qualified(owner) if each.traits & NodeTrait.CLASS)

    def _look_up(self, use: str) -> tuple[int, Way] | None:
        head, *rest = use.split(".")
        if self._words.isdisjoint([last_part(use), *rest[-2:]]):
            return None
        if not head:
            use = self._query.tensor_class + use
        elif "::" not in head and head != self._store.package and not self._store.symbols.python(head):
            return None
        found = (self._ways.get(node.id) for node in self._query.named(self._store, use))
        return min(filter(None, found), key=lambda each: each[0], default=None)

    def _nearest(self, uses: Sequence[str]) -> tuple[int, Way] | None:
        return min(filter(None, map(self._way_of, uses)), key=lambda each: each[0], default=None)

    def select(self, tree: int, suite: Mapping[str, ReadTests]) -> Iterator[Selected]:
        runners = _Runners(suite)
        for path, read in suite.items():
            if is_test_file(path):
                yield from self._functions(tree, path, read.functions)
            for entry in read.entries:
                yield from self._entry(Place(tree, path, entry.line), entry, runners)

    def _is_edited(self, tree: int, path: str, first: int, last: int) -> bool:
        edit = self._edits.get((tree, path))
        return edit is not None and edit.touches(first, last)

    def _functions(self, tree: int, path: str, functions: Sequence[Function]) -> Iterator[Selected]:
        hits: dict[str, tuple[int, Way] | None] = {}  # None for a function that was itself edited
        for function in functions:
            if self._is_edited(tree, path, function.line, function.end_line):
                hits[function.name] = None
            elif nearest := self._nearest(function.uses):
                hits[function.name] = nearest
        _spread_from_helpers(functions, hits)
        for function in functions:
            if function.name in hits and function.own_name.startswith("test"):
                position, way = hits[function.name] or (0, None)
                if not way or self._may_run(path, way.devices, function.only_on, function.never_on):
                    test = AffectedTest(tree, path, function.line, function.name, way and way.node.name)
                    device = _only_device(way) if function.is_generic else None
                    rank = (path.count("/"), position)
                    yield Selected(self._closeness(function, way), rank, test, function.own_name, device)

    def _closeness(self, function: Function, way: Way | None) -> int:
        if way is None:
            return _EDITED
        if way.devices and "cpu" not in way.devices and not (function.is_generic or function.names_device):
            return _MERELY_USES
        title = "".join(name_words(function.own_name)[1:])
        # What a private method does is only a part of its class's work.
        subjects = [way.node] if last_part(way.node.name).startswith("_") else self._spellings(way.node)
        is_named_after = any("".join(name_words(node.name)) in title for node in subjects)
        return _NAMED_AFTER if is_named_after else _MERELY_USES

    def _entry(self, place: Place, entry: Entry, runners: "_Runners") -> Iterator[Selected]:
        is_edited = self._is_edited(place.tree, place.file, entry.line, entry.end_line)
        position, way = (None if is_edited else self._nearest(entry.uses)) or (0, None)
        if not (way or is_edited):
            return
        files = [each for each in runners.of(entry) if not way or self._may_run(each[0], way.devices)]
        if way and way.is_backward:
            files.sort(key=lambda each: "grad" not in each[0].rpartition("/")[2])
        for order, (path, line) in enumerate(files):
            test = AffectedTest(place.tree, path, line, f"*_{entry.label}_*", way and way.node.name, place)
            closeness = _FROM_TABLE if order < _RUNNERS_OF_AN_ENTRY else _MERELY_USES
            rank = (path.count("/"), position, order)
            yield Selected(closeness, rank, test, f"_{entry.label}_", _only_device(way))

    def _may_run(
        self, path: str, devices: frozenset[str], only_on: Sequence[str] = (), never_on: Sequence[str] = ()
    ) -> bool:
        """A file that is named after a device tests only that one."""
        only_on = only_on or [word for word in re.split(r"[/_.]", path) if word in self._query.devices]
        return not devices or bool(devices.intersection(only_on or devices).difference(never_on))


def _only_device(way: Way | None) -> str | None:
    return next(iter(way.devices)) if way and len(way.devices) == 1 else None


def _spread_from_helpers(functions: Sequence[Function], hits: dict[str, tuple[int, Way] | None]) -> None:
    callers: dict[str, list[str]] = {}
    for function in functions if hits else ():
        for use in function.uses:
            if use.startswith(OWN):
                callers.setdefault(use.removeprefix(OWN), []).append(function.name)
    pending = list(hits)
    for name in pending:
        for caller in callers.pop(name.rpartition(".")[2], ()):
            if caller not in hits:
                hits[caller] = hits[name]
                pending.append(caller)


class _Runners:
    """The files whose tests are run for each entry of a table."""

    def __init__(self, suite: Mapping[str, ReadTests]) -> None:
        self._suite = suite
        self._kinds = {entry.kind for read in suite.values() for entry in read.entries}
        self._options = {each for read in suite.values() for entry in read.entries for each in entry.options}
        self._shared: dict[str, list[str]] = {}
        for read in (read for path, read in suite.items() if not is_test_file(path)):
            for name, parts in read.made_from.items():
                self._shared.setdefault(name, []).extend(parts)
        self._found: dict[tuple[str, ...], list[tuple[str, int]]] = {}

    def of(self, entry: Entry) -> list[tuple[str, int]]:
        """Each with the line of its first such test. General files come first, then those with most tests."""
        if (key := (entry.table, entry.kind, *entry.options)) not in self._found:
            counts, first = Counter[str](), dict[str, int]()
            shared = self._holding(entry, self._shared, {entry.table})
            for path, read in self._suite.items():
                names = self._holding(entry, read.made_from, shared - read.made_from.keys())
                for function in read.functions if is_test_file(path) else ():
                    if self._takes(entry, function.decorations, names):
                        counts[path] += _FILTERS.isdisjoint(function.decorations)
                        first.setdefault(path, function.line)
            self._found[key] = sorted(first.items(), key=lambda each: (each[0].count("/"), -counts[each[0]]))
        return self._found[key]

    def _holding(self, entry: Entry, made_from: Mapping[str, list[str]], known: set[str]) -> set[str]:
        """The globals that may hold the entry, given some that do."""
        names = {*known, entry.table}
        while more := {
            n for n, parts in made_from.items() if n not in names and self._takes(entry, parts, names)
        }:
            names |= more
        return names

    def _takes(self, entry: Entry, parts: Sequence[str], holders: set[str]) -> bool:
        """An expression that names kinds of entry picks those kinds, and likewise for options."""
        if holders.isdisjoint(parts):
            return False
        has_option = any(each in parts for each in entry.options) or self._options.isdisjoint(parts)
        return has_option and (entry.kind in parts or self._kinds.isdisjoint(parts))


def commands(store: Store, selected: Sequence[Selected]) -> list[str]:
    """For the closest tests, a file at a time, since test files of one name cannot share a run."""
    closest = [each for each in selected if each.closeness != _MERELY_USES]
    is_few = len({each.test.file for each in selected}) <= _MOST_COMMANDS
    by_file: dict[tuple[int, str], list[Selected]] = {}
    for each in sorted(selected if is_few else closest or selected, key=_urgency):
        by_file.setdefault((each.test.tree, each.test.file), []).append(each)
    return [
        shlex.join(["pytest", str(store.trees[tree].root / path), *_choice(chosen)])
        for (tree, path), chosen in list(by_file.items())[:_MOST_COMMANDS]
    ]


def _urgency(selected: Selected) -> tuple[bool, bool, tuple[int, ...]]:
    """Edited tests, then the main file that an entry runs in, which tries every dtype and variant."""
    is_main_runner = selected.test.entry is not None and selected.rank[-1] == 0
    return selected.closeness != _EDITED, not is_main_runner, selected.rank


def _choice(selected: Sequence[Selected]) -> list[str]:
    """pytest's `-k` looks for each word anywhere in a test's name."""
    groups = []
    for device in dict.fromkeys(each.device for each in selected):
        words = list(dict.fromkeys(each.keyword for each in selected if each.device == device))
        words = [word for word in words if not any(other != word and other in word for other in words)]
        if len(words) > _MOST_KEYWORDS:
            return ["-k", device] if device and all(each.device == device for each in selected) else []
        either = " or ".join(words)
        groups.append(f"{f'({either})' if words[1:] else either} and {device}" if device else either)
    return ["-k", " or ".join(groups)]
