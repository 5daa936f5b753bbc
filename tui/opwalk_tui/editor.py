"""Opens a file at a line in the user's editor."""

import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from textual.app import App, SuspendNotSupported

from opwalk.base.errors import InputError

_WITH_GOTO = ("code", "code-insiders", "codium", "cursor")
_WITH_COLON = ("subl", "hx", "helix", "zed")
_WITH_LINE = ("clion", "idea", "pycharm", "kate", "mate")


def edit(app: App[None], path: Path | None, line: int) -> bool:
    """Hands the terminal to the editor. True if the file was changed meanwhile."""
    if path is None:
        raise InputError("this line has no file to open")
    command = _command(path, line)
    with ExitStack() as stack:
        with suppress(SuspendNotSupported):
            stack.enter_context(app.suspend())
        try:
            before = path.stat().st_mtime_ns
            subprocess.run(command, check=False)
            return path.stat().st_mtime_ns != before
        except OSError as error:
            failure = f"{error.filename}: {error.strerror}"
    # Raised only now, since an exception inside `suspend` leaves the app suspended.
    raise InputError(failure)


def _command(path: Path, line: int) -> list[str]:
    setting = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    try:
        words = [setting] if shutil.which(setting) else shlex.split(setting)
    except ValueError as error:
        raise InputError(f"cannot read the editor command {setting!r}: {error}") from None
    if not words:
        raise InputError("set EDITOR to the editor you want, such as vim or code")
    if not shutil.which(words[0]):
        raise InputError(f"the editor {words[0]!r} was not found; check VISUAL and EDITOR")
    name = Path(words[0]).name
    if name in _WITH_GOTO:
        return [*words, "--goto", f"{path}:{line}"]
    if name in _WITH_COLON:
        return [*words, f"{path}:{line}"]
    if name in _WITH_LINE:
        return [*words, "--line", str(line), str(path)]
    return [*words, f"+{line}", str(path)]
