import argparse
import sys

from opwalk.base.errors import InputError, NotFoundError
from opwalk.cli import common
from opwalk.view.json_format import document, node_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="part of a name; typos are forgiven")
    parser.add_argument(
        "--limit", type=int, default=20, metavar="N", help="list at most N names (%(default)s)"
    )
    common.add_answer_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.limit < 1:
        raise InputError("--limit must be at least 1")
    index = common.open_index(args)
    nodes = index.search(args.text, limit=args.limit)
    if not nodes:
        raise NotFoundError(f"no name is like {args.text!r}")
    with common.asked_links(index, args) as links:
        if args.format == "json":
            sys.stdout.write(document(index.trees, links, matches=[node_json(node) for node in nodes]))
        else:
            view = common.text_view(index, links)
            common.write_lines([view.heading(), "", *view.nodes(nodes)])
    return 0
