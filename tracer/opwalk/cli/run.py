"""`opwalk run`: run code, or reopen a recording, and show what really ran."""

import argparse
import contextlib
import math
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from opwalk.api.index import open_sources
from opwalk.api.workspace import Workspace
from opwalk.base.errors import InputError
from opwalk.cli import INTERRUPTED
from opwalk.cli.common import add_format_option, add_tree_options, progress_display, warn
from opwalk.features.handles import SNIPPET_SUFFIXES
from opwalk.features.live import recording, session
from opwalk.features.live.join import Run, join
from opwalk.files.trees import SourceTree
from opwalk.frameworks.pytorch.terms import ENGINE
from opwalk.view.handles_text import handles_text
from opwalk.view.perfetto import perfetto_json
from opwalk.view.run_json import run_json
from opwalk.view.run_text import run_text
from opwalk.view.terminal import Terminal

_MOST_STEPS = 100_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("-c", dest="code", metavar="CODE", help="Python code to run")
    subject.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a script or a C++ snippet")
    subject.add_argument("--load", type=Path, metavar="REC", help="show a saved recording")
    parser.add_argument("arguments", nargs="*", metavar="ARG", help="the script's arguments, after --")
    add_tree_options(parser)
    parser.add_argument("--setup", default="", metavar="CODE", help="code to run first, unrecorded")
    parser.add_argument("--warmup", action="store_true", help="run the code twice and record the second time")
    parser.add_argument(
        "--operators", action="store_true", help="record PyTorch's operators only, for whole models"
    )
    parser.add_argument(
        "--max-steps",
        type=int,
        default=session.MAX_STEPS,
        metavar="N",
        help="stop after N calls (%(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=session.TIMEOUT,
        metavar="SECONDS",
        help="stop after this long (%(default)g)",
    )
    parser.add_argument("--handles", action="store_true", help="follow a C++ snippet's tensors line by line")
    parser.add_argument("--save", type=Path, metavar="REC", help="also save the recording")
    parser.add_argument("--all", action="store_true", help="unfold helpers and plumbing")
    add_format_option(parser, "text", "json", "perfetto")


def run(args: argparse.Namespace) -> int:
    _take_arguments(args)
    _check(args)
    # A wheel holds no C++ bodies and takes a minute to index, so only --installed makes it the source.
    sources = Workspace.find(
        args.src or (), installed=args.installed, python=args.python if args.installed else None
    ).sources
    recorded = recording.load(args.load) if args.load else _record(args)
    try:
        is_unsaved = args.save and not recording.save(recorded, args.save)
    finally:
        # A run that could not be saved is still shown.
        _show(_join(recorded, sources), args)
    if is_unsaved:
        warn(f"not saved: {args.save} holds a run that got further; remove it or name another file")
    elif args.load or recorded.status == "finished":
        return 0
    return INTERRUPTED if recorded.status == "interrupted" else 1


def _take_arguments(args: argparse.Namespace) -> None:
    """All that follows `--` is the program's, and starts with its name if that has not been given."""
    args.arguments = [*args.arguments, *args.passed_on]
    if args.code is None and not (args.file or args.load):
        if not args.arguments:
            args.refuse("one of the arguments -c FILE --load is required")
        args.file = Path(args.arguments.pop(0))


def _check(args: argparse.Namespace) -> None:
    """Refuses what would otherwise fail only after the code has run."""
    if not 0 < args.max_steps <= _MOST_STEPS:
        raise InputError(f"--max-steps must be between 1 and {_MOST_STEPS:,}")
    if not 0 < args.timeout < math.inf:
        raise InputError("--timeout must be a positive number of seconds")
    if args.load and (args.setup or args.warmup or args.operators or args.arguments):
        raise InputError("--load runs nothing, so arguments, --setup, --warmup and --operators do not apply")
    if args.handles and not (args.load or _is_snippet(args)):
        raise InputError("--handles takes a C++ snippet: a .cpp, .cc or .cxx file")
    if _is_snippet(args) and (args.setup or args.warmup or args.operators or args.python):
        raise InputError("--setup, --warmup, --operators and --python do not apply to a C++ snippet")
    if args.save:
        if args.file and os.path.realpath(args.save) == os.path.realpath(args.file):
            raise InputError(f"--save would overwrite the script {args.file}")
        recording.check_destination(args.save)


def _is_snippet(args: argparse.Namespace) -> bool:
    return args.file is not None and args.file.suffix in SNIPPET_SUFFIXES


def _record(args: argparse.Namespace) -> recording.Recording:
    request = session.Request(
        code=args.code or "",
        file=args.file,
        arguments=tuple(args.arguments),
        setup=args.setup,
        python=args.python,
        warmup=args.warmup,
        operators_only=args.operators,
        max_steps=args.max_steps,
        timeout=args.timeout,
    )
    with _interruption() as received:
        if _is_snippet(args):
            # Only C++ needs the parser that this imports.
            from opwalk.features.handles.snippet import record_snippet

            return record_snippet(args.file, request, handles=args.handles, cancelled=lambda: bool(received))
        return session.record(request, cancelled=lambda: bool(received), stop_signal=lambda: received[0])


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


def _join(recorded: recording.Recording, sources: Sequence[SourceTree]) -> Run:
    """Joins to the chosen trees only if they are the source of what ran."""
    if recorded.framework and sources[0].layout.package != recorded.framework:
        if sources[0].layout.package != ENGINE.package:
            warn(f"{sources[0].tree.root} is not the source of {recorded.framework}")
        sources = Workspace.of().sources if recorded.framework == ENGINE.package else []
    if not (recorded.framework and sources):
        return join(recorded)
    try:
        with progress_display() as progress:
            index = open_sources(sources, progress)
    except InputError:
        # The code has run, and may not be cheap to run again.
        sys.stderr.write(run_text(join(recorded), Terminal(sys.stderr)))
        raise
    with index:
        return join(recorded, index)


def _show(joined: Run, args: argparse.Namespace) -> None:
    messages = list(joined.warnings)
    if args.handles and joined.recording.handles is None:
        raise InputError(f"{args.load} was recorded without --handles")
    if args.format == "text" and args.handles:
        sys.stdout.write(handles_text(joined.recording, Terminal(sys.stdout), args.all))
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
