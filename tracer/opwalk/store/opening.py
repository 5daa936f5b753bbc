"""Opens the indexes of some trees, refreshing any that no longer match their files."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.base.progress import Progress
from opwalk.files.cache import digest, tidy_cache
from opwalk.files.listing import Listing
from opwalk.files.trees import SourceTree
from opwalk.store.database import State, code_versions, index_path, open_trusted
from opwalk.store.graph import Store
from opwalk.store.notes import current_listing
from opwalk.store.rules import IndexRules


def open_store(sources: Sequence[SourceTree], rules: IndexRules, progress: Progress | None = None) -> Store:
    tidy_cache()
    versions = code_versions(rules.folder)
    connections: list[sqlite3.Connection] = []
    listings: list[Listing] = []
    paths: list[Path] = []
    revisions: tuple[str, ...] = ()
    refreshed = []
    for position, source in enumerate(sources):
        paths.append(index_path(sources[: position + 1]))
        listings.append(current_listing(source, rules.files, paths[-1], versions.survey))
        stamps = listings[-1].stamps(source.tree.root)
        state = State(versions.reader, versions.linker, revisions, digest(repr(stamps)))
        opened = open_trusted(paths[-1])
        if opened is None or opened[1] != state:
            # The readers and tree-sitter are only imported when there is something to read.
            from opwalk.store.jobs import Setting
            from opwalk.store.rebuild import rebuild

            if opened:
                opened[0].close()
            rebuild(Setting(source, rules, list(paths)), stamps, state, progress or (lambda *_: None))
            opened = open_trusted(paths[-1])
            refreshed.append(position)
        if opened is None:
            raise InputError(f"cannot read the index {paths[-1]}; OPWALK_CACHE picks another folder")
        connections.append(opened[0])
        revisions += (opened[1].revision,)
    return Store(sources, rules, listings, connections, refreshed, revisions)
