import argparse
import sys

from opwalk.cli import common
from opwalk.view.difference import difference_json, difference_markdown, difference_text
from opwalk.view.json_format import document


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a name or a call: compare only its routes")
    said = "the older source: a folder, or a git revision of the last --src"
    parser.add_argument("--against", required=True, metavar="OLD", help=said)
    common.add_device_option(parser)
    parser.add_argument("--backward", action="store_true", help="with NAME, compare the derivative's routes")
    common.add_assume_option(parser)
    parser.add_argument("--all", action="store_true", help="every change, in full")
    common.add_answer_options(parser, "text", "json", "markdown")


def run(args: argparse.Namespace) -> int:
    with common.progress_display() as progress:
        index = common.workspace(args).snapshot(progress)
        difference = index.diff(
            args.against,
            args.name,
            device=args.device,
            backward=args.backward,
            assume=dict(args.assume),
            progress=progress,
        )
    with common.asked_links(index, args) as links:
        if args.format == "json":
            fields = difference_json(difference, links)
            sys.stdout.write(document(index.trees, **fields))
        elif args.format == "markdown":
            links = links or index.links()
            common.write_lines(difference_markdown(difference, index.trees, links, is_whole=args.all))
        else:
            view = common.text_view(index, links)
            common.write_lines(
                difference_text(difference, view, is_device_given=bool(args.device), is_whole=args.all)
            )
    return 0
