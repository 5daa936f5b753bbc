"""Applies a tree's .gitignore files."""

import contextlib
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from opwalk.files.listing import IGNORE_FILE


class GitIgnore:
    """An `IsIgnored` that remembers what it turned away, so that a later listing need not match patterns."""

    def __init__(self, root: Path) -> None:
        self.ignored: set[str] = set()
        self._root = root
        self._spec = cache(self._read_spec)

    def __call__(self, path: str) -> bool:
        folder = path.rstrip("/")
        while folder:
            folder = folder.rpartition("/")[0]
            spec = self._spec(folder)
            verdict = spec.check_file(path[len(folder) :].lstrip("/")).include if spec else None
            if verdict is not None:
                self.ignored.update([path] if verdict else [])
                return verdict
        return False

    def _read_spec(self, folder: str) -> GitIgnoreSpec | None:
        file = self._root / folder / IGNORE_FILE
        # Like git, carry on without a file that is missing or holds a malformed pattern.
        with contextlib.suppress(OSError, ValueError):
            if file.is_file():
                return GitIgnoreSpec.from_lines(file.read_text("utf-8-sig", errors="replace").splitlines())
        return None
