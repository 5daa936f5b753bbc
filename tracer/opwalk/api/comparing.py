"""Opens the trees that an index is compared against, and compares one call's routes in both."""

import os
from collections.abc import Callable, Sequence

from opwalk.base.changes import Difference
from opwalk.base.errors import AmbiguousError, InputError, NotFoundError
from opwalk.base.model import Graph, Tree
from opwalk.base.progress import Progress
from opwalk.features.changes.differences import changes_between
from opwalk.features.changes.parting import first_parting
from opwalk.files import revisions
from opwalk.files.trees import SourceTree, identify
from opwalk.frameworks import Framework, frameworks
from opwalk.store.graph import Store
from opwalk.store.opening import open_store


def open_older(sources: Sequence[SourceTree], against: str, progress: Progress | None) -> Store:
    """A folder stands in for the tree of its kind, and a revision for the last tree."""
    framework, own = Framework(sources[0].layout.framework), sources[-1]
    known = [framework.files, *(other.files for other in frameworks() if other != framework)]
    if os.path.isdir(os.path.expanduser(against)):
        (older,) = identify([against], known)
        return open_store(_replaced(sources, older), framework, progress)
    try:
        commit = revisions.commit_named(own.tree.root, against)
    except InputError as error:
        raise InputError(f"{against}: no such folder, and {error}") from None
    with revisions.exported(own, framework.files, commit) as folder:
        (older,) = identify([folder], known)
        if older.layout.marker != own.layout.marker:
            raise InputError(f"at {against}, {own.tree.root} was not yet {own.tree.name}")
        version = " ".join(filter(None, [older.tree.version, f"at {commit[:10]}"]))
        older = SourceTree(Tree(own.tree.name, folder, version), own.layout)
        return open_store([*sources[:-1], older], framework, progress)


def _replaced(sources: Sequence[SourceTree], older: SourceTree) -> list[SourceTree]:
    first, last = sources[0], sources[-1]
    if older.layout.marker and (older.layout.framework, older.layout.package) != (
        first.layout.framework,
        first.layout.package,
    ):
        raise InputError(f"{older.tree.root} is {older.tree.name}, which is no version of {first.tree.name}")
    if older.layout.marker and first.layout.marker:
        return [older, *sources[1:]]
    if older.layout.marker or last.layout.marker:
        framework, extension = (older, last) if older.layout.marker else (last, older)
        raise InputError(f"{framework.tree.root} is a framework and {extension.tree.root} is not")
    return [*sources[:-1], older._replace(layout=older.layout._replace(package=first.layout.package))]


def difference(
    old: Store, new: Store, framework: Framework, traces: Sequence[Callable[[], Graph]]
) -> Difference:
    """With `traces`, of one call in the old and the new trees, only the operators on its routes count."""
    if old.sources[0].layout.framework != new.sources[0].layout.framework:
        raise InputError(f"{old.trees[0].name} is no version of {new.trees[0].name}")
    notes = []
    if old.sources[0].layout.compiled != new.sources[0].layout.compiled:
        notes.append(
            "a wheel has no kernels' source, so routes are not compared and C++'s registrations seem absent"
        )
    if not traces:
        return Difference(old.trees, tuple(changes_between(old, new, framework.changes)), notes=tuple(notes))
    was, now = map(_route, traces)
    if isinstance(was, NotFoundError) and isinstance(now, NotFoundError):
        raise now
    before, after = (found if isinstance(found, Graph) else None for found in (was, now))
    notes += [] if before else [f"before: {_reason(was)}"]
    notes += [] if after else [f"after: {_reason(now)}"]
    changes = changes_between(old, new, framework.changes, [graph for graph in (before, after) if graph])
    parting = before and after and first_parting(before, after)
    return Difference(old.trees, tuple(changes), before, after, parting or None, tuple(notes))


def _route(trace: Callable[[], Graph]) -> Graph | NotFoundError:
    try:
        return trace()
    except AmbiguousError:
        raise
    except NotFoundError as error:
        return error


def _reason(error: object) -> str:
    return str(error).removesuffix("; did you mean:")
