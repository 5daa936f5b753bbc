"""The cache folder. It holds names from private trees, so all that is in it is for its owner alone."""

import errno
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

SOURCES = "sources"
_SECONDS_TO_SIGN = 10
# OPWALK_CACHE may name a folder that holds the user's own files too.
_OURS = re.compile(r"(index-\d+|breakpoints)-[0-9a-f]{20}\..+")
_OUR_SOURCES = re.compile(r"\w+-([0-9a-f]{12}|v\d+\.\d+\.\d+(-rc\d+)?|wheel)(-[0-9a-f]{20})?(\.part|\.lock)?")


def cache_folder() -> Path:
    if configured := os.environ.get("OPWALK_CACHE"):
        return Path(configured).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("opwalk")


def open_private(file: Path) -> IO[bytes]:
    """Opens a file of the cache for writing, making its folder if need be."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    return open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600))


@contextmanager
def locked(file: Path, waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Calls `waiting`, which may raise or return true to give up, while another holds the lock."""
    from filelock import FileLock

    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    _remove_if_ownerless(file)
    # With no timeout at all, filelock raises when this thread is the holder, before asking `waiting`.
    with FileLock(file, timeout=10**9, mode=0o600).acquire(cancel_check=lambda: bool(waiting())):
        yield


def _remove_if_ownerless(lock: Path) -> None:
    """Without flock, a lock is a file that names its holder, and filelock waits for ever on an empty one."""
    import fcntl

    try:
        with lock.open("rb") as file:
            status = os.fstat(file.fileno())
            if not status.st_size and time.time() - status.st_mtime > _SECONDS_TO_SIGN:
                fcntl.flock(file, fcntl.LOCK_UN)
    except OSError as error:
        if error.errno == errno.ENOSYS:
            lock.unlink(missing_ok=True)


def discard(place: Path) -> None:
    """A file or a folder, if it is there."""
    if place.is_dir():
        shutil.rmtree(place, ignore_errors=True)
    else:
        place.unlink(missing_ok=True)


def tidy_cache() -> None:
    """Closes the cache to other users, and removes secrets and what a killed opwalk left in it."""
    cache = cache_folder()
    sources, has_only_sources = _closed(cache / SOURCES, _OUR_SOURCES)
    names, _ = _closed(cache, _OURS, SOURCES if has_only_sources else "")
    for place in (
        *(cache / SOURCES / name for name in sources),
        *(cache / n for n in names if ".draft" in n),
    ):
        with suppress(OSError):
            if place.suffix.startswith((".part", ".draft")):
                with locked(place.with_suffix(".lock"), lambda: True):
                    discard(place)
            elif place.is_dir():
                from opwalk.files.remotes import forget_credentials

                forget_credentials(place)


def _closed(folder: Path, ours: re.Pattern[str], also_ours: str = "") -> tuple[list[str], bool]:
    """Closes our entries, and the folder itself if it has no others. Returns them, and whether it did."""
    try:
        names = os.listdir(folder)
    except OSError:
        return [], False
    own = [name for name in names if name == also_ours or ours.fullmatch(name)]
    is_ours = len(own) == len(names)
    for name in (*own, *([""] if is_ours else [])):
        with suppress(OSError):
            mode = os.stat(place := f"{folder}/{name}").st_mode
            if mode & 0o077 and not mode & stat.S_ISVTX:
                os.chmod(place, mode & 0o700)
    return own, is_ours
