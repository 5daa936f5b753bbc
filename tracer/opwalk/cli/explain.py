import argparse
import sys

from opwalk.base import limits
from opwalk.base.errors import InputError
from opwalk.base.pastes import refuse_unfit
from opwalk.base.text import decode
from opwalk.cli import common
from opwalk.view.explanation import ExplanationView, explanation_json
from opwalk.view.json_format import document


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text",
        metavar="TEXT",
        nargs="*",
        help="FILE:LINE, a type, a symbol, an error, a log or a profiler's table; - reads standard input",
    )
    common.add_format_option(parser)
    common.add_tree_options(parser)


def _piped() -> str:
    """Reading stops at the limit, since a pipe may have no end."""
    data = sys.stdin.buffer.read(limits.PASTE_CHARS + 1)
    return decode(data) if len(data) <= limits.PASTE_CHARS else data.decode("latin-1")  # to be refused


def run(args: argparse.Namespace) -> int:
    if not args.text and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("give the text to explain, or - to paste it")
    text = _piped() if args.text in ([], ["-"]) else " ".join(args.text)
    refuse_unfit(text)  # before the index, which may take a while to build
    index = common.open_index(args)
    found = index.explain(text)
    if args.format == "json":
        sys.stdout.write(document(index.trees, **explanation_json(found)))
    else:
        view = common.text_view(index)
        common.write_lines([view.heading(), "", *ExplanationView(view).explanation(found)])
    return 0
