"""Applies a tree's .gitignore files."""

import re
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from opwalk import limits
from opwalk.files.content import read_source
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
        # Like git, carry on without a file that is missing, and past a pattern that is malformed.
        try:
            lines = read_source(self._root / folder, IGNORE_FILE).decode("utf-8-sig", "replace").splitlines()
        except OSError:
            return None
        return GitIgnoreSpec.from_lines(filter(_is_usable, lines))


def _is_usable(pattern: str) -> bool:
    """Matching time grows with a name's length to the power of the wildcards that can share it."""
    wildcards = [pattern.count("**"), *(part.count("*") for part in pattern.split("/"))]
    try:
        return max(wildcards) <= limits.IGNORE_WILDCARDS and bool(GitIgnoreSpec.from_lines([pattern]))
    except (ValueError, re.error):
        return False
