"""Running code under a profiler, and joining a timeline to the right trees."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import IO

from opwalk.api.profiling import joined
from opwalk.api.running import check
from opwalk.api.workspace import Workspace
from opwalk.base.errors import InputError
from opwalk.base.profile import Profile
from opwalk.base.progress import Progress, quiet
from opwalk.base.recording import Request
from opwalk.features.profile import running
from opwalk.features.profile.events import Timeline
from opwalk.frameworks import frameworks


def record_timeline(
    request: Request,
    *,
    save_to: Path | None = None,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] = lambda: False,
    output: IO[bytes] | None = None,
    stop_signal: Callable[[], int] = lambda: signal.SIGINT,
) -> Timeline:
    """Runs the request under the framework's profiler, as `running.record` would run it."""
    check(request)
    if request.is_snippet:
        raise InputError("a C++ snippet cannot be profiled; `opwalk run` shows what it calls")
    if save_to:
        running.check_destination(save_to)
    live, rules = frameworks()[0].live, frameworks()[0].profile
    return running.run(request, live, rules, progress or quiet, cancelled, output, stop_signal, save_to)


def profile(
    timeline: Timeline, workspace: Workspace, within: str | None = None, progress: Progress | None = None
) -> Profile:
    """Trees that are not the source of what ran are not indexed for nothing."""
    if workspace.sources[0].layout.package == timeline.package:
        return workspace.snapshot(progress).profile(timeline, within=within, progress=progress)
    return joined(timeline, None, within, progress)
