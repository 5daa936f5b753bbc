"""Finds the files that can mean one file's definition when they write its name."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from opwalk.features.changes.lines import holds_word
from opwalk.files.content import read_source
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.link.cpp.includes import IncludeGraph
from opwalk.store.graph import Store

# Past this many files that name what was edited, it is taken to be used by everything.
MOST_USING_FILES = 120
File = tuple[int, str]


class WidelyUsedError(Exception):
    """The argument is the name that so many files use."""


class Mentions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._files = store.files()
        self._includes = IncludeGraph(store.symbols.headers)
        self._found: set[File] = set()
        self._contents = cache(self._read)

    def elsewhere(self, file: File, names: Sequence[str], *, is_deleted: bool) -> Iterator[File]:
        """A deleted function may be named by any file, and a header's name only by those that include it."""
        path = file[1]
        is_python = path.endswith(".py")
        if not (is_deleted or is_python or path.endswith(HEADER_SUFFIXES)):
            return
        is_unscoped = is_deleted or file not in self._files
        for other, content in self._contents(is_python):
            name = next((name for name in names if holds_word(content, name.encode())), None)
            if name is None or other == file:
                continue
            if _imports(content, path, name) if is_python else is_unscoped or self._sees(other, path):
                self._found.add(other)
                if len(self._found) > MOST_USING_FILES:
                    raise WidelyUsedError(name)
                yield other

    def _sees(self, file: File, header: str) -> bool:
        return header in self._includes.closure(file[1], self._store.facts(*file).includes)

    def _read(self, is_python: bool) -> list[tuple[File, bytes]]:
        contents = []
        for tree, path in self._files:
            with suppress(OSError):
                if path.endswith(".py") == is_python:
                    contents.append(((tree, path), read_source(self._store.trees[tree].root, path)))
        return contents


def _imports(content: bytes, path: str, name: str) -> bool:
    module = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    if holds_word(content, f"{module}.{name}".encode()):
        return True
    imports = content.split(f"{module} import ".encode())[1:]
    listed = (rest.partition(b")" if rest.startswith(b"(") else b"\n")[0] for rest in imports)
    return any(holds_word(names, name.encode()) for names in listed)
