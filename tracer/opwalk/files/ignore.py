"""Which files a tree ignores: by git's word in a checkout, and elsewhere by its .gitignore files."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from opwalk.base import limits
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.files.git import ask_git

IGNORE_FILE = ".gitignore"


class Checkout:
    """What git says about the files under `root + folder`. Paths are from `root`; a folder's ends in "/"."""

    def __init__(self, root: Path, folder: str, watch: Callable[[str], None]) -> None:
        """`watch` is told of each file outside the tree that the answers depend on."""
        place = root / folder
        own_files = [word for name in ("index", "config", "info/exclude") for word in ("--git-path", name)]
        users = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        settings = os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig")
        for file in (settings, f"{users}/git/config", *(f"{up}/{IGNORE_FILE}" for up in place.parents)):
            watch(file)
        personal = ask_git(place, "config", "--path", "core.excludesFile").strip() or f"{users}/git/ignore"
        for file in (personal, *ask_git(place, "rev-parse", *own_files).splitlines()):
            watch(os.path.join(place, file))

        def listed(*arguments: str, given: str = "") -> list[str]:
            return ask_git(place, *arguments, "-z", given=given).split("\0")[:-1]

        self.tracked = {folder + path for path in listed("ls-files")}
        ignored = listed("ls-files", "-oi", "--exclude-standard", "--directory") if self.tracked else []
        # Git also lists a folder that happens to hold only ignored files. Its next file may be source.
        folders = "".join(f"./{path[:-1]}\0" for path in ignored if path.endswith("/"))
        self._ignored = {folder + path for path in ignored if not path.endswith("/")}
        if folders:
            self._ignored |= {f"{folder}{p[2:]}/" for p in listed("check-ignore", "--stdin", given=folders)}

    def ignores(self, path: str) -> bool:
        # To git, a link to a folder is a file.
        return path in self._ignored or path.rstrip("/") in self._ignored


class Patterns:
    """Applies .gitignore files. `warn` is told the file and line of a pattern that cannot be applied."""

    def __init__(self, root: Path, warn: Callable[[str, int, str], None]) -> None:
        self._root = root
        self._warn = warn
        self._matcher = cache(self._read)

    def ignores(self, path: str) -> bool:
        folder = path.rstrip("/")
        while folder:
            folder = folder.rpartition("/")[0]
            if (verdict := self._matcher(folder)(path[len(folder) :].lstrip("/"))) is not None:
                return verdict
        return False

    def _read(self, folder: str) -> Callable[[str], bool | None]:
        file = f"{folder}/{IGNORE_FILE}".lstrip("/")
        try:
            lines = decode(read_source(self._root, file)).splitlines()
        except OSError:
            return lambda path: None
        from pathspec import GitIgnoreSpec

        usable = []
        for number, line in enumerate(lines, 1):
            # Matching time grows with a name's length to the power of the wildcards that can share it.
            counts = [line.count("**"), *(len(re.findall(r"\*+", part)) for part in line.split("/"))]
            if max(counts) > limits.IGNORE_WILDCARDS and not line.startswith("#"):
                self._warn(file, number, "this pattern has too many wildcards, and is not applied")
                continue
            try:
                GitIgnoreSpec.from_lines([line])
                usable.append(line)
            except (ValueError, re.error):
                continue  # in git too, a malformed pattern matches nothing
        spec = GitIgnoreSpec.from_lines(usable)
        return lambda path: spec.check_file(path).include
