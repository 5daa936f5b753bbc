"""Shallow checkouts of PyTorch, one folder for each commit or release."""

import os
import re
import shutil
from pathlib import Path

from opwalk import profile
from opwalk.errors import InputError
from opwalk.files.git import GitError, git
from opwalk.files.trees import framework_layout
from opwalk.files.wheel import COMMIT, read_build, release_tag

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


def checkout_folder(cache: Path, revision: str) -> Path:
    short = revision[:12] if COMMIT.fullmatch(revision) else revision
    return cache / "sources" / f"{profile.PYTORCH.name}-{short}"


def fullest_source(cache: Path, root: Path) -> Path:
    """The checkout of the wheel in `root` if there is one, and otherwise `root`."""
    revisions = read_build(root).revisions if framework_layout(root) == profile.WHEEL else []
    return next(filter(framework_layout, (checkout_folder(cache, r) for r in revisions)), root)


def revision_named(version: str) -> str:
    revision = version.lower() if COMMIT.fullmatch(version.lower()) else release_tag(version)
    if revision is None:
        raise InputError(f"{version!r} is neither a release such as 2.6.0 nor a full commit hash")
    return revision


def without_credentials(remote: str) -> str:
    return _CREDENTIALS.sub("", remote)


def fetch(folder: Path, remote: str, revision: str, *, show_progress: bool) -> None:
    """The folder appears whole or not at all."""
    from filelock import FileLock

    draft = folder.with_name(f"{folder.name}.part")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if framework_layout(folder):
                return
            if folder.exists():
                raise InputError(f"{folder} exists and is not a whole checkout; move or delete it")
            shutil.rmtree(draft, ignore_errors=True)
            try:
                _check_out(draft, remote, revision, show_progress)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"cannot write in {folder.parent}: {error.strerror}; OPWALK_CACHE picks another folder"
        ) from None


def _check_out(folder: Path, remote: str, revision: str, show_progress: bool) -> None:
    address = os.path.abspath(remote) if os.path.exists(remote) else remote
    reference = revision if COMMIT.fullmatch(revision) else f"refs/tags/{revision}"
    folder.mkdir()
    try:
        git(folder, "init", "--quiet")
        git(folder, "remote", "add", "--", "origin", address)
        git(folder, "fetch", "--depth=1", "--no-tags", "origin", reference, show_progress=show_progress)
        git(folder, "checkout", "--quiet", "--detach", "FETCH_HEAD")
    except GitError as error:
        raise InputError(without_credentials(f"could not get {revision} from {remote}: {error}")) from None
    if framework_layout(folder) != profile.PYTORCH:
        raise InputError(f"{without_credentials(remote)} is not PyTorch: it has no {profile.PYTORCH.marker}")
