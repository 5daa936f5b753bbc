"""`opwalk profile`: where the time goes, from a trace, a recording, or code that it runs."""

import argparse
import sys
from pathlib import Path

from opwalk.api import measuring, profiling
from opwalk.base.errors import InputError, OpwalkError
from opwalk.base.profile import TABLES, Profile
from opwalk.base.recording import PROGRAM_SUFFIXES, Request, Status
from opwalk.cli import INTERRUPTED, common
from opwalk.cli.browse import explore, require_terminal
from opwalk.cli.interruption import interruption
from opwalk.view.profile_json import profile_json
from opwalk.view.profile_rows import SORTS, Choice
from opwalk.view.profile_text import profile_text
from opwalk.view.terminal import Terminal


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("-c", dest="code", metavar="CODE", help="Python code to run")
    subject.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a torch.profiler trace, a recording, or a .py script",
    )
    parser.add_argument("arguments", nargs="*", metavar="ARG", help="the script's arguments, after --")
    common.add_tree_options(parser)
    common.add_format_option(parser)
    showing = parser.add_argument_group("what to show")
    showing.add_argument("--by", choices=TABLES, help="one table, in full")
    showing.add_argument("--within", metavar="NAME", help="only a module, a block, a function or FILE:LINE")
    showing.add_argument("--match", default="", metavar="WORDS", help="only rows with these words")
    showing.add_argument("--sort", choices=tuple(SORTS), default="time", help="default: time")
    showing.add_argument("--top", type=int, metavar="N", help="at most N rows of each table")
    showing.add_argument("--routes", action="store_true", help="show each row's route through the source")
    showing.add_argument("--browse", action="store_true", help="open the tables in the terminal explorer")
    running = parser.add_argument_group("for code that is run")
    running.add_argument("--setup", default="", metavar="CODE", help="code to run first, unprofiled")
    running.add_argument("--no-warmup", action="store_true", help="run the code once, not twice")
    running.add_argument("--max-steps", type=int, metavar="N", help="stop after N operators (%(default)s)")
    running.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="stop after this long (%(default)g)"
    )
    running.add_argument("--save", type=Path, metavar="FILE", help="also keep the trace, in a new file")
    parser.set_defaults(max_steps=Request().max_steps, timeout=Request().timeout)


def run(args: argparse.Namespace) -> int:
    request = _request(args)
    if args.top is not None and args.top < 1:
        raise InputError("--top must be at least 1")
    if args.browse:
        require_terminal()
    workspace = common.workspace_for_code(args)
    with common.progress_display(unit="") as progress:
        if request:
            workspace.require_profiler()
            with interruption() as got:
                timeline = measuring.record_timeline(
                    request,
                    save_to=args.save,
                    progress=progress,
                    cancelled=lambda: bool(got),
                    stop_signal=lambda: got[0],
                )
        else:
            timeline = profiling.load_timeline(args.file, progress)
    if args.browse:
        from opwalk_tui.outlines.profile import Asked
        from opwalk_tui.shell import Launch

        return explore(
            Launch(workspace, python=args.python, profile=Asked(timeline, args.within, _choice(args)))
        )
    with common.progress_display(unit="") as progress:
        try:
            found = measuring.profile(timeline, workspace, args.within, progress)
        except OpwalkError:
            if request:  # the code has run, and may not be cheap to run again
                sys.stderr.write(_shown(profiling.joined(timeline, None, None, None), args))
            raise
    sys.stdout.write(_shown(found, args))
    if found.message and args.format != "text":
        common.warn(found.message)
    return {Status.FINISHED: 0, Status.INTERRUPTED: INTERRUPTED}.get(found.status, 1)


def _request(args: argparse.Namespace) -> Request | None:
    """None for a file that is only read."""
    arguments = [*args.arguments, *args.passed_on]
    if args.code is None and not args.file:
        if not arguments:
            args.refuse("one of the arguments -c FILE is required")
        args.file = Path(arguments.pop(0))
    if args.file and args.file.suffix not in PROGRAM_SUFFIXES:
        if arguments or args.setup or args.no_warmup or args.save:
            raise InputError(
                "one trace is read and nothing is run, so ARG, --setup, --no-warmup and --save do not apply"
            )
        return None
    return Request(
        code=args.code or "",
        file=args.file,
        arguments=tuple(arguments),
        setup=args.setup,
        python=args.python,
        warmup=not args.no_warmup and not (args.file and args.file.suffix != ".py"),
        max_steps=args.max_steps,
        timeout=args.timeout,
    )


def _choice(args: argparse.Namespace) -> Choice:
    return Choice(args.by, args.match, args.sort, args.top, args.routes)


def _shown(found: Profile, args: argparse.Namespace) -> str:
    choice = _choice(args)
    if args.format == "json":
        return profile_json(found, choice)
    return "".join(f"{line}\n" for line in profile_text(found, Terminal(sys.stdout), choice))
