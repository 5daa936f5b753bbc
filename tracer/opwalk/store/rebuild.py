"""Replaces a stale index with a current one, atomically and one process at a time."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.base.progress import Progress
from opwalk.files.cache import discard, locked, open_private
from opwalk.files.listing import Stamp, stamp_of
from opwalk.store import notes
from opwalk.store.database import TABLES, State, open_trusted
from opwalk.store.jobs import Setting
from opwalk.store.origins import start_draft
from opwalk.store.packing import pack
from opwalk.store.pool import Pool
from opwalk.store.update import Update

_ROOT_SUFFIX = ".root"  # beside each index, the folder it describes


def rebuild(
    setting: Setting, stamps: dict[str, Stamp], wanted: State, progress: Progress
) -> tuple[sqlite3.Connection, State]:
    """Replaces the last of the setting's indexes with one that serves, and opens it."""
    path = setting.indexes[-1]
    try:
        with locked(path.with_suffix(".lock"), lambda: progress("Waiting for another opwalk", 0, 0)):
            if opened := open_trusted(path):
                if opened[1].serves(wanted):  # another process has done the work meanwhile
                    return opened
                opened[0].close()
            is_new = not path.exists()
            if is_new:
                with open_private(path.with_suffix(_ROOT_SUFFIX)) as note:
                    note.write(os.fsencode(setting.source.tree.root))
            _replace(setting, stamps, wanted, progress)
            if is_new:  # only now, since a tree that was moved starts from its old index
                _forget_deleted_trees(path.parent)
            opened = open_trusted(path)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot write the index in {path.parent}: {reason}; OPWALK_CACHE picks another folder"
        ) from None
    if opened is None:
        raise InputError(f"cannot read the index {path}; OPWALK_CACHE picks another folder")
    return opened


def _replace(setting: Setting, stamps: dict[str, Stamp], wanted: State, progress: Progress) -> None:
    *parents, path = setting.indexes
    draft = path.with_suffix(".draft")
    try:
        origin = start_draft(draft, path, stamps, wanted)
        with (
            closing(_connect(draft)) as database,
            Pool(setting._replace(indexes=[*parents, draft])) as pool,
        ):
            database.executescript("" if origin else TABLES)
            is_whole = Update(database, pool, origin, progress).run(stamps, wanted)
            _finish(database, wanted._replace(is_whole=is_whole))
        with draft.open("rb+") as file:
            notes.write_checksum(file)
            os.fsync(file.fileno())
        os.replace(draft, path)
        notes.seal(path, stamp_of(path))
        discard(path.with_suffix(notes.LINKS))
    finally:
        discard(draft)


def _forget_deleted_trees(cache: Path) -> None:
    """An index can be over 100 MB, and temporary checkouts come and go."""
    for note in cache.glob(f"index-*{_ROOT_SUFFIX}"):
        with suppress(OSError):
            if (root := note.read_bytes()) and not os.path.isdir(root):
                for suffix in (".sqlite", notes.LISTING, notes.SEAL, notes.TESTS, notes.LINKS, _ROOT_SUFFIX):
                    discard(note.with_suffix(suffix))


def _connect(draft: Path) -> sqlite3.Connection:
    """A draft that fails is thrown away, so it needs no journal. Its file changes only on a commit."""
    database = sqlite3.connect(draft)
    database.executescript(
        "PRAGMA page_size = 16384; PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
        "PRAGMA journal_mode = OFF; PRAGMA cache_spill = OFF;"
        "PRAGMA cache_size = -100000; PRAGMA temp_store = MEMORY; PRAGMA threads = 2;"
    )
    return database


def _finish(database: sqlite3.Connection, state: State) -> None:
    database.execute("DELETE FROM state")
    database.execute("INSERT INTO state VALUES (?)", (pack([state]),))
    database.commit()
