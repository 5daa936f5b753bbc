"""A snapshot of some trees, and every question that it answers. docs/api.md lists the public ones."""

import os
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from opwalk.base.contents import Contents
from opwalk.base.errors import InputError, NotFoundError, OpwalkError
from opwalk.base.model import Definition, DispatchTable, Edge, Graph, Node, Place, Tree
from opwalk.base.progress import Progress, quiet
from opwalk.base.traits import NodeTrait
from opwalk.files.trees import SourceTree
from opwalk.frameworks import Framework, framework_with
from opwalk.query import names, notation
from opwalk.query.callers import callers
from opwalk.query.operators import operators_behind
from opwalk.query.routes import source_notes
from opwalk.query.source import definition
from opwalk.store.graph import Store
from opwalk.store.opening import open_store

if TYPE_CHECKING:
    from opwalk.api.profiling import Subject
    from opwalk.base.changes import DeviceCoverage, Difference, Impact
    from opwalk.base.explanation import Explanation
    from opwalk.base.findings import Report
    from opwalk.base.profile import Profile
    from opwalk.base.recording import Recording
    from opwalk.base.run import Run
    from opwalk.files.permalinks import Permalinks

StrPath = str | os.PathLike[str]


class Index:
    """A framework and its extensions as they stood when opened. Any thread may ask it."""

    def __init__(self, store: Store) -> None:
        self.trees: tuple[Tree, ...] = store.trees
        self._store = store
        self._framework = Framework(store.sources[0].layout.framework)
        self.guide = self._framework.guide
        self._lock = threading.RLock()
        # Whoever holds a snapshot keeps it open, so a server need not track them.
        self._close = weakref.finalize(self, store.close)

    @contextmanager
    def _asking(self) -> Iterator[Store]:
        """Around each question, since a store's connections and caches serve one thread at a time."""
        with self._lock:
            if not self._close.alive:
                raise InputError("this index is closed; open_index gives a new one")
            yield self._store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._close()

    def trace(
        self,
        name: str | Node,
        *,
        device: str | None = None,
        to: str | Node | None = None,
        backward: bool = False,
        unfold_all: bool = False,
        assume: Mapping[str, object] | None = None,
        under: str | Sequence[str] = (),
    ) -> Graph:
        """Routes from a name or a described call to its kernels or, with `to`, to that place."""
        device = self._framework.query.checked_device(device)
        from opwalk.query.described.answer import answer
        from opwalk.query.described.asking import Question
        from opwalk.query.trace import trace_name

        modes = [under] if isinstance(under, str) else under
        with self._asking() as store:
            ends = [] if to is None else [to] if isinstance(to, Node) else names.candidates(store, to)
            text = name.strip() if isinstance(name, str) else ""
            question = Question(text, device, assume or {}, ends, backward, unfold_all, modes)
            if text and self.is_described(text) and (graph := answer(store, question)):
                return graph
            return trace_name(store, _resolve(store, name, device), question)

    def callers(self, name: str | Node, *, device: str | None = None, unfold_all: bool = False) -> Graph:
        """Routes from public Python names down to `name`; `roots` are those names, nearest first."""
        device = self._framework.query.checked_device(device)
        with self._asking() as store:
            return callers(store, _resolve(store, name, device), device, everything=unfold_all)

    def table(self, name: str | Node, *, device: str | None = None) -> list[DispatchTable]:
        """One table for each overload of an operator, or for the operators that a Python name binds."""
        device = self._framework.query.checked_device(device)
        with self._asking() as store:
            operators = operators_behind(store, _resolve(store, name))
            tables = [self._framework.query.table(store, operator) for operator in operators]
            if tables and device:
                from opwalk.features.changes.device_tables import device_table

                return [device_table(store, self._framework.changes, table, device) for table in tables]
            if tables:
                return tables
        said = name if isinstance(name, str) else name.name
        raise NotFoundError(f"{said} is not an operator and leads to none")

    def search(self, text: str, *, limit: int = 20) -> list[Node]:
        """Names like `text`, best match first."""
        from opwalk.query.search import search

        with self._asking() as store:
            return search(store, text, limit)

    def show(self, name: str | Node) -> list[Definition]:
        """The source of each overload."""
        with self._asking() as store:
            return [definition(store, node) for node in _resolve(store, name)]

    def check(
        self,
        *,
        baseline: StrPath | None = None,
        write_baseline: bool = False,
        progress: Progress | None = None,
    ) -> "Report":
        """Dispatch paths that do not resolve, by the project's configuration and less its baseline."""
        from opwalk.features.check.run import check

        file = None if baseline is None else Path(baseline)
        with self._asking() as store:
            return check(store, self._framework.check, file, write_baseline, progress)

    def explain(self, text: str) -> "Explanation":
        """Whatever was pasted: a place, a line of code, a type, an error, a symbol or a backtrace."""
        from opwalk.features.explain.reading import explain
        from opwalk.features.explain.rules import Context
        from opwalk.features.explain.sentences import worded

        with self._asking() as store:
            return worded(explain(Context(store, self._framework.explain), text))

    def join(self, recording: "Recording") -> "Run":
        """The calls as a tree of steps, with source lines if these trees are the source of what ran."""
        from opwalk.features.live.runs import join

        with self._asking() as store:
            return join(recording, framework_with(recording.framework).live, store)

    def affected(
        self,
        places: "StrPath | Sequence[StrPath]" = (),
        *,
        since: str | None = None,
        progress: Progress | None = None,
    ) -> "Impact":
        """What reaches these files or lines, or the code that has changed since a git revision."""
        from opwalk.features.changes.affected import affected

        listed = [os.fspath(each) for each in ([places] if isinstance(places, str | os.PathLike) else places)]
        with self._asking() as store:
            return affected(store, self._framework.changes, listed, since, progress or quiet)

    def diff(
        self,
        against: "StrPath | Index",
        name: str | None = None,
        *,
        device: str | None = None,
        backward: bool = False,
        assume: Mapping[str, object] | None = None,
        progress: Progress | None = None,
    ) -> "Difference":
        """What has changed since a folder, a git revision or another snapshot; with `name`, on its routes."""
        from opwalk.api import comparing

        device = self._framework.query.checked_device(device)
        if name is None and (device or backward or assume):
            raise InputError(
                "a device, assumptions and the backward pass apply to a name or a call; give one"
            )
        with ExitStack() as held:
            if not isinstance(against, Index):
                older = comparing.open_older(self._store.sources, os.fspath(against), progress)
                against = held.enter_context(Index(older))
            for index in sorted((against, self), key=id):  # in one order, whichever of the two is asked
                held.enter_context(index._asking())
            traces = [
                partial(index.trace, name, device=device, backward=backward, assume=assume)
                for index in (against, self)
                if name is not None
            ]
            return comparing.difference(against._store, self._store, self._framework, traces)

    def coverage(
        self, device: str, *, recording: "StrPath | Recording | None" = None, progress: Progress | None = None
    ) -> "DeviceCoverage":
        """How the device serves each operator, or each that a recording or a profiler's trace needs."""
        from opwalk.api import covering

        with self._asking() as store:
            return covering.coverage(store, self._framework, device, recording, progress)

    def profile(
        self, trace: "Subject", *, within: str | None = None, progress: Progress | None = None
    ) -> "Profile":
        """Where the time goes in a profiler's trace or a recording, and the source behind it."""
        from opwalk.api.profiling import joined, load_timeline
        from opwalk.features.profile.report import Source

        timeline = load_timeline(trace, progress)
        with self._asking() as store:
            return joined(timeline, Source(store, self.trace), within, progress)

    def export(self) -> Graph:
        """The whole graph."""
        with self._asking() as store:
            nodes = {node.id: node for node in store.nodes()}
            edges = tuple(edge for edge in store.edges() if edge.source in nodes and edge.target in nodes)
        roots = tuple(node.id for node in nodes.values() if node.traits & NodeTrait.PUBLIC)
        return Graph(self.trees, roots, nodes, edges)

    def contents(self) -> Contents:
        with self._asking() as store:
            return store.contents()

    def table_notes(self) -> list[str]:
        """What every dispatch table from these trees lacks."""
        with self._asking() as store:
            return [*self._framework.query.table_notes(store), *source_notes(store)]

    def links(self) -> "Permalinks":
        from opwalk.files.permalinks import Permalinks

        return Permalinks(self.trees, self._framework.files)

    def devices(self) -> list[str]:
        """Those that the trees have code for."""
        rules = self._framework.query
        with self._asking() as store:
            present = {
                *self.guide.offered_devices,
                *(rules.device_of_file(path) for _, path in store.files()),
            }
        return [device for device in rules.devices if device in present]

    def resolve(self, name: str, device: str | None = None) -> list[Node]:
        """The overloads that a question about `name` would start from."""
        with self._asking() as store:
            return names.resolve(store, name, device)

    def is_described(self, text: str) -> bool:
        """Whether it reads as a call to evaluate rather than as a name."""
        return notation.is_described(self._framework.query, text)

    def meanings(self, text: str) -> list[Node]:
        """All that `text` names, however unrelated; empty if it is no name."""
        with self._asking() as store, suppress(OpwalkError):
            return names.candidates(store, text, suggest=False)
        return []

    def namesakes(self, node: Node) -> list[Node]:
        """The overloads in its file. The node may be from an older snapshot."""
        with self._asking() as store:
            named = store.by_qualified(node.qualified)
        return [other for other in named if (other.tree, other.file) == (node.tree, node.file)]

    def node(self, identifier: str) -> Node:
        with self._asking() as store:
            return store.node(identifier)

    def nodes_at(self, place: Place) -> list[Node]:
        """Those whose source holds the line, hand-written and innermost first."""
        with self._asking() as store:
            return [node for node in store.at(place.file, place.line) if node.tree == place.tree]

    def edges_from(self, node: Node) -> tuple[Edge, ...]:
        """All of them, unranked."""
        with self._asking() as store:
            return store.out_edges(node.id)

    def text(self, tree: int, file: str) -> str:
        """Raises ChangedError once the file differs from what this snapshot read."""
        with self._asking() as store:
            return store.text(tree, file)


def _resolve(store: Store, name: str | Node, device: str | None = None) -> list[Node]:
    return [store.node(name.id)] if isinstance(name, Node) else names.resolve(store, name, device)


def open_sources(
    sources: Sequence[SourceTree],
    progress: Progress | None = None,
    previous: Index | None = None,
    *,
    whole: bool = True,
) -> Index:
    """`previous` itself, if it is open and its trees are as they were."""
    store = open_store(sources, Framework(sources[0].layout.framework), progress, whole=whole)
    if previous and previous._close.alive and previous._store.has_same_content(store):
        store.close()
        return previous
    if barren := store.barren_tree():
        store.close()
        raise InputError(
            f"{barren.root}: no tensor framework or extension found here; give the top folder of its source"
        )
    return Index(store)
