import argparse
import sys
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.cli import common
from opwalk.files.cache import tidy_cache
from opwalk.files.installed import installed_root
from opwalk.files.remotes import without_credentials
from opwalk.files.trees import framework_layout, identify
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.files.checkout import checkout_folder, fetch, pair, revision_named
from opwalk.frameworks.pytorch.files.wheel import read_build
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
        "--remote", metavar="URL", default=terms.REPOSITORY, help="a git remote; default: %(default)s"
    )
    common.add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    wheel = None if args.version is not None else installed_root(args.python)
    revision = _installed_revision(wheel) if wheel else revision_named(args.version)
    tidy_cache()
    folder = checkout_folder(revision, args.remote)
    is_new = not framework_layout(folder)
    if is_new:
        common.warn(f"fetching {revision} from {without_credentials(args.remote)}")
        folder = fetch(args.remote, revision, show_progress=sys.stderr.isatty())
    if wheel and not read_build(wheel).commit:
        pair(wheel, folder)
    if args.format == "json":
        sys.stdout.write(document([identify([folder])[0].tree], revision=revision, fetched=is_new))
    else:
        use = "--installed now uses it" if wheel else "give this folder to --src"
        common.warn(f"{'checked out' if is_new else 'already here'}; {use}")
        common.write_lines([printable(str(folder))])
    return 0


def _installed_revision(root: Path) -> str:
    if framework_layout(root) != terms.WHEEL:
        raise InputError(
            f"the installed PyTorch runs from the checkout {root}, which --installed already uses"
        )
    if revisions := read_build(root).revisions:
        return revisions[0]
    raise InputError(f"the PyTorch in {root} names no commit or release; give one with --version")
