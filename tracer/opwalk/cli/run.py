"""`opwalk run`: run code, or reopen a recording, and show what really ran."""

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from opwalk.api import running
from opwalk.api.workspace import Workspace
from opwalk.base.errors import InputError
from opwalk.base.recording import CompileError, Recording, Request
from opwalk.base.run import Run
from opwalk.cli import INTERRUPTED
from opwalk.cli.common import add_format_option, add_tree_options, progress_display, warn
from opwalk.view.handles_text import handles_text
from opwalk.view.perfetto import perfetto_json
from opwalk.view.run_json import run_json
from opwalk.view.run_text import run_text
from opwalk.view.terminal import Terminal, printable


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("-c", dest="code", metavar="CODE", help="Python code to run")
    subject.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a script or a C++ snippet")
    subject.add_argument("--load", type=Path, metavar="REC", help="show a saved recording")
    parser.add_argument("arguments", nargs="*", metavar="ARG", help="the script's arguments, after --")
    add_tree_options(parser)
    parser.add_argument("--setup", default="", metavar="CODE", help="code to run first, unrecorded")
    parser.add_argument("--warmup", action="store_true", help="run the code twice and record the second time")
    parser.add_argument("--operators", action="store_true", help="record operators only, for whole models")
    parser.add_argument("--max-steps", type=int, metavar="N", help="stop after N calls (%(default)s)")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="stop after this long (%(default)g)")
    parser.set_defaults(max_steps=Request().max_steps, timeout=Request().timeout)
    parser.add_argument("--handles", action="store_true", help="follow a C++ snippet's tensors line by line")
    parser.add_argument("--save", type=Path, metavar="REC", help="also save the recording")
    parser.add_argument("--all", action="store_true", help="unfold helpers and plumbing")
    add_format_option(parser, "text", "json", "perfetto")


def run(args: argparse.Namespace) -> int:
    request = _request(args)
    running.check(request, args.save)
    # A wheel holds no C++ bodies and takes a minute to index, so only --installed makes it the source.
    python = args.python if args.installed else None
    workspace = Workspace.find(args.src or (), installed=args.installed, python=python)
    recorded = running.load_recording(args.load) if args.load else _record(request, workspace)
    try:
        is_unsaved = args.save and not running.save_recording(recorded, args.save)
    finally:
        # A run that could not be saved is still shown.
        _show(_join(recorded, workspace), args)
    if is_unsaved:
        warn(f"not saved: {args.save} holds a run that got further; remove it or name another file")
    elif args.load or recorded.status == "finished":
        return 0
    return INTERRUPTED if recorded.status == "interrupted" else 1


def _request(args: argparse.Namespace) -> Request:
    """All that follows `--` is the program's, and starts with its name if that has not been given."""
    args.arguments = [*args.arguments, *args.passed_on]
    if args.code is None and not (args.file or args.load):
        if not args.arguments:
            args.refuse("one of the arguments -c FILE --load is required")
        args.file = Path(args.arguments.pop(0))
    if args.load and (args.setup or args.warmup or args.operators or args.arguments):
        raise InputError("--load runs nothing, so arguments, --setup, --warmup and --operators do not apply")
    return Request(
        code=args.code or "",
        file=args.file,
        arguments=tuple(args.arguments),
        setup=args.setup,
        python=args.python,
        warmup=args.warmup,
        operators_only=args.operators,
        handles=args.handles and not args.load,
        max_steps=args.max_steps,
        timeout=args.timeout,
    )


def _record(request: Request, workspace: Workspace) -> Recording:
    try:
        with _interruption() as got:
            return running.record(request, workspace, cancelled=lambda: bool(got), stop_signal=lambda: got[0])
    except CompileError as error:
        sys.stderr.writelines(f"{printable(line)}\n" for line in error.printed)
        raise


@contextlib.contextmanager
def _interruption() -> Iterator[list[int]]:
    """The signals received. The first ends the run and keeps its trace; a Ctrl-C then gives that up."""
    received: list[int] = []

    def on_signal(number: int, frame: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _join(recorded: Recording, workspace: Workspace) -> Run:
    try:
        with progress_display() as progress:
            return running.join(recorded, workspace, progress)
    except InputError:
        # The code has run, and may not be cheap to run again.
        sys.stderr.write(run_text(running.join(recorded), Terminal(sys.stderr)))
        raise


def _show(joined: Run, args: argparse.Namespace) -> None:
    messages = list(joined.warnings)
    if args.handles and joined.recording.handles is None:
        raise InputError(f"{args.load} was recorded without --handles")
    if args.format == "text" and args.handles:
        sys.stdout.write(handles_text(joined, Terminal(sys.stdout), args.all))
    elif args.format == "text":
        sys.stdout.write(run_text(joined, Terminal(sys.stdout), args.all))
    else:
        sys.stdout.write(run_json(joined) if args.format == "json" else perfetto_json(joined, args.all))
        messages += joined.recording.notes
    # The text ends with the message; on one terminal, once is enough.
    if joined.recording.message and not (args.format == "text" and os.isatty(1) and os.isatty(2)):
        messages.append(joined.recording.message)
    sys.stdout.flush()
    for message in messages:
        warn(message)
