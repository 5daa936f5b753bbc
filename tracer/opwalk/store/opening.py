"""Opens the indexes of some trees, refreshing any that no longer match their files."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from opwalk.base.digests import digest
from opwalk.base.progress import Progress
from opwalk.files.cache import tidy_cache
from opwalk.files.listing import Listing
from opwalk.files.trees import SourceTree
from opwalk.store.database import State, code_versions, index_path, open_trusted
from opwalk.store.graph import Store
from opwalk.store.notes import current_listing
from opwalk.store.rules import IndexRules

_MOST_MAPPED = 1 << 30


def open_store(
    sources: Sequence[SourceTree], rules: IndexRules, progress: Progress | None = None, *, whole: bool = True
) -> Store:
    """Unless it must be `whole`, the store may raise `WholeIndexNeeded`."""
    tidy_cache()
    versions = code_versions(rules.folder)
    connections: list[sqlite3.Connection] = []
    listings: list[Listing] = []
    paths: list[Path] = []
    revisions: tuple[str, ...] = ()
    refreshed, late = [], None
    for position, source in enumerate(sources):
        paths.append(index_path(sources[: position + 1]))
        listings.append(current_listing(source, rules.files, paths[-1], versions.survey))
        stamps = listings[-1].stamps(source.tree.root)
        # Only a framework is large enough to put work off, and it comes first.
        must_be_whole = whole or not source.layout.marker
        layout = digest(repr(source.layout._replace(excluded=())))
        wanted = State(versions.reader, versions.linker, layout, revisions, stamps.digest(), must_be_whole)
        opened = open_trusted(paths[-1])
        if opened is None or not opened[1].serves(wanted):
            # The readers and tree-sitter are only imported when there is something to read.
            from opwalk.store.jobs import Setting
            from opwalk.store.rebuild import rebuild

            if opened:
                opened[0].close()
            setting = Setting(source, rules, list(paths))
            opened = rebuild(setting, stamps.by_path(), wanted, progress or (lambda *_: None))
            refreshed.append(position)
        connection, state = opened
        if not whole:  # one question reads scattered rows once, so copying their pages is a waste
            connection.execute(f"PRAGMA mmap_size = {_MOST_MAPPED}")
        if not state.is_whole:
            from opwalk.store.late import LateLinks

            late = LateLinks(paths[-1], connection, state.revision, rules, source.layout)
        connections.append(connection)
        revisions += (state.revision,)
    return Store(sources, rules, listings, connections, refreshed, revisions, late)
