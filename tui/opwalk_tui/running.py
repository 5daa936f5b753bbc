"""Runs what was typed in the run form, or loads a recording, and makes an outline of it."""

import dataclasses
import os
import tempfile
from pathlib import Path
from typing import IO

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.errors import InputError
from opwalk.features.handles import SNIPPET_SUFFIXES
from opwalk.features.live import session
from opwalk.features.live.recording import Recording, load
from opwalk_tui.jobs import Job
from opwalk_tui.outlines.handles import HandlesOutline
from opwalk_tui.outlines.model import Outline
from opwalk_tui.outlines.run import RunOutline

_MOST_OUTPUT = 8000
_MOST_COMPILER_LINES = 8


def record(request: session.Request, job: Job) -> tuple[Recording, str]:
    """The recording and the end of what the program printed. `request.code` may name a file."""
    path = Path(os.path.expanduser(request.code.strip()))
    is_file = os.path.isfile(path)
    if not is_file and path.suffix in (".py", ".json", *SNIPPET_SUFFIXES) and not set(" (=") & set(str(path)):
        raise InputError(f"{path}: no such file")
    if is_file and path.suffix not in (".py", *SNIPPET_SUFFIXES):
        return load(path), ""

    def progress(message: str) -> None:
        job.label = f"Running: {message}"

    with tempfile.TemporaryFile(buffering=0) as output:
        if is_file and path.suffix in SNIPPET_SUFFIXES:
            return _record_snippet(path, job, output), _tail(output)
        request = dataclasses.replace(request, code="", file=path) if is_file else request
        return session.record(request, progress, job.cancelled.is_set, output), _tail(output)


def _record_snippet(path: Path, job: Job, output: IO[bytes]) -> Recording:
    from opwalk.features.handles.snippet import record_snippet

    job.label = f"Compiling {path.name}"
    try:
        return record_snippet(
            path, session.Request(), handles=True, cancelled=job.cancelled.is_set, output=output
        )
    except InputError as error:
        raise InputError(
            "\n".join([str(error), *_tail(output).splitlines()[:_MOST_COMPILER_LINES]])
        ) from None


def _tail(output: IO[bytes]) -> str:
    output.seek(max(output.seek(0, os.SEEK_END) - _MOST_OUTPUT, 0))
    return output.read(_MOST_OUTPUT).decode(errors="replace")


def outline_of(index: Index, recording: Recording, output: str, settings: Settings) -> Outline:
    if recording.handles is not None:
        return HandlesOutline(index, recording, output)
    return RunOutline(index, recording, output, settings)
