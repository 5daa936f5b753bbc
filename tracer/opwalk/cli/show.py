import argparse
import sys

from opwalk.cli import common
from opwalk.view.json_format import document, node_json
from opwalk.view.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a name or FILE:LINE")
    common.add_answer_options(parser)


def run(args: argparse.Namespace) -> int:
    index, definitions = common.ask(args, lambda index: index.show(args.name))
    with common.asked_links(index, args) as links:
        if args.format == "json":
            listed = [{"node": node_json(node), "source": text} for node, text in definitions]
            sys.stdout.write(document(index.trees, links, definitions=listed))
            return 0
        view = common.text_view(index, links)
        common.write_lines([view.heading()])
        for node, text in definitions:
            common.write_lines(["", *view.nodes([node])])
            if node.file is None or node.line is None:
                common.write_lines(["its source is not in the indexed trees"])
            elif sys.stdout.isatty():
                from rich.console import Console

                from opwalk.view.highlight import highlighted

                Console().print(highlighted(node.file, text, node.line))
            else:
                common.write_lines(
                    f"{n:>5} {printable(line)}" for n, line in enumerate(text.split("\n"), node.line)
                )
    return 0
