"""Replaces a stale index with a current one, atomically and one process at a time."""

import os
import pickle
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from opwalk.errors import InputError
from opwalk.files.ignore import GitIgnore
from opwalk.files.listing import list_files
from opwalk.files.trees import SourceTree
from opwalk.store.database import DAMAGE, TABLES, State, code_versions, digest, open_trusted
from opwalk.store.progress import Progress
from opwalk.store.update import Update

_ROOT_SUFFIX = ".root"  # beside each index, the folder it describes


def rebuild(source: SourceTree, indexes: list[Path], parents: tuple[str, ...], progress: Progress) -> None:
    """`indexes` ends with the one to replace; `parents` are the revisions of those before it."""
    path = indexes[-1]
    draft = path.with_suffix(".draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _locked(path.with_suffix(".lock"), progress):
            if not path.exists():
                _forget_deleted_trees(path.parent)
                path.with_suffix(_ROOT_SUFFIX).write_bytes(os.fsencode(source.tree.root))
            try:
                if _build_or_start_over(source, [*indexes[:-1], draft], path, parents, progress):
                    os.replace(draft, path)
            finally:
                _discard(draft)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot write the index in {path.parent}: {reason}; OPWALK_CACHE picks another folder"
        ) from None


def _forget_deleted_trees(cache: Path) -> None:
    """PyTorch's index is over 100 MB, and temporary checkouts come and go."""
    for note in cache.glob(f"index-*{_ROOT_SUFFIX}"):
        with suppress(OSError):
            if (root := note.read_bytes()) and not os.path.isdir(root):
                note.with_suffix(".sqlite").unlink(missing_ok=True)
                note.unlink()


@contextmanager
def _locked(path: Path, progress: Progress) -> Iterator[None]:
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            progress("Waiting for another opwalk", 0, 0)
    try:
        yield
    finally:
        lock.release()


def _discard(draft: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        Path(f"{draft}{suffix}").unlink(missing_ok=True)


def _build_or_start_over(
    source: SourceTree, indexes: list[Path], current: Path, parents: tuple[str, ...], progress: Progress
) -> bool:
    """Damage that left the old index's time and state alone only shows when an update runs into it."""
    _discard(indexes[-1])
    try:
        return _build(source, indexes, current, parents, progress)
    except DAMAGE as error:
        if isinstance(error, sqlite3.OperationalError) or not current.exists():
            raise
    _discard(indexes[-1])
    current.unlink()
    return _build(source, indexes, current, parents, progress)


def _build(
    source: SourceTree, indexes: list[Path], current: Path, parents: tuple[str, ...], progress: Progress
) -> bool:
    """False when another process has done the work meanwhile."""
    draft, (reader, linker) = indexes[-1], code_versions()
    ignore = GitIgnore(source.tree.root)
    stamps = list_files(source.tree.root, source.layout, ignore)
    listing = digest(repr(stamps))
    old = None
    if trusted := open_trusted(current):
        trusted[0].close()
        # An extension's files may use any macro or symbol of the trees before it.
        old = trusted[1] if trusted[1].parents == parents else None
    if old and (old.linker, old.listing, old.ignored) == (linker, listing, frozenset(ignore.ignored)):
        return False
    if old:
        shutil.copyfile(current, draft)
    sealed_at = (int(time.time()) // 2 * 2 - 10) * 10**9
    state = State(
        reader,
        linker,
        parents,
        listing,
        frozenset(ignore.ignored),
        digest(f"{reader}{linker}{listing}"),
        sealed_at,
    )
    with closing(sqlite3.connect(draft)) as connection:
        connection.executescript(
            "PRAGMA page_size = 16384; PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
            "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
            "PRAGMA cache_size = -100000; PRAGMA temp_store = MEMORY; PRAGMA threads = 2;"
            + ("" if old else TABLES)
        )
        Update(connection, source, indexes, progress).run(stamps, relink_all=not old or old.linker != linker)
        connection.execute("DELETE FROM state")
        connection.execute("INSERT INTO state VALUES (?)", (pickle.dumps(tuple(state)),))
        connection.commit()
        connection.execute("PRAGMA journal_mode = DELETE")
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    os.utime(draft, ns=(sealed_at, sealed_at))
    return True
