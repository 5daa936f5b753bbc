"""Reading a trace, and making a profile of it."""

import os
from pathlib import Path

from opwalk.base.profile import Profile
from opwalk.base.progress import Progress
from opwalk.base.recording import Recording
from opwalk.features.profile import files, report
from opwalk.features.profile.events import Timeline
from opwalk.features.profile.recorded import from_recording
from opwalk.frameworks import framework_with, frameworks

Subject = str | os.PathLike[str] | Recording | Timeline


def load_timeline(subject: Subject, progress: Progress | None = None) -> Timeline:
    """From a recording, or from the file of one or of a profiler's trace, plain or gzipped."""
    if isinstance(subject, Timeline):
        return subject
    if isinstance(subject, Recording):
        title = subject.code.strip().partition("\n")[0]
        return from_recording(subject, framework_with(subject.framework).profile, title)
    return files.load(Path(subject), frameworks()[0].profile, progress or quiet)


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


def quiet(label: str, done: int, total: int) -> None:
    pass
