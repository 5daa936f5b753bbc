"""Finds the package that an interpreter would import, without importing it."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.base.names import release_of
from opwalk.files.rules import FileRules, Layout

_SECONDS = 30
_ANSWER = b"\nopwalk-found:"
# `-c` puts the current folder first on the path, where a file could pose as any module.
_PROBE = f"""
import sys
sys.path[:] = [folder for folder in sys.path if folder]
import importlib.util, os
spec = importlib.util.find_spec(sys.argv[1])
sys.stdout.flush()
sys.stdout.buffer.write({_ANSWER!r} + os.fsencode(spec and spec.origin or "") + b"\\0")
"""


class NotInstalledError(InputError):
    """The interpreter works, and lacks the package."""


def installed_root(python: str | os.PathLike[str] | None, layout: Layout, rules: FileRules) -> Path:
    """The folder that holds the package: site-packages, or the checkout behind an editable install."""
    interpreters = [os.path.expanduser(python)] if python else _usual_interpreters()
    origin = next(filter(None, (_package_origin(each, layout.package) for each in interpreters)), None)
    if origin is None:
        asked = " or ".join(interpreters)
        raise NotInstalledError(
            f"{rules.title} is not installed for {asked}; --python names another interpreter"
        )
    package = Path(origin).parent
    for root in (package.parent, package.resolve().parent):
        if rules.layout_of(root):
            return root.resolve()
    raise InputError(f"the {rules.title} in {package} has no {layout.marker}; give its source with --src")


def interpreter_with(layout: Layout, version: str | None, rules: FileRules) -> str | None:
    """One that has the package, in this release if any does. None in a source tree is looked for."""
    homes = [os.environ.get(name, "") for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    folders = [*(f"{home}/bin" for home in homes if home), *os.get_exec_path()]
    found = (shutil.which("python3", path=folder) for folder in folders if os.path.isabs(folder))
    by_folder: dict[str, str] = {}
    for python in filter(None, [sys.executable, *found]):
        by_folder.setdefault(os.path.realpath(os.path.dirname(python)), python)
    first = None
    for python in by_folder.values():
        with suppress(InputError):
            if origin := _package_origin(python, layout.package):
                root = Path(origin).parents[1]
                theirs = rules.layout_of(root)
                if not theirs or release_of(rules.describe(root, theirs)[0]) == release_of(version):
                    return python
                first = first or python
    return first


def _usual_interpreters() -> list[str]:
    """Ours, then the shell's: pipx and the like keep opwalk in an environment of its own."""
    shells = shutil.which("python3") or ""
    is_other = os.path.isabs(shells) and os.path.dirname(shells) != os.path.dirname(sys.executable)
    return [sys.executable, shells] if is_other else [sys.executable]


def _package_origin(python: str, package: str) -> str:
    search_path = [
        folder
        for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if os.path.isabs(folder) and os.path.realpath(folder) != os.path.realpath(os.curdir)
    ]
    try:
        done = subprocess.run(
            [python, "-c", _PROBE, package],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path), "PYTHONSAFEPATH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except OSError as error:
        raise InputError(f"{python}: cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{python} gave no answer in {_SECONDS} seconds") from None
    _, answered, answer = done.stdout.rpartition(_ANSWER)
    if done.returncode or not answered:
        complaint = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
        raise InputError(f"{python} is not a working Python 3{f': {complaint}' if complaint else ''}")
    return os.fsdecode(answer.partition(b"\0")[0])
