import argparse
import sys

from opwalk.cli import common
from opwalk.view.json_format import document, table_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="OP", help="aten::add.Tensor, add (every overload), torch.add, ...")
    common.add_device_option(parser)
    common.add_answer_options(parser)


def run(args: argparse.Namespace) -> int:
    index, tables = common.ask(args, lambda index: index.table(args.name, device=args.device))
    notes = index.table_notes()
    with common.asked_links(index, args) as links:
        if args.format == "json":
            listed = [table_json(table) for table in tables]
            sys.stdout.write(document(index.trees, links, tables=listed, notes=notes))
        else:
            view = common.text_view(index, links)
            common.write_lines(
                [view.heading(args.device), *(line for table in tables for line in ("", *view.table(table)))]
            )
            common.write_lines(view.notes(notes))
    return 0
