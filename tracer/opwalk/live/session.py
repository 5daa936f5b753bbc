"""Starts the child process, keeps it within its budgets, and leaves nothing of it behind."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tokenize
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import opwalk.live
from opwalk.errors import InputError
from opwalk.live.recording import Recording, Status

if TYPE_CHECKING:
    from opwalk.live.transcript import Transcript

MAX_STEPS = 500_000
TIMEOUT = 60.0
# The setup, an import and the profiler's export each get at least this many seconds.
_LOADING_ALLOWANCE = 120.0
# Seconds to stop in after an interrupt, and to exit in after the code has ended.
_GRACE = 1.0
_POLL = 0.015
_PROGRESS_INTERVAL = 0.1
_BREAKPOINT_LIBRARY = "libopwalk_breakpoints.so"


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


def record(
    request: Request,
    progress: Callable[[str], None] = lambda message: None,
    cancelled: Callable[[], bool] = lambda: False,
    output: IO[bytes] | None = None,
) -> Recording:
    """Runs the request, and returns what was recorded however the code ended.

    The program prints to the file `output` and then reads no input; by default it uses standard error
    and standard input. Raises InputError if the code cannot be started at all.
    """
    code = _read_script(request.file) if request.file else request.code
    with tempfile.TemporaryDirectory(prefix="opwalk-run-") as name:
        folder = Path(name)
        _write_request(folder, request, code)
        with (
            _child(request, folder, output) as child,
            _follow(folder) as transcript,
        ):
            stopped = _supervise(child, transcript, request, progress, cancelled)
            _kill(child)
            transcript.read()
        if transcript.refusal:
            raise InputError(transcript.refusal)
        if transcript.phase == "starting" and not (stopped or request.program):
            raise InputError(f"{request.python or sys.executable} did not run as Python 3.8 or newer")
        progress("reading the recording")
        recording = transcript.recording(str(request.file) if request.file else code, request.max_steps)
        if not stopped and len(recording.calls) == request.max_steps:
            stopped = _out_of_steps(request)
    ended = _exit(child.returncode) if request.program else _death(child.returncode)
    recording.status, recording.message = stopped or transcript.outcome or ended
    return recording


def _follow(folder: Path) -> "Transcript":
    # Imported once the child has started, so that NumPy loads here while the framework loads there.
    from opwalk.live.transcript import Transcript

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
    # An editable install keeps built files in a second folder of the package.
    libraries = (Path(place, _BREAKPOINT_LIBRARY) for place in opwalk.live.__path__)
    fields = vars(request) | {
        "code": code,
        "file": str(request.file.absolute()) if request.file else None,
        "program": None,
        "parent": os.getpid(),
        "breakpoints": next((str(path) for path in libraries if path.exists()), None),
    }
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


@contextlib.contextmanager
def _child(request: Request, folder: Path, output: IO[bytes] | None) -> Iterator[subprocess.Popen[bytes]]:
    command = _command(request, folder)
    try:
        # Its own session, so that everything it starts can be ended as one group.
        child = subprocess.Popen(
            command,
            env=os.environ | {"OPWALK_RUN_FOLDER": str(folder)} if request.program else None,
            stdin=subprocess.DEVNULL if output else None,
            stdout=output or 2,
            stderr=output,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(f"cannot start {command[0]}: {error.strerror}") from error
    try:
        yield child
    finally:
        _kill(child)


def _kill(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _supervise(
    child: subprocess.Popen[bytes],
    transcript: "Transcript",
    request: Request,
    progress: Callable[[str], None],
    cancelled: Callable[[], bool],
) -> tuple[Status, str] | None:
    """Waits for the child. Returns the reason, if it had to be stopped."""
    stopped: tuple[Status, str] | None = None
    recording_time = 0.0
    last = reported = deadline = time.monotonic()
    while child.poll() is None:
        time.sleep(_POLL)
        phase = transcript.phase
        transcript.read()
        now = time.monotonic()
        recording_time += now - last if phase == transcript.phase == "recording" else 0
        last = now
        if now - reported > _PROGRESS_INTERVAL:
            reported = now
            steps = transcript.steps()
            progress(f"{transcript.phase}, {steps:,} calls" if steps else transcript.phase)
        in_phase = now - transcript.phase_began
        allowance = max(request.timeout, _LOADING_ALLOWANCE)
        if transcript.phase == "ended":
            if in_phase > _GRACE * 5 or cancelled():
                break
        elif transcript.phase == "finishing":
            if in_phase > allowance:
                return stopped or ("budget", f"the recorder took over {allowance:g} s to finish")
        elif stopped:
            if now > deadline:
                break
        else:
            if cancelled():
                stopped = "interrupted", "interrupted"
            elif transcript.steps() >= request.max_steps:
                stopped = _out_of_steps(request)
            elif recording_time > request.timeout:
                stopped = "budget", f"stopped after {request.timeout:g} s; --timeout allows more"
            elif transcript.phase != "recording" and in_phase > allowance:
                stopped = (
                    "budget",
                    f"stopped after {allowance:g} s of {transcript.phase}; --timeout allows more",
                )
            # The profiler holds its events in memory, and needs the chance to write them.
            if stopped and transcript.method == "profiler":
                child.send_signal(signal.SIGINT)
                deadline = now + _GRACE * 5
    return stopped


def _out_of_steps(request: Request) -> tuple[Status, str]:
    advice = "--max-steps allows more" + ("" if request.operators_only else ", and --operators records less")
    return "budget", f"stopped after {request.max_steps:,} calls; {advice}"


def _exit(code: int) -> tuple[Status, str]:
    """A compiled program has only its exit status to say how it ended."""
    if code < 0:
        return _death(code)
    return ("raised", f"the program exited with status {code}") if code else ("finished", "")


def _death(code: int) -> tuple[Status, str]:
    if code >= 0:
        return "crashed", f"the process exited with status {code} before the code had ended"
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    return "crashed", f"the process was killed by {name} ({signal.strsignal(-code)})"
