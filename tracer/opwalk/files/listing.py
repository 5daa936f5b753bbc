"""Lists a tree's source files, each with a stamp that changes when the file does."""

import os
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from opwalk import profile
from opwalk.files.content import storable
from opwalk.profile import Layout

HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".cuh", ".inl", ".inc")
IGNORE_FILE = ".gitignore"

_CPP_SUFFIXES = (*HEADER_SUFFIXES, ".cpp", ".cc", ".cxx", ".cu", ".mm", ".hip")
_SOURCE_SUFFIXES = (*_CPP_SUFFIXES, ".py", profile.SCHEMA_FILE, profile.DERIVATIVES_FILE, IGNORE_FILE)
_COARSEST_TICK_NS = 2 * 10**9

# Takes a relative path, which for a folder ends in "/".
IsIgnored = Callable[[str], bool]


def list_files(root: Path, layout: Layout, is_ignored: IsIgnored) -> dict[str, str]:
    """Relative path to stamp. Ignore files are listed too, since a change in one changes the listing."""
    stamps: dict[str, str] = {}
    visited: set[tuple[int, int]] = set()
    pending = [f"{folder}/" if folder else "" for folder in reversed(layout.folders)]
    # Links come last, so that a folder or file is known by its real place when it has one.
    linked_folders: list[str] = []
    linked_files: list[tuple[str, os.stat_result]] = []
    inodes: set[tuple[int, int]] = set()
    base = f"{root}/"
    while pending or linked_folders:
        folder = pending.pop() if pending else linked_folders.pop(0)
        for entry in _entries(base + folder, visited, is_root=not folder):
            name = entry.name
            path = folder + name
            try:
                if name.endswith(_SOURCE_SUFFIXES) and entry.is_file():
                    if _is_source(path, name, layout) and not is_ignored(path):
                        status = entry.stat()
                        if entry.is_symlink():
                            linked_files.append((path, status))
                        else:
                            stamps[storable(path)] = _stamp(status)
                            inodes.add((status.st_dev, status.st_ino))
                elif entry.is_dir() and _is_searched(path, name, layout) and not is_ignored(f"{path}/"):
                    if not entry.is_symlink():
                        pending.append(f"{path}/")
                    elif not root.is_relative_to(
                        os.path.realpath(entry.path)
                    ):  # else it leads out and around
                        linked_folders.append(f"{path}/")
            except OSError:
                continue  # a link to itself, or a file deleted under our feet
    for path, status in linked_files:
        if (status.st_dev, status.st_ino) not in inodes:
            stamps[storable(path)] = _stamp(status)
            inodes.add((status.st_dev, status.st_ino))
    above = {top[:end] for top in layout.folders for end in range(len(top)) if not end or top[end - 1] == "/"}
    for folder in sorted(above):
        if stamp := stamp_of(base + folder + IGNORE_FILE):
            stamps[folder + IGNORE_FILE] = stamp
    return stamps


def stamp_of(file: str | Path) -> str | None:
    try:
        return _stamp(os.stat(file))
    except OSError:
        return None


def _stamp(status: os.stat_result) -> str:
    changed = status.st_ctime_ns
    # Where times are kept in whole seconds, a file that has just changed can change again unseen.
    if not changed % 10**9 and 0 <= (now := time.time_ns()) - changed < _COARSEST_TICK_NS:
        changed = now
    return f"{status.st_size} {status.st_mtime_ns} {changed}"


def _entries(folder: str, visited: set[tuple[int, int]], *, is_root: bool) -> list[os.DirEntry[str]]:
    try:
        status = os.stat(folder)
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        return []
    identity = (status.st_dev, status.st_ino)
    if identity in visited or not (is_root or profile.BUILD_MARKERS.isdisjoint(entries)):
        return []
    visited.add(identity)
    return [entries[name] for name in sorted(entries)]


def _is_searched(path: str, name: str, layout: Layout) -> bool:
    return not (name[0] == "." or name in profile.SKIPPED_FOLDERS or _is_excluded(path, layout))


def _is_excluded(path: str, layout: Layout) -> bool:
    globs = _globs(layout.excluded)
    return path in layout.excluded or (bool(globs) and any(fnmatchcase(path, glob) for glob in globs))


@cache
def _globs(excluded: tuple[str, ...]) -> list[str]:
    return [pattern for pattern in excluded if "*" in pattern or "?" in pattern]


def _is_source(path: str, name: str, layout: Layout) -> bool:
    if _is_excluded(path, layout):
        return False
    if name.endswith(".yaml"):
        return name in (profile.SCHEMA_FILE, profile.DERIVATIVES_FILE)
    if name.endswith(".py"):
        return path.startswith(f"{layout.package}/") if layout.marker else name != "setup.py"
    return name == IGNORE_FILE or not (name[0] == "." or "_test." in name)


def module_name(path: str, paths: dict[str, str]) -> str:
    """A Python file's dotted name, from the outermost folder above it that is a package."""
    parts = path.removesuffix(".py").split("/")
    start = next(
        (at for at in range(len(parts) - 1) if "/".join([*parts[: at + 1], "__init__.py"]) in paths), -1
    )
    return ".".join(parts[start:]).removesuffix(".__init__")
