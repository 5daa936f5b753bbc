import argparse
import sys

from opwalk import profile
from opwalk.cli import common
from opwalk.errors import InputError
from opwalk.files.checkout import checkout_folder, fetch, revision_named, without_credentials
from opwalk.files.installed import installed_root
from opwalk.files.trees import framework_layout, identify
from opwalk.files.wheel import read_build
from opwalk.store.database import cache_folder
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
    parser.add_argument(
        "--remote", metavar="URL", default=profile.REPOSITORY, help="a git remote; default: %(default)s"
    )
    common.add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    is_named = args.version is not None
    revision = revision_named(args.version) if is_named else _installed_revision(args.python)
    folder = checkout_folder(cache_folder(), revision)
    is_new = not framework_layout(folder)
    if is_new:
        common.warn(f"fetching {revision} from {without_credentials(args.remote)}")
        fetch(folder, args.remote, revision, show_progress=sys.stderr.isatty())
    if args.format == "json":
        sys.stdout.write(document([identify([folder])[0].tree], revision=revision, fetched=is_new))
    else:
        use = "give this folder to --src" if is_named else "--installed now uses it"
        common.warn(f"{'checked out' if is_new else 'already here'}; {use}")
        common.write_lines([printable(str(folder))])
    return 0


def _installed_revision(python: str | None) -> str:
    root = installed_root(python)
    if framework_layout(root) != profile.WHEEL:
        raise InputError(
            f"the installed PyTorch runs from the checkout {root}, which --installed already uses"
        )
    if revisions := read_build(root).revisions:
        return revisions[0]
    raise InputError(f"the PyTorch in {root} names no commit or release; give one with --version")
