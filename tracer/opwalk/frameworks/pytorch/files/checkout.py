"""Shallow checkouts of PyTorch, one folder for each commit, or for each remote's release."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from opwalk.base.digests import digest
from opwalk.base.errors import InputError
from opwalk.files.cache import SOURCES, cache_folder, locked, open_private
from opwalk.files.git import GitError, run_git
from opwalk.files.remotes import fetched_commit, fetched_from, without_credentials
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.files.wheel import COMMIT, read_build, release_tag

# A fork's wheel usually has a label of its own after the "+".
_OFFICIAL_VERSION = r"[^+]+(\+(cpu|cu\d+|rocm[\d.]+|xpu))?"


def _named(name: str) -> Path:
    return cache_folder() / SOURCES / f"{terms.PYTORCH.name}-{name}"


def is_whole(folder: Path) -> bool:
    return (folder / str(terms.PYTORCH.marker)).is_file()


def _address(remote: str) -> str:
    return os.path.abspath(remote) if os.path.exists(remote) else remote


def _identity(remote: str) -> str:
    return without_credentials(_address(remote)).rstrip("/").removesuffix(".git")


def checkout_folder(revision: str, remote: str) -> Path:
    """A commit is the same from any remote, but a fork may have its own idea of a release."""
    if COMMIT.fullmatch(revision):
        return _named(revision[:12])
    first, other = _named(revision), _named(f"{revision}-{digest(_identity(remote))}")
    is_taken = _identity(fetched_from(first) or remote) != _identity(remote)
    return other if is_taken or other.exists() else first


def _pairing(wheel: Path) -> Path:
    return _named(f"wheel-{digest(repr((str(wheel), *read_build(wheel))))}")


def pair(wheel: Path, folder: Path) -> None:
    """Notes the user's word that this is the wheel's source."""
    with open_private(_pairing(wheel)) as note:
        note.write(os.fsencode(folder.name))


def fullest_source(root: Path) -> Path:
    """The checkout that the wheel in `root` was built from if there is one, and otherwise `root`."""
    build, folders = read_build(root), []
    tag = release_tag(build.version or "")
    if build.commit:
        releases = sorted(_named(tag).parent.glob(f"{_named(tag).name}*")) if tag else []
        folders = [_named(build.commit[:12]), *(f for f in releases if fetched_commit(f) == build.commit)]
    elif tag:
        with suppress(OSError):
            folders.append(_pairing(root).with_name(os.fsdecode(_pairing(root).read_bytes()) or "none"))
        if re.fullmatch(_OFFICIAL_VERSION, build.version or ""):
            upstream = checkout_folder(tag, terms.REPOSITORY)
            folders += [upstream] if _has_same_schemas(root, upstream) else []
    return next((f for f in folders if f.suffix != ".part" and is_whole(f)), root)


def _has_same_schemas(wheel: Path, checkout: Path) -> bool:
    with suppress(OSError):
        ours, theirs = wheel / str(terms.WHEEL.marker), checkout / str(terms.PYTORCH.marker)
        return ours.read_bytes().split() == theirs.read_bytes().split()
    return False


def revision_named(version: str) -> str:
    revision = version.lower() if COMMIT.fullmatch(version.lower()) else release_tag(version)
    if revision is None:
        raise InputError(f"{version!r} is neither a release such as 2.6.0 nor a full commit hash")
    return revision


def fetch(remote: str, revision: str, *, show_progress: bool) -> Path:
    """The folder appears whole or not at all."""
    sources = cache_folder() / SOURCES
    try:
        sources.parent.mkdir(0o700, parents=True, exist_ok=True)
        while True:
            folder = checkout_folder(revision, remote)
            with locked(folder.with_name(f"{folder.name}.lock")):
                # While we waited, another remote's release may have taken the name.
                if folder == checkout_folder(revision, remote):
                    if not is_whole(folder):
                        _make(folder, remote, revision, show_progress)
                    return folder
    except OSError as error:
        raise InputError(
            f"cannot write in {sources}: {error.strerror}; OPWALK_CACHE picks another folder"
        ) from None


def _make(folder: Path, remote: str, revision: str, show_progress: bool) -> None:
    if folder.exists():
        raise InputError(f"{folder} exists and is not a whole checkout; move or delete it")
    draft = folder.with_name(f"{folder.name}.part")
    try:
        try:
            _check_out(draft, _address(remote), revision, "sha1", show_progress)
        except GitError as error:
            if "mismatched algorithms" not in str(error):
                raise
            _check_out(draft, _address(remote), revision, "sha256", show_progress)
        if not is_whole(draft):
            raise InputError(
                f"{without_credentials(remote)} is not PyTorch: it has no {terms.PYTORCH.marker}"
            )
        draft.rename(folder)
    except GitError as error:
        raise InputError(without_credentials(f"could not get {revision} from {remote} ({error})")) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_out(folder: Path, address: str, revision: str, hash_name: str, show_progress: bool) -> None:
    reference = revision if COMMIT.fullmatch(revision) else f"refs/tags/{revision}"
    progress = "--progress" if show_progress else "--no-progress"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    run_git(folder, "init", "--quiet", hash_name=hash_name)
    run_git(folder, "remote", "add", "--", "origin", without_credentials(address))
    run_git(folder, "fetch", progress, "--depth=1", "--no-tags", "--", address, reference)
    run_git(folder, "checkout", "--quiet", "--detach", "FETCH_HEAD")
    (folder / ".git/FETCH_HEAD").unlink()
