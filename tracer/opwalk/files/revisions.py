"""A checkout as it was at a git revision. The working tree and git's own index are only read."""

import marshal
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from opwalk.base import limits
from opwalk.base.digests import digest
from opwalk.base.errors import InputError
from opwalk.files.cache import SOURCES, cache_folder, locked, open_private
from opwalk.files.git import GitError, ask_git, ask_git_for_bytes
from opwalk.files.listing import CPP_SUFFIXES
from opwalk.files.rules import FileRules, Layout
from opwalk.files.trees import SourceTree

_BATCH = 400
_LINK, _SUBMODULE = "120000", "160000"
_MANIFEST = ".opwalk-files"


class _Blob(NamedTuple):
    repository: str
    name: str  # as `git cat-file` takes it


def commit_named(root: Path, revision: str) -> str:
    try:
        is_tracked = bool(ask_git(root, "ls-tree", "--name-only", "HEAD"))
    except GitError as error:
        raise InputError(f"{root} is not a git checkout: {error}") from None
    if not is_tracked:
        raise InputError(f"{root} is not a git checkout: the repository around it does not track it")
    with suppress(GitError, ValueError):  # the latter for a NUL
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        if found := ask_git(root, *verify, revision).strip():
            found = ask_git(root, *verify, f"{found}^{{commit}}").strip()
        if found:
            return found
    raise InputError(f"{revision!r} is not a revision of the checkout {root}")


def edited_since(root: Path, commit: str) -> list[str]:
    """The files that may differ from the commit's: edited, added, deleted or only touched."""
    options = ("--name-only", "-z", "--relative", "--no-renames", "--ignore-submodules=dirty")
    tracked = ask_git(root, *_without_filters(root), "diff-index", *options, commit, "--")
    untracked = ask_git(root, "ls-files", "--others", "--exclude-standard", "-z")
    return sorted(set((tracked + untracked).split("\0")) - {""})


def _without_filters(root: Path) -> Iterator[str]:
    """Git would run a filter, which may be any program, on a file that was saved as it wrote its index."""
    settings = ask_git(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    for setting in settings.split("\0")[:-1]:
        if "=" in setting:
            raise InputError(f"the checkout {root} has a git filter that cannot be turned off: {setting}")
        yield from ("-c", f"{setting}=")


def contents_at(root: Path, commit: str, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
    """None for a file that the commit lacks."""
    blobs = dict(_blobs(root, commit)) if paths else {}
    yield from ((path, None) for path in paths if path not in blobs)
    yield from _contents({path: blobs[path] for path in paths if path in blobs})


@contextmanager
def exported(source: SourceTree, rules: FileRules, commit: str) -> Iterator[Path]:
    """A folder that holds the commit's source until the block ends.

    Each checkout has one, so that going to another commit rewrites and reindexes only what differs.
    """
    root = source.tree.root
    folder = cache_folder() / SOURCES / f"revision-{digest(str(root))[:12]}"
    wanted = {path: blob for path, blob in _blobs(root, commit) if _is_wanted(source, rules, path)}
    try:
        folder.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        with locked(folder.with_suffix(".lock")):
            _fill(folder, wanted)
            yield folder
    except OSError as error:
        raise InputError(
            f"cannot write in {folder.parent}: {error.strerror}; OPWALK_CACHE picks another folder"
        ) from None


def _is_wanted(source: SourceTree, rules: FileRules, path: str) -> bool:
    if {"", ".", "..", ".git"}.intersection(path.split("/")):  # git makes no such path, but it stores one
        return False
    if "/" not in path:
        return not path.startswith(".")  # such as the file that holds the version
    return path == source.layout.marker or is_code_of(source.layout, rules, path)


def is_code_of(layout: Layout, rules: FileRules, path: str) -> bool:
    """By its path alone, for a file that is not on the disk."""
    is_inside = any(not top or f"{path}/".startswith(f"{top}/") for top in layout.folders)
    return is_inside and (path.endswith(CPP_SUFFIXES) or rules.is_source(layout, path))


def _fill(folder: Path, wanted: dict[str, _Blob]) -> None:
    manifest, present = folder / _MANIFEST, dict[str, str]()
    try:
        present = marshal.loads(manifest.read_bytes())
        manifest.unlink()  # so that an interrupted export is started afresh
    except (OSError, ValueError, EOFError):
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700, exist_ok=True)
    for path in present.keys() - wanted.keys():
        (folder / path).unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs((folder / path).parent)
    stale = {
        p: blob for p, blob in wanted.items() if present.get(p) != blob.name or not (folder / p).exists()
    }
    for path, content in _contents(stale):
        (folder / path).unlink(missing_ok=True)
        if content is not None:
            with open_private(folder / path) as file:
                file.write(content)
    with open_private(manifest) as file:
        marshal.dump({path: blob.name for path, blob in wanted.items()}, file)


def _blobs(repository: Path, commit: str) -> Iterator[tuple[str, _Blob]]:
    """Each file under the folder, with those of the submodules that are checked out."""
    for entry in ask_git(repository, "ls-tree", "-r", "-z", commit).split("\0")[:-1]:
        details, _, path = entry.partition("\t")
        mode, _, name = details.split()
        if mode == _SUBMODULE:
            with suppress(GitError):
                if os.path.exists(repository / path / ".git") and ".." not in path.split("/"):
                    yield from ((f"{path}/{inner}", blob) for inner, blob in _blobs(repository / path, name))
        elif mode != _LINK:
            yield path, _Blob(str(repository), name)
        elif "\n" not in path:
            prefix = ask_git(repository, "rev-parse", "--show-prefix").removesuffix("\n")
            yield path, _Blob(str(repository), f"{commit}:{prefix}{path}")


def _contents(blobs: dict[str, _Blob]) -> Iterator[tuple[str, bytes | None]]:
    """None for a file past the size limit, and for a link that leads to no file of the repository."""
    for repository in dict.fromkeys(blob.repository for blob in blobs.values()):
        paths = [path for path, blob in blobs.items() if blob.repository == repository]
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            asked = "".join(f"{blobs[path].name}\n" for path in batch)
            try:
                answer = ask_git_for_bytes(
                    repository, "cat-file", "--batch", "--follow-symlinks", given=asked
                )
            except GitError as error:
                raise InputError(
                    f"the checkout {repository} lacks the old content of files: {error}"
                ) from None
            at = 0
            for path in batch:
                end = answer.index(b"\n", at)
                *_, kind, size = answer[at:end].split()
                if not size.isdigit():
                    raise InputError(f"the checkout {repository} lacks the old content of {path}; fetch it")
                at = end + int(size) + 2
                is_file = kind == b"blob" and int(size) <= limits.FILE_BYTES
                yield path, answer[end + 1 : at - 1] if is_file else None
