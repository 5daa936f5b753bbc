"""Runs git."""

import os
import subprocess
from pathlib import Path

from opwalk.errors import InputError

# Set while a git hook runs, these would point git at another repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)


class GitError(InputError):
    """Git ran and failed; the message is its complaint."""


def git(folder: Path, *arguments: str, offline: bool = False, show_progress: bool = False) -> str:
    """Git's output. `offline` forbids every transport, and so any program that a repository names for one."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    if offline:
        environment["GIT_ALLOW_PROTOCOL"] = "none"
    try:
        done = subprocess.run(
            ["git", "-C", folder, "-c", "core.fsmonitor=false", *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if show_progress else subprocess.PIPE,
        )
    except OSError as error:
        raise InputError(f"git is needed and cannot be run: {error.strerror}") from None
    if done.returncode:
        lines = os.fsdecode(done.stderr or b"").splitlines()
        complaints = (line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: ")))
        raise GitError(next(complaints, f"git {arguments[0]} failed"))
    return os.fsdecode(done.stdout)
