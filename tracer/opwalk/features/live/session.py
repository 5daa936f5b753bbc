"""Starts the child process, and says how it ended."""

import json
import os
import shutil
import signal
import sys
import tokenize
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import IO, TYPE_CHECKING, NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.recording import Outcome, Recording, Request, Status
from opwalk.base.text import decode
from opwalk.features import live
from opwalk.features.live.rules import LiveRules
from opwalk.features.live.scratch import scratch_folder
from opwalk.features.live.supervisor import Supervisor, out_of_steps, signal_group

if TYPE_CHECKING:
    from opwalk.features.live.transcript import Transcript

_Command = list[str | Path]


class Ended(NamedTuple):
    code: str
    folder: Path
    transcript: "Transcript"
    outcome: Outcome
    was_stopped: bool


def record(
    request: Request,
    rules: LiveRules,
    progress: Callable[[str], None],
    cancelled: Callable[[], bool],
    output: IO[bytes] | None,
    stop_signal: Callable[[], int],
) -> Recording:
    with supervised(request, rules, progress, cancelled, output, stop_signal) as ended:
        progress("reading the recording")
        name = str(request.file) if request.file else ended.code
        recording = ended.transcript.recording(name, request.max_steps)
        if request.handles:
            recording.handles = rules.read_handles(ended.code, ended.folder)
    is_cut = not ended.was_stopped and len(recording.calls) == request.max_steps
    recording.status, recording.message = (
        Outcome(Status.BUDGET, out_of_steps(request)) if is_cut else ended.outcome
    )
    return recording


@contextmanager
def supervised(
    request: Request,
    rules: LiveRules,
    progress: Callable[[str], None],
    cancelled: Callable[[], bool],
    output: IO[bytes] | None,
    stop_signal: Callable[[], int],
) -> Iterator[Ended]:
    """Runs the request to its end. What its recorders wrote lasts until the block is left."""
    rules.refuse(request)
    code = _read(request.file, request.is_snippet) if request.file else request.code
    with scratch_folder() as (folder, adopt):
        (folder / "log").touch()
        child = _start(request, _command(request, rules, code, folder), folder, output)
        ended_by_itself = False
        try:
            adopt(child.pid)
            # Imported once the child has started, so that NumPy loads here while the framework loads there.
            from opwalk.features.live.transcript import Transcript

            transcript = Transcript(folder, rules)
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
        if transcript.phase == "starting" and not (stopped or request.is_snippet):
            raise InputError(f"{request.python or sys.executable} did not run as Python 3.8 or newer")
        outcome = stopped or _ending(request, transcript.outcome, child.returncode)
        yield Ended(code, folder, transcript, outcome, bool(stopped))


def _read(path: Path, is_snippet: bool) -> str:
    try:
        if is_snippet:
            return decode(path.read_bytes())
        with tokenize.open(path) as stream:
            return stream.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as Python source: {error}") from error


def _command(request: Request, rules: LiveRules, code: str, folder: Path) -> _Command:
    if request.is_snippet:
        return [rules.compile_snippet(request, code, folder), *request.arguments]
    python = request.python or sys.executable
    executable = shutil.which(os.path.expanduser(python))
    if not executable:
        raise InputError(f"{python} is not an executable; --python takes a Python interpreter")
    # An editable install keeps built files in a second folder of the package.
    built = {path.stem: str(path) for place in live.__path__ for path in Path(place).glob("lib*.so")}
    file = str(request.file.absolute()) if request.file else None
    fields = request._asdict() | {"code": code, "file": file, "built": built}
    (folder / "request").write_text(json.dumps(fields), encoding="ascii")
    return [executable, "-u", Path(__file__).parent / "child" / "launch.py", folder, rules.child]


def _start(request: Request, command: _Command, folder: Path, output: IO[bytes] | None) -> Popen[bytes]:
    try:
        # Its own session, so that everything it starts can be ended as one group.
        return Popen(
            command,
            cwd=folder if request.isolated else None,
            env=os.environ | {"OPWALK_RUN_FOLDER": str(folder)} if request.is_snippet else None,
            stdin=DEVNULL if output else None,
            stdout=output or 2,
            stderr=output,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(f"cannot start {command[0]}: {error.strerror}") from error


def _ending(request: Request, reported: Outcome | None, code: int) -> Outcome:
    """A Python child reports how its code ended; a compiled program has only its exit status."""
    if reported and (reported.status != "finished" or not code):
        return reported
    after = " after the code had ended" if reported else ""
    if code < 0:
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        return Outcome(Status.CRASHED, f"the process was killed by {name} ({signal.strsignal(-code)}){after}")
    if not (reported or request.is_snippet):
        return Outcome(Status.CRASHED, f"the process exited with status {code} before the code had ended")
    if code:
        return Outcome(Status.RAISED, f"the program exited with status {code}{after}")
    return Outcome(Status.FINISHED)
