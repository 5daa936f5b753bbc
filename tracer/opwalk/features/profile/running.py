"""Runs code under the framework's profiler."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import IO

from opwalk.base.errors import InputError
from opwalk.base.progress import Progress
from opwalk.base.recording import Method, Request
from opwalk.base.stored import replace_file
from opwalk.features.live import session
from opwalk.features.live.rules import LiveRules
from opwalk.features.profile import files
from opwalk.features.profile.events import NoEventsError, Timeline
from opwalk.features.profile.recorded import from_recording
from opwalk.features.profile.rules import ProfileRules


def run(
    request: Request,
    live: LiveRules,
    rules: ProfileRules,
    progress: Progress,
    cancelled: Callable[[], bool] = lambda: False,
    output: IO[bytes] | None = None,
    stop_signal: Callable[[], int] = lambda: signal.SIGINT,
    save_to: Path | None = None,
) -> Timeline:
    """However the code ends, if it ran any operator."""
    request = request._replace(operators_only=True, by_line=True)
    title = str(request.file) if request.file else request.code.strip().partition("\n")[0]
    with session.supervised(request, live, lambda _: None, cancelled, output, stop_signal) as ended:
        trace, transcript = ended.folder / rules.exported, ended.transcript
        try:
            if transcript.method == Method.PROFILER and trace.exists():
                timeline = files.load_trace(trace, rules, title, progress)
                timeline.notes += transcript.notes
            else:
                timeline = from_recording(transcript.recording(ended.code, request.max_steps), rules, title)
        except NoEventsError:
            raise InputError(f"nothing was profiled: {ended.outcome.message or 'no operator ran'}") from None
        if save_to:
            timeline.notes += _save(trace, save_to)
    timeline.version = transcript.framework[1]
    timeline.texts = {"<code>": request.code, "<setup>": request.setup}
    timeline.status, timeline.message = ended.outcome
    return timeline


def check_destination(path: Path) -> None:
    if path.exists() or path.is_symlink() or not path.parent.is_dir():
        raise InputError(f"cannot save the trace to {path}: give a new file in an existing folder")


def _save(trace: Path, path: Path) -> list[str]:
    """A run that cannot be saved is still shown, with this note."""
    try:
        check_destination(path)
        replace_file(path, trace.read_bytes())
    except (OSError, InputError) as error:
        return [f"the trace was not saved: {getattr(error, 'strerror', error)}"]
    return []
