"""A tree's source files, each with a stamp that changes when the file does."""

import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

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


class Listing(NamedTuple):
    """Paths are relative to the tree, and a folder's ends in "/"."""

    files: list[str]
    left_out: dict[str, str]  # with the reason
    warnings: list[tuple[str, int, str]]  # path, line, message
    # What all that rests on, by absolute path: the entries of folders, and the stamps of other files.
    folders: dict[str, set[str] | None]
    watched: dict[str, str | None]

    def holds(self) -> bool:
        """Whether a new survey would find the same."""
        return all(stamp_of(file) == stamp for file, stamp in self.watched.items()) and all(
            entries_of(folder) == entries for folder, entries in self.folders.items()
        )

    def stamps(self, root: Path) -> dict[str, str]:
        base = f"{root}/"
        return {storable(path): stamp for path in self.files if (stamp := stamp_of(base + path))}


def is_build_script(path: str) -> bool:
    return path.rpartition("/")[2] in ("setup.py", CMAKE_FILE) or path.endswith(".cmake")


def entries_of(folder: str) -> set[str] | None:
    """Names, with "/" after a folder's and "\\0" after a link's. None if they cannot be read."""
    try:
        with os.scandir(folder) as entries:
            return {e.name + ("\0" if e.is_symlink() else "/" if e.is_dir() else "") for e in entries}
    except OSError:
        return None


def stamp_of(file: str | Path) -> str | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return f"special {status.st_ino}"
    changed = status.st_ctime_ns
    # Where times are kept in whole seconds, a file that has just changed can change again unseen.
    if not changed % 10**9 and 0 <= (now := time.time_ns()) - changed < _COARSEST_TICK_NS:
        changed = now
    return f"{status.st_size} {status.st_mtime_ns} {changed}"


def module_name(path: str, paths: dict[str, str]) -> str:
    """A Python file's dotted name, from the outermost folder above it that is a package."""
    parts = path.removesuffix(".py").split("/")
    start = next(
        (at for at in range(len(parts) - 1) if "/".join([*parts[: at + 1], "__init__.py"]) in paths), -1
    )
    return ".".join(parts[start:]).removesuffix(".__init__")
