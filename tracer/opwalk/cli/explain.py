import argparse
import sys

from opwalk.base.errors import InputError
from opwalk.base.text import decode
from opwalk.cli import common
from opwalk.view.explanation import ExplanationView, explanation_json
from opwalk.view.json_format import document
from opwalk.view.terminal import Terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text",
        metavar="TEXT",
        nargs="*",
        help="FILE:LINE, a type, an error, a symbol, a grad_fn or a backtrace; - reads standard input",
    )
    common.add_format_option(parser)
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    if not args.text and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("give the text to explain, or - to paste it")
    text = decode(sys.stdin.buffer.read()) if args.text in ([], ["-"]) else " ".join(args.text)
    index = common.open_index(args)
    found = index.explain(text)
    if args.format == "json":
        sys.stdout.write(document(index.trees, **explanation_json(found)))
    else:
        lines = ExplanationView(Terminal(sys.stdout), index.trees).explanation(found)
        common.write_lines([common.text_view(index).heading(), "", *lines])
    return 0
