"""What the two servers' commands share."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from opwalk.api.serving import Snapshots


def serve(args: argparse.Namespace, speak: Callable[[Snapshots], int]) -> NoReturn:
    """Paths are made absolute first, since an editor moves its server to the project's folder."""
    src = [os.path.abspath(os.path.expanduser(folder)) for folder in args.src or ()]
    python = args.python and os.path.expanduser(args.python)
    python = os.path.abspath(python) if python and os.sep in python else python
    snapshots = Snapshots(src, installed=args.installed, python=python)
    if src or args.installed:  # a mistake in these is best told at once
        snapshots.find().checked_device(getattr(args, "device", None))
    # Evaluating makes many small objects, and searching them for cycles so often would slow each answer.
    gc.set_threshold(50_000, 5, 5)
    # A thread that waits for input, or is deep in an answer, cannot be interrupted or joined.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        code = speak(snapshots)
    finally:
        snapshots.close()
    sys.stderr.flush()
    os._exit(code)
