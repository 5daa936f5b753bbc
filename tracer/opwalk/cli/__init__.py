"""The command line. Each command is a module with `configure(parser)` and `run(args) -> exit code`."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from opwalk.base.errors import InputError, NotFoundError, OpwalkError
from opwalk.base.frames import with_frames_in_one_block
from opwalk.cli.overview import COMMAND_HELP, overview
from opwalk.view.terminal import printable

INTERRUPTED = 130
_PIPE_CLOSED = 141
_LAST_RESORT = "only the bundled engine was read; add --src DIR or --installed to read other source"


class _MainParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        """argparse cannot list commands in groups."""
        return overview()


def build_parser(configured: Sequence[str] = tuple(COMMAND_HELP)) -> argparse.ArgumentParser:
    """Only the `configured` commands are imported and given a parser, which keeps start-up short."""
    parser = _MainParser(prog="opwalk", allow_abbrev=False)
    parser.add_argument("--version", action="store_true", dest="show_version", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", parser_class=argparse.ArgumentParser)
    for name in [name for name in COMMAND_HELP if name in configured] or COMMAND_HELP:
        summary, example = COMMAND_HELP[name]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in configured:
            command.epilog = f"Example: opwalk {name} {example}"
            module = importlib.import_module(f"opwalk.cli.{name}")
            module.configure(command)
            command.set_defaults(handler=module.run, refuse=command.error)
    return parser


@with_frames_in_one_block
def main(argv: Sequence[str] | None = None) -> int:
    _collect_rarely()
    words = list(sys.argv[1:] if argv is None else argv)
    if _means_browse(words):
        words.insert(0, "browse")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has box-drawing characters
    args = argparse.Namespace(is_last_resort=False)
    try:
        _require_command_first(words)
        parser = build_parser(words[:1])
        # argparse refuses a program's arguments once an option stands between them and its name.
        end = words.index("--") if words[:1] in (["run"], ["profile"]) and "--" in words else len(words)
        args.passed_on = words[end + 1 :]
        args, unknown = parser.parse_known_args(words[:end], args)
        if unknown:
            # The command's own usage lists the options that might have been meant.
            getattr(args, "refuse", parser.error)(printable(f"unrecognized arguments: {' '.join(unknown)}"))
        if args.show_version:
            print(f"opwalk {installed_version()}")
            return 0
        if args.command is None:
            parser.print_help()
            return 0
        code: int = args.handler(args)
        sys.stdout.flush()
    except OpwalkError as error:
        _report(error)
        if args.is_last_resort and type(error) is NotFoundError:
            print(f"opwalk: {_LAST_RESORT}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        # Python flushes once more on exit, and would complain again.
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        _report(OpwalkError(f"{error.filename or 'input or output failed'}: {error.strerror or error}"))
        return OpwalkError.exit_code
    return code


def installed_version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("opwalk")
    except PackageNotFoundError:
        return "(running from source, not installed)"


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.isatty(2) and os.environ.get("TERM") != "dumb"


def _collect_rarely() -> None:
    """An answer leaves little garbage, and searching for it, now or at exit, takes a tenth of the time."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def _means_browse(words: Sequence[str]) -> bool:
    """Plain `opwalk` on a terminal, perhaps with options such as `--src DIR` but with no command."""
    is_plain = not words or (words[0].startswith("--") and words[0] not in ("--help", "--version"))
    return is_plain and not COMMAND_HELP.keys() & words and has_terminal()


def _require_command_first(words: Sequence[str]) -> None:
    if not words or words[0] in (*COMMAND_HELP, "-h", "--help", "--version"):
        return
    if words[0].startswith("-"):
        command = next((word for word in words if word in COMMAND_HELP), "COMMAND")
        raise InputError(f"the command comes before its options: opwalk {command} {words[0]} ...")
    import difflib
    import shlex

    if near := difflib.get_close_matches(words[0], COMMAND_HELP, n=1, cutoff=0.7):
        advice = f"did you mean {near[0]}?"
    elif words[0].isalpha():
        advice = "`opwalk --help` lists them"
    else:
        advice = f"to trace it: opwalk trace {shlex.join(words)}"
    raise InputError(f"{words[0]!r} is not a command; {advice}")


def _report(error: OpwalkError) -> None:
    print(f"opwalk: {printable(str(error))}", file=sys.stderr)
    for line in error.details:
        print(f"  {printable(line)}", file=sys.stderr)
