"""Decides which of a tree's files are source, and why the others are left out."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.files.content import read_source, storable
from opwalk.files.ignore import IGNORE_FILE, Checkout, Patterns
from opwalk.files.listing import CPP_SUFFIXES, HEADER_SUFFIXES, Listing, is_build_script, look_into, stamp_of
from opwalk.files.rules import FileRules, Layout

TESTS = "tests or benchmarks"
THIRD_PARTY = "third-party code"
NAMED_IN_IGNORE_FILE = f"named in {IGNORE_FILE}"
_IGNORED = "ignored by git"
_TOOL_MADE = "made by a tool"
_HIDDEN = "hidden"
_EXCLUDED = "excluded"

_NEVER_SOURCE = frozenset({".git", "__pycache__"})
_TOOL_FOLDERS = frozenset({"node_modules", "site-packages", "_skbuild", "CMakeFiles", "_deps"})
_TOOL_MARKERS = frozenset({"pyvenv.cfg", "conda-meta/"})
_PACKAGING_SCRIPTS = frozenset({"setup.py", "pyproject.toml"})
_HAND_WRITTEN = (*CPP_SUFFIXES, ".py", "CMakeLists.txt")
_BENCHMARK_FOLDERS = frozenset({"benchmark", "benchmarks"})
_TEST_PROGRAM = re.compile(
    rb"^[ \t]*(#\s*include\s*[<\"](gtest|gmock|catch2?|doctest|benchmark)/|int\s+main\s*\(|TEST(_[FP])?\()"
    rb"|^(import|from) (pytest|unittest)\b",
    re.MULTILINE,
)


def survey(root: Path, layout: Layout, rules: FileRules) -> Listing:
    return _Survey(root, layout, rules, keeps_all=False).run(layout.folders)


def files_under(root: Path, layout: Layout, rules: FileRules, paths: Sequence[str]) -> list[str]:
    """The source in places that were left out as tests, as third-party code or by a pattern."""
    return _Survey(root, layout, rules, keeps_all=True).run([path.rstrip("/") for path in paths]).files


def is_test_program(content: bytes) -> bool:
    return bool(_TEST_PROGRAM.search(content))


class _Survey:
    def __init__(self, root: Path, layout: Layout, rules: FileRules, *, keeps_all: bool) -> None:
        self._root, self._base = root, f"{root}/"
        self._layout = layout
        self._rules = rules
        self._keeps_all = keeps_all
        self._globs = [pattern for pattern in layout.excluded if "*" in pattern or "?" in pattern]
        self._found = Listing([], {}, [], {}, {})
        self._patterns = Patterns(root, self._warn)
        self._tracked: set[str] = set()  # files, and the folders above them
        self._seen: set[tuple[int, int]] = set()
        # Links come last, so that a folder or file is known by its real place when it has one.
        self._links: list[tuple[str, Checkout | None]] = []

    def run(self, tops: Sequence[str]) -> Listing:
        checkout = None
        for folder in () if self._layout.compiled else (self._root, *self._root.parents):
            self._watch(f"{folder}/.git")
            if os.path.exists(f"{folder}/.git"):
                checkout = self._checkout("")
                break
        for top in tops:
            for above in Path(top).parents:
                self._watch(f"{self._base}{above}/{IGNORE_FILE}")
            self._walk(f"{top}/" if top and not os.path.isfile(self._base + top) else top, checkout)
        self._links.sort(key=lambda link: not link[0].endswith("/"))
        for link in self._links:
            self._walk(*link)
        return self._found

    def _watch(self, file: str) -> None:
        self._found.watched[file] = stamp_of(file)

    def _warn(self, path: str, line: int, message: str) -> None:
        self._found.warnings.append((storable(path), line, message))

    def _entries(self, folder: str) -> set[str] | None:
        if (place := self._base + folder) not in self._found.folders:
            self._found.folders[place] = look_into(place)
        return self._found.folders[place][1]

    def _checkout(self, folder: str) -> Checkout | None:
        """None also for a tree that merely lies inside a repository, which tracks none of it."""
        try:
            checkout = Checkout(self._root, folder, self._watch)
        except InputError as error:
            self._warn(f"{folder}.git", 1, f"git cannot say which files are source: {error}")
            return None
        for path in checkout.tracked:
            self._tracked.add(path)
            while path and f"{(path := path.rpartition('/')[0])}/" not in self._tracked:
                self._tracked.add(f"{path}/")
        return checkout if checkout.tracked else None

    def _is_new(self, path: str) -> bool:
        try:
            status = os.stat(self._base + path)
        except OSError:
            return False
        count = len(self._seen)
        self._seen.add((status.st_dev, status.st_ino))
        return len(self._seen) > count

    def _walk(self, top: str, checkout: Checkout | None) -> None:
        if top and not top.endswith("/"):
            self._found.files.extend([top] if self._is_new(top) else [])
            return
        pending = [(top, checkout)]
        while pending:
            folder, checkout = pending.pop()
            entries = self._entries(folder)
            if not self._is_new(folder):
                continue
            if entries is None:
                self._warn(folder, 1, "skipped: the folder cannot be read")
                continue
            if folder and not {".git", ".git/"}.isdisjoint(entries):
                checkout = self._checkout(folder)
            for entry in sorted(entries):
                if (path := self._admit(folder, entry, checkout)) is None:
                    continue
                if entry.endswith("\0"):
                    self._links.append((path, checkout))
                elif entry.endswith("/"):
                    pending.append((path, checkout))
                else:
                    self._is_new(path)
                    self._found.files.append(path)

    def _admit(self, folder: str, entry: str, checkout: Checkout | None) -> str | None:
        name = entry.rstrip("\0/")
        path, is_folder = folder + name, entry.endswith("/")
        place = self._base + path
        if entry.endswith("\0") or name == IGNORE_FILE:
            self._watch(place)
            is_folder = os.path.isdir(place)
            if is_folder and self._root.is_relative_to(os.path.realpath(place)):
                return None  # it leads out and around
        if name in _NEVER_SOURCE or not (is_folder or (self._is_code(path, name) and os.path.isfile(place))):
            return None
        is_excluded = path in self._layout.excluded or any(fnmatchcase(path, glob) for glob in self._globs)
        path += "/" * is_folder
        reason = _EXCLUDED if is_excluded else self._reason(folder, name, path, checkout)
        # A wheel's folder of headers is entered at the layout's own folders instead.
        if reason and not (is_excluded and any(top.startswith(path) for top in self._layout.folders)):
            self._found.left_out[path] = reason
        return None if reason else path

    def _is_code(self, path: str, name: str) -> bool:
        if is_build_script(name) and self._rules.reads_builds(self._layout):
            return True
        return name.endswith(CPP_SUFFIXES) or self._rules.is_source(self._layout, path)

    def _reason(self, folder: str, name: str, path: str, checkout: Checkout | None) -> str | None:
        is_folder = path.endswith("/")
        if checkout and checkout.ignores(path):
            return _IGNORED
        if name[0] == "." and not self._tracks_cpp(path):
            return _HIDDEN
        if is_folder and path not in self._tracked and self._is_tool_made(folder, name):
            return _TOOL_MADE
        if self._keeps_all:
            return None
        if is_folder and name == "third_party":
            return THIRD_PARTY
        if is_folder and (name in ("test", "tests") or (name in _BENCHMARK_FOLDERS and not folder)):
            return TESTS
        if not (checkout or self._layout.compiled) and self._patterns.ignores(path):
            return NAMED_IN_IGNORE_FILE
        # Such names are also given to operators and libraries, so the text decides.
        if not is_folder and ("_test." in name or not _BENCHMARK_FOLDERS.isdisjoint(folder.split("/"))):
            self._watch(self._base + path)
            with suppress(OSError):
                return TESTS if is_test_program(read_source(self._root, path)) else None
        return None

    def _tracks_cpp(self, path: str) -> bool:
        return path in self._tracked and any(
            file.startswith(path) and file.endswith(CPP_SUFFIXES) for file in self._tracked
        )

    def _is_tool_made(self, parent: str, name: str) -> bool:
        if name in _TOOL_FOLDERS:
            return True
        entries = self._entries(f"{parent}{name}/") or set()
        if not _TOOL_MARKERS.isdisjoint(entries):
            return True
        # A build keeps its copies in subfolders, and CMake may also be run in a folder of source.
        if any(e.endswith(_HAND_WRITTEN) and not e.endswith(HEADER_SUFFIXES) for e in entries):
            return False
        is_at_top = not parent or not _PACKAGING_SCRIPTS.isdisjoint(self._entries(parent) or ())
        return {"CMakeCache.txt", "CMakeFiles/"} <= entries or (is_at_top and name in ("build", "dist"))
