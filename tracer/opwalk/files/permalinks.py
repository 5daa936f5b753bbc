"""Web addresses for lines of source, pinned to the commit that a tree was taken from."""

import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

from opwalk.base.errors import InputError
from opwalk.base.model import Tree
from opwalk.files.git import ask_git
from opwalk.files.remotes import web_address
from opwalk.files.rules import FileRules, Locator


class Permalinks:
    """A file that differs from its commit gets no link, since its lines may have moved."""

    def __init__(self, trees: Sequence[Tree], rules: FileRules) -> None:
        self._locator = cache(lambda tree: _locator(trees[tree].root, rules))
        self._located = cache(lambda tree, file: self._locator(tree)(file))
        self.unlinked: set[tuple[int, str]] = set()  # the trees and files that were asked for in vain

    def url(self, tree: int, file: str | None, line: int | None) -> str | None:
        if file is None:
            return None
        if located := self._located(tree, file):
            return f"{located[0]}#L{max((line or 1) - located[1], 1)}"
        self.unlinked.add((tree, file))
        return None


def blob_address(repository: str, commit: str, path: str) -> str:
    return f"{repository}/blob/{commit}/{quote(path, errors='surrogateescape')}"


def _locator(root: Path, rules: FileRules) -> Locator:
    layout = rules.layout_of(root) or rules.extension
    try:
        return rules.locator(root) if layout.compiled else _in_checkout(root, layout.repository, rules)
    except InputError:
        return lambda path: None


def _in_checkout(root: Path, upstream: str | None, rules: FileRules) -> Locator:
    prefix, commit, *_ = ask_git(root, "rev-parse", "--show-prefix", "HEAD").split("\n")
    # A clone of a local mirror has the framework's commits all the same.
    repository = _repository(root) or (None if prefix else upstream)
    entries = ask_git(root, "ls-tree", "-rz", commit).split("\0")[:-1]
    blobs = {path: head.split()[2] for head, _, path in (entry.partition("\t") for entry in entries)}
    inner = cache(lambda folder: _locator(folder, rules))

    def locate(path: str) -> tuple[str, int] | None:
        if repository and path in blobs and _is_blob(content_of(root / path), blobs[path]):
            return blob_address(repository, commit, prefix + path), 0
        for folder in reversed(Path(path).parents[:-1]):
            if os.path.exists(root / folder / ".git"):  # a submodule
                return inner(root / folder)(path.removeprefix(f"{folder}/"))
        return None

    return locate


def _repository(root: Path) -> str | None:
    """The web address of the likeliest remote that has one."""
    names = ask_git(root, "remote").splitlines()
    for name in names if len(names) == 1 else [name for name in ("origin", "upstream") if name in names]:
        # As written first: what `insteadOf` turns it into is as often a mirror as a full address.
        for question in (("config", f"remote.{name}.url"), ("remote", "get-url", "--", name)):
            if address := web_address(ask_git(root, *question).strip()):
                return address
    return None


def content_of(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _is_blob(content: bytes, blob: str) -> bool:
    """Not `git diff`, which would run the filters that a repository configures."""
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return any(
        hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest() == blob
        for data in (content, content.replace(b"\r\n", b"\n"))
    )
