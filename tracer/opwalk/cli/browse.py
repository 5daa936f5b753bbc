"""`opwalk browse`, and plain `opwalk`: the terminal explorer."""

import argparse
import gc
import os
import sys
from pathlib import Path

from opwalk.api import checked_device
from opwalk.base.errors import InputError
from opwalk.cli import common, has_terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="where to start: Tensor.to, copy_impl, ...")
    common.add_device_option(parser)
    parser.add_argument("--load", type=Path, metavar="REC", help="open a saved recording")
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    device, sources = checked_device(args.device), common.chosen_sources(args)
    if not has_terminal():
        raise InputError("the explorer needs a terminal; `opwalk trace NAME` prints a chain")
    # Drawing makes many small objects, and searching them for cycles would stall a key now and then.
    gc.set_threshold(50_000, 20, 100)
    # A move draws twice, the cursor and then the source, and each waits for the next frame.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from opwalk_tui.app import Launch, OpwalkApp

    if sys.platform != "linux" and os.name == "posix":
        # Spawned indexing workers need this helper, which cannot start once the app has taken stderr.
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()
    app = OpwalkApp(Launch(sources, args.name, device, args.load, args.python))
    app.run()
    return app.return_code or 0
