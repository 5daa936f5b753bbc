"""`opwalk browse`, and plain `opwalk`: the terminal explorer."""

import argparse
import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING

from opwalk.base.errors import InputError
from opwalk.cli import common, has_terminal

if TYPE_CHECKING:
    from opwalk_tui.shell import Launch


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="where to start: a described call, Tensor.to, ..."
    )
    common.add_device_option(parser)
    parser.add_argument(
        "--load", type=Path, metavar="REC", help="open a saved recording, or a profiler's trace"
    )
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    workspace = common.workspace(args)
    device = workspace.checked_device(args.device)
    require_terminal()
    from opwalk_tui.shell import Launch

    return explore(Launch(workspace, args.name, device, args.load, args.python))


def require_terminal() -> None:
    if not has_terminal():
        raise InputError("the explorer needs a terminal; `opwalk trace NAME` prints a chain")


def explore(launch: "Launch") -> int:
    # Drawing makes many small objects, and searching them for cycles would stall a key now and then.
    gc.set_threshold(50_000, 20, 100)
    # A move draws twice, the cursor and then the source, and each waits for the next frame.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from opwalk_tui.app import OpwalkApp

    app = OpwalkApp(launch)
    app.run()
    return app.return_code or 0
