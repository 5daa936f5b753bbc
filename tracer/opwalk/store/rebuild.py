"""Replaces a stale index with a current one, atomically and one process at a time."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.base.progress import Progress
from opwalk.files.cache import discard_draft, locked, open_private
from opwalk.files.listing import stamp_of
from opwalk.store import notes
from opwalk.store.database import TABLES, State, open_trusted
from opwalk.store.jobs import Setting
from opwalk.store.packing import pack
from opwalk.store.pool import Pool
from opwalk.store.update import Update

_ROOT_SUFFIX = ".root"  # beside each index, the folder it describes


def rebuild(setting: Setting, stamps: dict[str, str], state: State, progress: Progress) -> None:
    """Replaces the last of the setting's indexes with one in that state."""
    source, (*indexes, path) = setting.source, setting.indexes
    draft = path.with_suffix(".draft")
    try:
        with locked(path.with_suffix(".lock"), lambda: progress("Waiting for another opwalk", 0, 0)):
            if not path.exists():
                _forget_deleted_trees(path.parent)
                with open_private(path.with_suffix(_ROOT_SUFFIX)) as note:
                    note.write(os.fsencode(source.tree.root))
            old = _state_to_build_on(path, state)
            if old == state:  # another process has done the work meanwhile
                return
            try:
                discard_draft(draft)
                open_private(draft).close()
                if old:
                    shutil.copyfile(path, draft)
                with (
                    closing(_connect(draft)) as database,
                    Pool(setting._replace(indexes=[*indexes, draft])) as pool,
                ):
                    database.executescript("" if old else TABLES)
                    relink_all = not old or old.linker != state.linker
                    Update(database, pool, progress).run(stamps, relink_all=relink_all)
                    _finish(database, state)
                with draft.open("rb+") as file:
                    notes.write_checksum(file)
                    os.fsync(file.fileno())
                os.replace(draft, path)
                notes.seal(path, stamp_of(path))
            finally:
                discard_draft(draft)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot write the index in {path.parent}: {reason}; OPWALK_CACHE picks another folder"
        ) from None


def _forget_deleted_trees(cache: Path) -> None:
    """An index can be over 100 MB, and temporary checkouts come and go."""
    for note in cache.glob(f"index-*{_ROOT_SUFFIX}"):
        with suppress(OSError):
            if (root := note.read_bytes()) and not os.path.isdir(root):
                for suffix in (".sqlite", notes.LISTING, notes.SEAL, notes.TESTS, _ROOT_SUFFIX):
                    note.with_suffix(suffix).unlink(missing_ok=True)


def _state_to_build_on(index: Path, wanted: State) -> State | None:
    # Damage that was copied would get a good checksum.
    if not (trusted := open_trusted(index, trusts_seal=False)):
        return None
    trusted[0].close()
    # An extension's files may use any macro or symbol of the trees before it.
    return trusted[1] if (trusted[1].reader, trusted[1].parents) == (wanted.reader, wanted.parents) else None


def _connect(draft: Path) -> sqlite3.Connection:
    database = sqlite3.connect(draft)
    database.executescript(
        "PRAGMA page_size = 16384; PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
        "PRAGMA cache_size = -100000; PRAGMA temp_store = MEMORY; PRAGMA threads = 2;"
    )
    return database


def _finish(database: sqlite3.Connection, state: State) -> None:
    database.execute("DELETE FROM state")
    database.execute("INSERT INTO state VALUES (?)", (pack([state]),))
    database.commit()
    database.execute("PRAGMA journal_mode = DELETE")
