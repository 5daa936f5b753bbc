"""A device's coverage, of all operators or of those that a file shows a model to use."""

import os

from opwalk.base.changes import DeviceCoverage
from opwalk.base.errors import InputError
from opwalk.base.progress import Progress
from opwalk.base.recording import Recording
from opwalk.features.changes.coverage import coverage as whole_coverage
from opwalk.frameworks import Framework
from opwalk.store.graph import Store


def coverage(
    store: Store,
    framework: Framework,
    device: str,
    recording: str | os.PathLike[str] | Recording | None,
    progress: Progress | None,
) -> DeviceCoverage:
    device = framework.query.checked_device(device or "") or ""
    if recording is None:
        return whole_coverage(store, framework.changes, device)
    from opwalk.api.profiling import load_timeline
    from opwalk.features.changes.models import model_coverage
    from opwalk.features.profile.recorded import from_recording

    if isinstance(recording, Recording):
        timeline = from_recording(recording, framework.profile, "the recording")
    else:
        timeline = load_timeline(recording, progress)
    if timeline.package not in (None, store.package):
        raise InputError(f"{timeline.title} is of {timeline.package}, and these trees are of {store.package}")
    whole = whole_coverage(store, framework.changes, device)
    return model_coverage(store, framework.changes, framework.profile, whole, timeline)
