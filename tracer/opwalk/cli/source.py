import argparse
import sys

from opwalk.api.workspace import Workspace, fetch_source
from opwalk.cli import common
from opwalk.view.json_format import document
from opwalk.view.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["get"], help="make a shallow checkout and print its folder")
    wanted = parser.add_mutually_exclusive_group()
    wanted.add_argument(
        "--version",
        metavar="V",
        help="a release or a full commit hash; default: the installed wheel's commit",
    )
    wanted.add_argument("--python", metavar="EXE", help="the interpreter that has the wheel")
    parser.add_argument("--remote", metavar="URL", help="a git remote instead of the official repository")
    common.add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    folder, revision, is_new = fetch_source(args.version, args.python, args.remote, common.warn)
    if args.format == "json":
        sys.stdout.write(document(Workspace.of(folder).trees, revision=revision, fetched=is_new))
    else:
        use = "--installed now uses it" if args.version is None else "give this folder to --src"
        common.warn(f"{'checked out' if is_new else 'already here'}; {use}")
        common.write_lines([printable(str(folder))])
    return 0
