"""Opens the indexes of some trees, refreshing any that no longer match their files."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from opwalk.errors import InputError
from opwalk.files.listing import list_files
from opwalk.files.trees import SourceTree
from opwalk.store.database import State, code_versions, digest, index_path, open_trusted
from opwalk.store.graph import Store
from opwalk.store.progress import Progress


def open_store(sources: Sequence[SourceTree], progress: Progress | None = None) -> Store:
    connections: list[sqlite3.Connection] = []
    paths: list[Path] = []
    revisions: tuple[str, ...] = ()
    refreshed = []
    for position, source in enumerate(sources):
        paths.append(index_path(sources[: position + 1]))
        opened = open_trusted(paths[-1])
        if opened is None or not _is_current(opened[1], source, revisions):
            # The readers and tree-sitter are only imported when there is something to read.
            from opwalk.store.rebuild import rebuild

            if opened:
                opened[0].close()
            rebuild(source, list(paths), revisions, progress or (lambda label, done, total: None))
            opened = open_trusted(paths[-1])
            refreshed.append(position)
        if opened is None:
            raise InputError(f"cannot read the index {paths[-1]}; OPWALK_CACHE picks another folder")
        connections.append(opened[0])
        revisions += (opened[1].revision,)
    return Store(sources, connections, refreshed)


def _is_current(state: State, source: SourceTree, parents: tuple[str, ...]) -> bool:
    if (state.linker, state.parents) != (code_versions()[1], parents):
        return False
    return state.listing == digest(
        repr(list_files(source.tree.root, source.layout, state.ignored.__contains__))
    )
