"""What a change reaches: operators, public names and tests."""

import shlex
from collections.abc import Sequence

from opwalk.base.changes import Impact, Reached
from opwalk.base.errors import InputError
from opwalk.base.model import NodeKind
from opwalk.base.progress import Progress
from opwalk.base.text import listed
from opwalk.base.traits import NodeTrait
from opwalk.features.changes.edits import Edit, edits_since, named_edits
from opwalk.features.changes.mentions import MOST_USING_FILES, WidelyUsedError
from opwalk.features.changes.reach import Climb, Way, is_entry
from opwalk.features.changes.rules import ChangeRules
from opwalk.features.changes.selecting import Selected, Selector, commands
from opwalk.features.changes.suite import read_suite
from opwalk.features.changes.touched import Touched
from opwalk.query.routes import source_notes
from opwalk.store.graph import Store

# A change is widespread when more operators than this, or more functions, reach it directly.
_MOST_OPERATORS = 700
_MOST_NODES = 5000
_MOST_INDIRECT = 400
_MOST_NAMED_IN_A_NOTE = 5


def affected(
    store: Store, rules: ChangeRules, places: Sequence[str], since: str | None, progress: Progress
) -> Impact:
    if not places and since is None:
        raise InputError("name the files or lines that changed, or a git revision with --since")
    edits = _edits(store, places, since)
    touched = Touched(store, rules)
    try:
        for edit in edits:
            touched.add(edit)
    except WidelyUsedError as error:
        return _widespread(store, rules, touched, f"more than {MOST_USING_FILES} files use {error}")
    ways, cut = _climb(store, rules, touched)
    if cut and not (cut.level or cut.operators):
        return _widespread(store, rules, touched, "a large part of the tree calls this code")
    near = [way for way in ways if not way.level]
    selected, test_files = _tests(store, rules, ways, edits, progress)
    notes = [*_edit_notes(store, edits, touched, test_files, since), *source_notes(store)]
    if cut:
        notes.append("much of the tree may use it indirectly; only the nearest users are listed")
    return Impact(
        tuple(dict.fromkeys(way.node for way in touched.starts.values())),
        _entries([way for way in near if way.node.kind == NodeKind.OPERATOR]),
        _entries([way for way in near if way.node.kind != NodeKind.OPERATOR]),
        _entries([way for way in ways if way.level]),
        tuple(each.test for each in selected),
        tuple(commands(store, selected)),
        notes=tuple(notes),
    )


def _edits(store: Store, places: Sequence[str], since: str | None) -> list[Edit]:
    """With both, the revision says what changed and the places say which files count."""
    named = list(named_edits(store, places))
    if since is None:
        return named
    files = {(edit.tree, edit.path) for edit in named}
    return [edit for edit in edits_since(store, since) if not files or (edit.tree, edit.path) in files]


def _climb(store: Store, rules: ChangeRules, touched: Touched) -> tuple[list[Way], Way | None]:
    """Nearest first, and the way at which the search was given up, if it was."""
    ways: dict[str, Way] = {}
    operators = indirect = 0
    cut = None
    for way in Climb(store, rules).from_(touched.starts.values()):
        if known := ways.get(way.node.id):
            devices = known.devices and way.devices and known.devices | way.devices
            ways[way.node.id] = known if way.level > known.level else known._replace(devices=devices)
            continue
        operators += way.node.kind == NodeKind.OPERATOR and not way.operators
        indirect += bool(way.level) and is_entry(way.node)
        is_fallback = way.node.kind == NodeKind.OPERATOR and way.node.name.endswith("*")
        if operators > _MOST_OPERATORS or len(ways) > _MOST_NODES or indirect > _MOST_INDIRECT or is_fallback:
            cut = way
            break
        ways[way.node.id] = way
    return sorted(ways.values(), key=lambda way: (way.level, way.operators, way.hops, way.node.name)), cut


def _entries(ways: Sequence[Way]) -> tuple[Reached, ...]:
    """A class stands for the method that calling it runs."""
    methods = {way.onward.node.id for way in ways if way.onward and way.node.traits & NodeTrait.CLASS}
    named = {
        way.node.name: way for way in reversed(ways) if is_entry(way.node) and way.node.id not in methods
    }
    return tuple(way.reached() for way in ways if named.get(way.node.name) is way)


def _tests(
    store: Store, rules: ChangeRules, ways: Sequence[Way], edits: Sequence[Edit], progress: Progress
) -> tuple[list[Selected], set[tuple[int, str]]]:
    """Those of the nearest level that has any, and the files that were searched."""
    # A change to an extension does not concern the framework's own tests.
    trees = range(min((edit.tree for edit in edits), default=len(store.trees)), len(store.trees))
    suites = {tree: read_suite(store, rules, tree, progress) for tree in trees}
    selected: list[Selected] = []
    for level in sorted({0, *(way.level for way in ways)}):
        selector = Selector(store, [way for way in ways if way.level == level], edits)
        selected = [each for tree, suite in suites.items() for each in selector.select(tree, suite)]
        if selected:
            break
    selected.sort(key=lambda each: (each.closeness, each.rank))
    return selected, {(tree, path) for tree, suite in suites.items() for path in suite}


def _widespread(store: Store, rules: ChangeRules, touched: Touched, reason: str) -> Impact:
    root, command = store.trees[0].root, rules.whole_suite
    has_suite = command is not None and (root / command.split()[-1]).exists()
    return Impact(
        tuple(dict.fromkeys(way.node for way in touched.starts.values())),
        commands=(f"cd {shlex.quote(str(root))} && {command}",) if has_suite else (),
        is_widespread=True,
        notes=(f"{reason}, so nearly any test may be affected; FILE:LINE narrows a file down",),
    )


def _edit_notes(
    store: Store, edits: Sequence[Edit], touched: Touched, test_files: set[tuple[int, str]], since: str | None
) -> list[str]:
    notes = []
    if not edits:
        notes.append(f"no code has changed since {since}")
    if touched.deleted:
        notes.append(f"deleted: {listed([*dict.fromkeys(touched.deleted)], _MOST_NAMED_IN_A_NOTE)}")
    # A table that declares nothing is only kept for the evaluator.
    kept = {file for file in touched.files if file[1].endswith(".yaml") and not store.in_file(file[1])}
    read = (touched.files - kept) | touched.deleted_files | test_files
    if unread := [*dict.fromkeys(edit.path for edit in edits if (edit.tree, edit.path) not in read)]:
        named = listed(unread, _MOST_NAMED_IN_A_NOTE)
        notes.append(f"not source that opwalk reads, so its effect is unknown: {named}")
    return notes
