"""Compiles and runs a C++ snippet."""

import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO

from opwalk.base.errors import InputError
from opwalk.features.handles import model, source
from opwalk.features.handles.compiler import compile_program
from opwalk.features.handles.timeline import read_handles
from opwalk.features.live import session
from opwalk.features.live.recording import Recording
from opwalk.features.live.scratch import scratch_folder
from opwalk.view.terminal import printable

MAX_HANDLE_EVENTS = 5000
_RECORDER_EVENTS_PER_CALL = 5
_ERROR_LINES = 40


def record_snippet(
    path: Path,
    request: session.Request,
    *,
    handles: bool,
    cancelled: Callable[[], bool] = lambda: False,
    output: IO[bytes] | None = None,
) -> Recording:
    """As `session.record`, for the C++ file `path`. Compiler errors go to `output` too."""
    text = _read(path)
    program = source.as_program(text)
    with scratch_folder("opwalk-snippet-") as (folder, _):
        executable, log = Path(folder, "snippet"), Path(folder, "handles")
        log.touch()
        defines: dict[str, int | str] = {
            "OPWALK_EVENT_LIMIT": request.max_steps * _RECORDER_EVENTS_PER_CALL,
            "OPWALK_HANDLE_LIMIT": MAX_HANDLE_EVENTS,
            "OPWALK_HANDLE_LOG": str(log),
        }
        probe_errors = handles and compile_program(
            _probed(program, path), path, executable, "probes.h", defines
        )
        # Errors in the user's own text are clearer than the same errors among the probes.
        if (probe_errors or not handles) and (
            errors := compile_program(program, path, executable, "snippet.h", defines)
        ):
            raise _failure(f"{path} does not compile", errors, output)
        if probe_errors:
            raise _failure(
                f"{path} compiles, but --handles cannot add its probes to it", probe_errors, output
            )
        run = dataclasses.replace(request, code=str(path), file=None, program=executable)
        recording = session.record(run, cancelled=cancelled, output=output)
        if handles:
            recording.handles = model.to_json(read_handles(log.read_text("utf-8"), text.split("\n")))
    return recording


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _probed(program: str, path: Path) -> str:
    try:
        return source.with_probes(program)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply for --handles") from None


def _failure(summary: str, errors: str, output: IO[bytes] | None) -> InputError:
    for line in errors.splitlines()[:_ERROR_LINES]:
        if output:
            output.write(f"{printable(line)}\n".encode())
        else:
            print(printable(line), file=sys.stderr)
    return InputError(summary)
