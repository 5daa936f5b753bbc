"""Starts the child process, and says how it ended."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tokenize
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import opwalk.features.live
from opwalk.base.errors import InputError
from opwalk.features.live.recording import Recording
from opwalk.features.live.scratch import scratch_folder
from opwalk.features.live.supervisor import Outcome, Supervisor, out_of_steps, signal_group

if TYPE_CHECKING:
    from opwalk.features.live.transcript import Transcript

MAX_STEPS = 500_000
TIMEOUT = 60.0
_LIBRARIES = {"breakpoints": "libopwalk_breakpoints.so", "counter": "libopwalk_counter.so"}


@dataclass(frozen=True)
class Request:
    """What to run: `code`, the script `file`, or else a C++ snippet compiled to `program`."""

    code: str = ""
    file: Path | None = None
    program: Path | None = None
    arguments: tuple[str, ...] = ()
    setup: str = ""
    python: str | None = None
    warmup: bool = False
    operators_only: bool = False
    max_steps: int = MAX_STEPS
    timeout: float = TIMEOUT
    # For code that is opwalk's own, which must import nothing from the current folder.
    isolated: bool = False


def record(
    request: Request,
    progress: Callable[[str], None] = lambda message: None,
    cancelled: Callable[[], bool] = lambda: False,
    output: IO[bytes] | None = None,
    stop_signal: Callable[[], int] = lambda: signal.SIGINT,
) -> Recording:
    """Runs the request, and returns what was recorded however the code ended.

    The program prints to the file `output` and then reads no input; by default it uses standard error
    and standard input. Once cancelled, it is sent `stop_signal`. Raises InputError if the code cannot
    be started at all.
    """
    code = _read_script(request.file) if request.file else request.code
    with scratch_folder("opwalk-run-") as (folder, adopt):
        _write_request(folder, request, code)
        child = _start(request, folder, output)
        ended_by_itself = False
        try:
            adopt(child.pid)
            with _follow(folder) as transcript:
                stopped = Supervisor(child, transcript, request, progress, cancelled).wait(stop_signal)
                ended_by_itself = not stopped
                transcript.read()
        finally:
            # What a program chooses to leave running is its own affair, as it is without opwalk.
            if not ended_by_itself:
                signal_group(child, signal.SIGKILL)
            child.wait()
        if transcript.refusal:
            raise InputError(transcript.refusal)
        if transcript.phase == "starting" and not (stopped or request.program):
            raise InputError(f"{request.python or sys.executable} did not run as Python 3.8 or newer")
        progress("reading the recording")
        recording = transcript.recording(str(request.file) if request.file else code, request.max_steps)
        if not stopped and len(recording.calls) == request.max_steps:
            stopped = "budget", out_of_steps(request)
    recording.status, recording.message = stopped or _ending(request, transcript.outcome, child.returncode)
    return recording


def _follow(folder: Path) -> "Transcript":
    # Imported once the child has started, so that NumPy loads here while the framework loads there.
    from opwalk.features.live.transcript import Transcript

    return Transcript(folder)


def _read_script(path: Path) -> str:
    try:
        with tokenize.open(path) as stream:
            return stream.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as Python source: {error}") from error


def _write_request(folder: Path, request: Request, code: str) -> None:
    fields = vars(request) | {
        "code": code,
        "file": str(request.file.absolute()) if request.file else None,
        "program": None,
    }
    for role, name in _LIBRARIES.items():
        # An editable install keeps built files in a second folder of the package.
        paths = (Path(place, name) for place in opwalk.features.live.__path__)
        fields[role] = next((str(path) for path in paths if path.exists()), None)
    (folder / "request").write_text(json.dumps(fields), encoding="ascii")
    (folder / "log").touch()


def _command(request: Request, folder: Path) -> list[str | Path]:
    if request.program:
        return [request.program, *request.arguments]
    python = request.python or sys.executable
    executable = shutil.which(os.path.expanduser(python))
    if not executable:
        raise InputError(f"{python} is not an executable; --python takes a Python interpreter")
    return [executable, "-u", Path(__file__).parent / "child" / "launch.py", folder]


def _start(request: Request, folder: Path, output: IO[bytes] | None) -> subprocess.Popen[bytes]:
    command = _command(request, folder)
    try:
        # Its own session, so that everything it starts can be ended as one group.
        return subprocess.Popen(
            command,
            cwd=folder if request.isolated else None,
            env=os.environ | {"OPWALK_RUN_FOLDER": str(folder)} if request.program else None,
            stdin=subprocess.DEVNULL if output else None,
            stdout=output or 2,
            stderr=output,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(f"cannot start {command[0]}: {error.strerror}") from error


def _ending(request: Request, reported: Outcome | None, code: int) -> Outcome:
    """A Python child reports how its code ended; a compiled program has only its exit status."""
    if reported and (reported[0] != "finished" or not code):
        return reported
    after = " after the code had ended" if reported else ""
    if code < 0:
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        return "crashed", f"the process was killed by {name} ({signal.strsignal(-code)}){after}"
    if reported or request.program:
        return ("raised", f"the program exited with status {code}{after}") if code else ("finished", "")
    return "crashed", f"the process exited with status {code} before the code had ended"
