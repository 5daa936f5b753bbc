"""Runs git."""

import os
import re
import subprocess
import sys
from pathlib import Path

from opwalk.base import limits
from opwalk.base.errors import InputError

# Set while a git hook runs, these would point git at another repository.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_PROGRESS = re.compile(r"[\w :]+ \d+% \([ -~]*")


class GitError(InputError):
    """Git ran and failed; the message is its complaint."""


def ask_git(folder: Path | str, *arguments: str, given: str = "") -> str:
    """Git's answer about a repository that may be a stranger's: no transport, and so no program, is run."""
    return os.fsdecode(ask_git_for_bytes(folder, *arguments, given=given))


def ask_git_for_bytes(folder: Path | str, *arguments: str, given: str = "") -> bytes:
    with _start(folder, arguments, _OFFLINE) as process:
        try:
            answer, complaints = process.communicate(os.fsencode(given), limits.GIT_SECONDS)
        except subprocess.TimeoutExpired:
            raise GitError(f"git gave no answer in {limits.GIT_SECONDS:g} seconds") from None
        finally:
            process.kill()
    # With 1 and no complaint, git says that nothing matched.
    if process.returncode and (process.returncode != 1 or complaints):
        raise _failure(arguments[0], os.fsdecode(complaints).splitlines())
    return answer


def run_git(folder: Path, *arguments: str, hash_name: str = "sha1") -> None:
    """Works on a repository of our own. Only git's progress is shown, since the rest may quote a secret."""
    complaints = []
    with _start(folder, arguments, {"GIT_DEFAULT_HASH": hash_name}, subprocess.DEVNULL) as process:
        assert process.stdin and process.stderr
        process.stdin.close()
        with open(process.stderr.fileno(), errors="replace", closefd=False) as lines:
            for line in map(str.rstrip, lines):
                if _PROGRESS.fullmatch(line):
                    print(f"\r{line}\x1b[K", end="\n" * line.endswith("done."), file=sys.stderr, flush=True)
                else:
                    complaints.append(line)
    if process.returncode:
        raise _failure(arguments[0], complaints)


def _start(
    folder: Path | str, arguments: tuple[str, ...], variables: dict[str, str], output: int = subprocess.PIPE
) -> "subprocess.Popen[bytes]":
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
    try:
        return subprocess.Popen(
            ["git", "-C", folder, "-c", "core.fsmonitor=", *arguments],
            env=environment | variables | {"LC_ALL": "C", "LANGUAGE": "C"},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.PIPE,
            umask=0o077,
        )
    except OSError as error:
        raise InputError(f"git is needed and cannot be run: {error.strerror}") from None


def _failure(command: str, lines: list[str]) -> GitError:
    complaints = (line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: ")))
    return GitError(next(complaints, lines[-1] if lines else f"git {command} failed"))
