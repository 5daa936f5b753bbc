import argparse

from opwalk.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_format_option(parser, "json", "text", "dot", "graphml", "mermaid", "markdown")
    common.add_links_option(parser)
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    index = common.open_index(args)
    common.write_graph(index, index.export(), args)
    return 0
