import argparse
import sys

from opwalk.cli import common
from opwalk.view.contents import contents_json, contents_lines, warning_lines


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_format_option(parser)
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    index = common.open_index(args)
    contents = index.contents()
    if args.format == "json":
        sys.stdout.write(contents_json(contents, index.trees))
    else:
        for line in warning_lines(contents):
            common.warn(line)
        common.write_lines([common.text_view(index).heading(), *contents_lines(contents, index.trees)])
    return 0
