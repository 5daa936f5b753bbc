"""Chooses what an update starts from: the tree's own index, or else that of another checkout like it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from opwalk.files.cache import discard, open_private
from opwalk.files.listing import Stamp
from opwalk.store.database import State, open_unchecked
from opwalk.store.notes import has_right_checksum

# With fewer of the files alike, replacing the others' rows costs more than starting afresh.
_LEAST_ALIKE = 0.5


class Origin(NamedTuple):
    path: Path
    state: State
    is_own: bool  # another checkout's stamps say nothing of these files, so digests alone decide


def start_draft(draft: Path, index: Path, stamps: dict[str, Stamp], wanted: State) -> Origin | None:
    """Fills the draft with a copy of the best origin. With none, leaves it empty."""
    for candidate in _candidates(index, stamps, wanted):
        _empty(draft)
        with suppress(FileNotFoundError):
            shutil.copyfile(candidate, draft)
        # The copy is what counts: the original may have been replaced, and damage would get a new checksum.
        if has_right_checksum(draft) and (state := _state_if_usable(draft, wanted)):
            return Origin(candidate, state, candidate == index)
    _empty(draft)
    return None


def _empty(draft: Path) -> None:
    discard(draft)
    open_private(draft).close()


def _candidates(index: Path, stamps: dict[str, Stamp], wanted: State) -> Iterator[Path]:
    if _state_if_usable(index, wanted):
        yield index
    others = [other for other in index.parent.glob("index-*.sqlite") if other != index]
    alike = {other: _files_alike(other, stamps, wanted) for other in sorted(others)}
    if alike and max(alike.values()) > _LEAST_ALIKE * len(stamps):
        yield max(alike, key=alike.__getitem__)


def _state_if_usable(index: Path, wanted: State) -> State | None:
    if not (opened := open_unchecked(index)):
        return None
    opened[0].close()
    return opened[1] if opened[1].has_facts_for(wanted) else None


def _files_alike(index: Path, stamps: dict[str, Stamp], wanted: State) -> int:
    """By path and size, which is enough to choose by."""
    if opened := open_unchecked(index):
        with closing(opened[0]) as connection, suppress(sqlite3.Error):
            if opened[1].has_facts_for(wanted):
                sizes = dict(connection.execute("SELECT path, size FROM files"))
                return sum(sizes.get(path) == stamp[0] for path, stamp in stamps.items())
    return 0
