"""Reading a trace or making one, and joining it to the right trees."""

import os
from pathlib import Path

from opwalk.base.progress import Progress
from opwalk.features.profile import files
from opwalk.features.profile.events import Timeline
from opwalk.frameworks import frameworks


def load_timeline(path: str | os.PathLike[str], progress: Progress | None = None) -> Timeline:
    """From a profiler's trace or a recording, plain or gzipped."""
    return files.load(Path(path), frameworks()[0].profile, progress or (lambda *_: None))
