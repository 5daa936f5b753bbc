"""A device's coverage, of all operators or of those that a file shows a model to use."""

import os
from pathlib import Path

from opwalk.base.changes import DeviceCoverage
from opwalk.base.errors import InputError
from opwalk.base.recording import Recording
from opwalk.features.changes import models
from opwalk.features.changes.coverage import coverage as whole_coverage
from opwalk.features.live import files
from opwalk.frameworks import Framework
from opwalk.store.graph import Store


def coverage(
    store: Store, framework: Framework, device: str, recording: str | os.PathLike[str] | Recording | None
) -> DeviceCoverage:
    device = framework.query.checked_device(device or "") or ""
    if recording is None:
        return whole_coverage(store, framework.changes, device)
    if not isinstance(recording, Recording):
        recording = files.load(Path(recording))
    if recording.framework not in (None, store.package):
        raise InputError(f"the recording is of {recording.framework}, and these trees are of {store.package}")
    used = models.operators_in(recording)
    return models.model_coverage(
        store, framework.changes, whole_coverage(store, framework.changes, device), used
    )
