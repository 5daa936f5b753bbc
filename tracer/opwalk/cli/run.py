"""`opwalk run`: run code or a described call, or reopen a recording, and show what really ran."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from opwalk.api import running
from opwalk.api.workspace import Workspace
from opwalk.base.comparison import Comparison, Trial
from opwalk.base.errors import InputError
from opwalk.base.recording import PROGRAM_SUFFIXES, CompileError, Recording, Request
from opwalk.base.run import Run
from opwalk.cli import INTERRUPTED, common
from opwalk.cli.interruption import interruption
from opwalk.view.comparison import comparison_json, comparison_lines
from opwalk.view.handles_text import handles_text
from opwalk.view.perfetto import perfetto_json
from opwalk.view.run_json import run_json
from opwalk.view.run_text import run_text
from opwalk.view.terminal import Terminal, printable


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("-c", dest="code", metavar="CODE", help="Python code to run")
    subject.add_argument(
        "file", nargs="?", metavar="FILE", help="a script, a C++ snippet, or a call such as 'f32[2] + 1'"
    )
    subject.add_argument("--load", type=Path, metavar="REC", help="show a saved recording")
    parser.add_argument("arguments", nargs="*", metavar="ARG", help="the script's arguments, after --")
    common.add_tree_options(parser)
    parser.add_argument("--device", help="for a described call: where its tensors are made")
    common.add_assume_option(parser)
    common.add_under_option(parser)
    parser.add_argument("--setup", default="", metavar="CODE", help="code to run first, unrecorded")
    parser.add_argument("--warmup", action="store_true", help="run the code twice and record the second time")
    parser.add_argument("--operators", action="store_true", help="record operators only, for whole models")
    parser.add_argument("--max-steps", type=int, metavar="N", help="stop after N calls (%(default)s)")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="stop after this long (%(default)g)")
    parser.set_defaults(max_steps=Request().max_steps, timeout=Request().timeout)
    parser.add_argument("--handles", action="store_true", help="follow a C++ snippet's tensors line by line")
    parser.add_argument("--save", type=Path, metavar="REC", help="also save the recording")
    parser.add_argument("--all", action="store_true", help="unfold helpers and plumbing")
    common.add_format_option(parser, "text", "json", "perfetto")


def run(args: argparse.Namespace) -> int:
    request = _request(args)
    running.check(request, args.save)
    workspace = common.workspace_for_code(args)
    trial = None
    if call := _described_call(args, workspace):
        workspace = common.workspace(args)  # a prediction needs the source, as `trace` finds it
        trial = _try_call(request._replace(code=call), workspace, args)
        recorded = trial.recording
    else:
        recorded = running.load_recording(args.load) if args.load else _record(request, workspace)
    try:
        is_unsaved = args.save and not running.save_recording(recorded, args.save)
    finally:
        # A run that could not be saved is still shown.
        joined = _join(recorded, workspace)
        _show(joined, args, trial and running.compare(trial, joined))
    if is_unsaved:
        common.warn(f"not saved: {args.save} holds a run that got further; remove it or name another file")
    elif args.load or recorded.status == "finished":
        return 0
    return INTERRUPTED if recorded.status == "interrupted" else 1


def _request(args: argparse.Namespace) -> Request:
    """All that follows `--` is the program's, and starts with its name if that has not been given."""
    args.arguments = [*args.arguments, *args.passed_on]
    if args.code is None and not (args.file or args.load):
        if not args.arguments:
            args.refuse("one of the arguments -c FILE --load is required")
        args.file = args.arguments.pop(0)
    if args.load and (args.setup or args.warmup or args.operators or args.arguments):
        raise InputError("--load runs nothing, so arguments, --setup, --warmup and --operators do not apply")
    return Request(
        code=args.code or "",
        file=None if args.file is None else Path(args.file),
        arguments=tuple(args.arguments),
        setup=args.setup,
        python=args.python,
        warmup=args.warmup,
        operators_only=args.operators,
        handles=args.handles and not args.load,
        max_steps=args.max_steps,
        timeout=args.timeout,
    )


def _described_call(args: argparse.Namespace, workspace: Workspace) -> str | None:
    """In place of a file, any call. With -c, only one that plain Python could not run."""
    call = None
    if args.file and not os.path.lexists(args.file) and {"(", "["} & set(args.file):
        call = args.file if Path(args.file).suffix not in PROGRAM_SUFFIXES else None
    elif args.code and not args.setup and running.is_call(workspace, args.code):
        call = args.code
    if call is None and (args.device or args.assume or args.under):
        raise InputError("--device, --assume and --under apply to a described call, such as 'f32[3] + 1'")
    if call and args.arguments:
        raise InputError("give the described call as one argument, in quotes")
    return call


def _try_call(request: Request, workspace: Workspace, args: argparse.Namespace) -> Trial:
    with common.progress_display() as progress:
        index = workspace.snapshot(progress)
    record = partial(_record, workspace=workspace)
    return running.try_call(
        index, request, record, device=args.device, assume=dict(args.assume), under=args.under
    )


def _record(request: Request, workspace: Workspace) -> Recording:
    try:
        with interruption() as got:
            return running.record(request, workspace, cancelled=lambda: bool(got), stop_signal=lambda: got[0])
    except CompileError as error:
        sys.stderr.writelines(f"{printable(line)}\n" for line in error.printed)
        raise


def _join(recorded: Recording, workspace: Workspace) -> Run:
    try:
        with common.progress_display() as progress:
            return running.join(recorded, workspace, progress)
    except InputError:
        # The code has run, and may not be cheap to run again.
        sys.stderr.write(run_text(running.join(recorded), Terminal(sys.stderr)))
        raise


def _show(joined: Run, args: argparse.Namespace, comparison: Comparison | None) -> None:
    messages = list(joined.warnings)
    if args.handles and joined.recording.handles is None:
        raise InputError(f"{args.load} was recorded without --handles")
    if args.format == "text" and args.handles:
        sys.stdout.write(handles_text(joined, Terminal(sys.stdout), args.all))
    elif args.format == "text":
        sys.stdout.write(run_text(joined, Terminal(sys.stdout), args.all))
        common.write_lines(comparison_lines(comparison, Terminal(sys.stdout)) if comparison else ())
    else:
        more = {"prediction": comparison_json(comparison)} if comparison else {}
        sys.stdout.write(
            run_json(joined, **more) if args.format == "json" else perfetto_json(joined, args.all)
        )
        messages += joined.recording.notes
    # The text ends with the message; on one terminal, once is enough.
    if joined.recording.message and not (args.format == "text" and os.isatty(1) and os.isatty(2)):
        messages.append(joined.recording.message)
    sys.stdout.flush()
    for message in messages:
        common.warn(message)
