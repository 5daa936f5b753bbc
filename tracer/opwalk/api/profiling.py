"""Reading a trace, and making a profile of it."""

import os
from pathlib import Path

from opwalk.base.profile import Profile
from opwalk.base.progress import Progress, quiet
from opwalk.base.recording import Recording
from opwalk.features.profile import files, report
from opwalk.features.profile.events import Timeline as Timeline
from opwalk.features.profile.recorded import from_recording
from opwalk.frameworks import framework_with, frameworks

Subject = str | os.PathLike[str] | Recording | Timeline


def load_file(path: str | os.PathLike[str], progress: Progress | None = None) -> Timeline | Recording:
    """A profiler's trace or a recording, plain or gzipped."""
    return files.load(Path(path), frameworks()[0].profile, progress or quiet)


def load_timeline(subject: Subject, progress: Progress | None = None) -> Timeline:
    read = subject if isinstance(subject, Timeline | Recording) else load_file(subject, progress)
    if isinstance(read, Timeline):
        return read
    title = read.code.strip().partition("\n")[0] if read is subject else str(subject)
    return from_recording(read, framework_with(read.framework).profile, title)


def joined(
    timeline: Timeline, source: report.Source | None, within: str | None, progress: Progress | None
) -> Profile:
    if source and source.store.package != timeline.package:
        source = None
    found = report.profile(
        timeline, framework_with(timeline.package).profile, source, within, progress or quiet
    )
    advice = f"for routes and reasons, give the source of {timeline.package} with --src or --installed"
    return found if source else found._replace(notes=(*found.notes, advice))
