"""The Python interface; docs/api.md describes it. The CLI and the TUI are its first users."""

import os
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from opwalk.base.errors import InputError, NotFoundError
from opwalk.base.model import Definition, DispatchTable, EdgeKind, Graph, Node, NodeKind, Tree
from opwalk.base.traits import NodeTrait
from opwalk.files import trees
from opwalk.files.trees import SourceTree
from opwalk.frameworks import Framework, framework_of, frameworks
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.query.table import dispatch_table
from opwalk.query import names
from opwalk.query.callers import callers
from opwalk.query.source import definition
from opwalk.query.trace import trace, unfold
from opwalk.store.graph import Store
from opwalk.store.opening import open_store
from opwalk.store.progress import Progress


class Index:
    """A framework and its extensions as they stood when opened. Get one from `open_index`."""

    def __init__(self, store: Store) -> None:
        self.trees: tuple[Tree, ...] = store.trees
        self._store: Store | None = store

    @property
    def store(self) -> Store:
        """For opwalk's own commands; not part of the public interface."""
        if self._store is None:
            raise InputError("this index is closed; open_index gives a new one")
        return self._store

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        store, self._store = self._store, None
        if store:
            store.close()

    def trace(
        self,
        name: str | Node,
        *,
        device: str | None = None,
        to: str | Node | None = None,
        backward: bool = False,
        unfold_all: bool = False,
    ) -> Graph:
        """Routes from `name` to its kernels or, with `to`, to that place."""
        device = checked_device(device)
        starts = self._resolve(name, device)
        if to is None:
            return (unfold if unfold_all else trace)(self.store, starts, device, backward=backward)
        from opwalk.query.connect import connect

        ends = [to] if isinstance(to, Node) else names.candidates(self.store, to)
        backward |= all(end.kind == NodeKind.DERIVATIVE for end in ends)
        return connect(self.store, starts, ends, device, backward=backward)

    def callers(self, name: str | Node, *, device: str | None = None, unfold_all: bool = False) -> Graph:
        """Routes from public Python names down to `name`; `roots` are those names, nearest first."""
        device = checked_device(device)
        return callers(self.store, self._resolve(name, device), device, everything=unfold_all)

    def table(self, name: str | Node) -> list[DispatchTable]:
        """One table for each overload of an operator, or for the operators that a Python name binds."""
        nodes = self._resolve(name)
        while nodes and nodes[0].kind in (NodeKind.PYTHON, NodeKind.BINDING):
            edges = [edge for node in nodes for edge in self.store.out_edges(node.id)]
            is_generated = nodes[0].kind == NodeKind.BINDING and nodes[0].generated
            nodes = [
                self.store.node(e.target)
                for e in edges
                if is_generated or e.kind in (EdgeKind.ALIAS, EdgeKind.BIND)
            ]
        operators = [node for node in nodes if node.kind == NodeKind.OPERATOR]
        operators = (
            operators
            or [node for node in self.trace(name).nodes.values() if node.kind == NodeKind.OPERATOR][:1]
        )
        if not operators:
            raise NotFoundError(
                f"{name if isinstance(name, str) else name.name} is not an operator and leads to none"
            )
        return [dispatch_table(self.store, operator) for operator in dict.fromkeys(operators)]

    def search(self, text: str, *, limit: int = 20) -> list[Node]:
        """Names like `text`, best match first."""
        from opwalk.query.search import search

        return search(self.store, text, limit)

    def show(self, name: str | Node) -> list[Definition]:
        """The source of each overload."""
        return [definition(self.store, node) for node in self._resolve(name)]

    def export(self) -> Graph:
        """The whole graph."""
        nodes = {node.id: node for node in self.store.nodes()}
        edges = tuple(edge for edge in self.store.edges() if edge.source in nodes and edge.target in nodes)
        roots = tuple(node.id for node in nodes.values() if node.traits & NodeTrait.PUBLIC)
        return Graph(self.trees, roots, nodes, edges)

    def _resolve(self, name: str | Node, device: str | None = None) -> list[Node]:
        return (
            [self.store.node(name.id)] if isinstance(name, Node) else names.resolve(self.store, name, device)
        )


def open_index(*folders: str | os.PathLike[str], progress: Progress | None = None) -> Index:
    """Indexes the folders, or brings their index up to date. With none, opens the bundled engine.

    `progress` is called with a label, the files done and the files in all; it may raise to cancel.
    """
    return open_sources(identify(folders or [bundled_engine()]), progress)


def installed_source(python: str | os.PathLike[str] | None = None) -> Path:
    """The folder to open for an interpreter's PyTorch: the checkout from `source get`, or else the wheel."""
    return frameworks()[0].files.installed(python)


def identify(folders: Sequence[str | os.PathLike[str]]) -> list[SourceTree]:
    return trees.identify(folders, framework_of(folders).files)


def bundled_engine() -> Path:
    return frameworks()[0].files.example()


def enclosing_checkout(folder: Path) -> Path | None:
    return next(
        (up for up in (folder, *folder.parents) if any(f.files.layout_of(up) for f in frameworks())), None
    )


def open_sources(sources: list[SourceTree], progress: Progress | None) -> Index:
    store = open_store(sources, Framework(sources[0].layout.framework), progress)
    empty = [tree for position, tree in enumerate(store.trees) if not store.file_count(position)]
    if empty or not (sources[0].layout.marker or store.uses_library(store.rules.files.title)):
        store.close()
        root = (empty or store.trees)[0].root
        raise InputError(
            f"{root}: no tensor framework or extension found here; give the top folder of its source"
        )
    return Index(store)


def checked_device(device: str | None) -> str | None:
    name = device and device.lower().partition(":")[0]
    if name is not None and name not in DEVICE_KEYS:
        raise InputError(f"unknown device {device!r}; choose from {', '.join(DEVICE_KEYS)}")
    return name
