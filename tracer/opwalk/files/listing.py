"""A tree's source files, each with a stamp that changes when the file does."""

import marshal
import os
import stat
import time
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from opwalk.base.digests import content_digest
from opwalk.files.content import storable

HEADER_SUFFIXES = (
    *(".h", ".hpp", ".hh", ".hxx", ".h++", ".hp", ".H", ".HPP", ".cuh", ".muh"),
    *(".inl", ".inc", ".ipp", ".icc", ".tpp", ".tcc", ".txx"),
)
CPP_SUFFIXES = (
    *HEADER_SUFFIXES,
    *(".cpp", ".cc", ".cxx", ".c++", ".cp", ".c", ".C", ".CC", ".CPP", ".cppm", ".ixx"),
    *(".cu", ".mm", ".metal", ".hip", ".sycl", ".mu"),
)
CMAKE_FILE = "CMakeLists.txt"
_COARSEST_TICK_NS = 2 * 10**9

Stamp = tuple[int, int, int]  # size, time of writing, time of any change
# A folder's stamp, if it was old enough to trust, and its entries; None for one that cannot be read.
Folder = tuple[Stamp | None, set[str] | None]


class Listing(NamedTuple):
    """Paths are relative to the tree, and a folder's ends in "/"."""

    files: list[str]
    left_out: dict[str, str]  # with the reason
    warnings: list[tuple[str, int, str]]  # path, line, message
    # What all that rests on, by absolute path: the entries of folders, and the stamps of other files.
    folders: dict[str, Folder]
    watched: dict[str, Stamp | None]

    def holds(self) -> bool:
        """Whether a new survey would find the same."""
        return all(stamp_of(file) == stamp for file, stamp in self.watched.items()) and all(
            (stamp and _folder_stamp(folder) == stamp) or _entries_of(folder) == entries
            for folder, (stamp, entries) in self.folders.items()
        )

    def stamps(self, root: Path) -> "Stamps":
        return Stamps(self.files, [*map(stamp_of, map(f"{root}/".__add__, self.files))])


class Stamps(NamedTuple):
    """Of all a tree's files at one moment."""

    paths: list[str]
    stamps: list[Stamp | None]

    def digest(self) -> str:
        # From version 3 on, marshal's bytes depend on which equal objects are the same one.
        return content_digest(marshal.dumps((self.paths, self.stamps), 2)).hex()

    def by_path(self) -> dict[str, Stamp]:
        return {storable(path): stamp for path, stamp in zip(*self, strict=True) if stamp}


def is_build_script(path: str) -> bool:
    return path.rpartition("/")[2] in ("setup.py", CMAKE_FILE) or path.endswith(".cmake")


def look_into(folder: str) -> Folder:
    """Reading a folder takes many times as long as its stamp, which changes when its entries do."""
    stamp = _folder_stamp(folder)
    is_settled = stamp and time.time_ns() - stamp[2] > _COARSEST_TICK_NS
    return stamp if is_settled else None, _entries_of(folder)


def _folder_stamp(folder: str) -> Stamp | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _entries_of(folder: str) -> set[str] | None:
    """Names, with "/" after a folder's and "\\0" after a link's. None if they cannot be read."""
    try:
        with os.scandir(folder) as entries:
            return {e.name + ("\0" if e.is_symlink() else "/" if e.is_dir() else "") for e in entries}
    except OSError:
        return None


def stamp_of(file: str | Path) -> Stamp | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return -1, status.st_ino, 0
    changed = status.st_ctime_ns
    # Where times are kept in whole seconds, a file that has just changed can change again unseen.
    if not changed % 10**9 and 0 <= (now := time.time_ns()) - changed < _COARSEST_TICK_NS:
        changed = now
    return status.st_size, status.st_mtime_ns, changed


def module_name(path: str, paths: Container[str]) -> str:
    """A Python file's dotted name, from the outermost folder above it that is a package."""
    parts = path.removesuffix(".py").split("/")
    start = next(
        (at for at in range(len(parts) - 1) if "/".join([*parts[: at + 1], "__init__.py"]) in paths), -1
    )
    return ".".join(parts[start:]).removesuffix(".__init__")
