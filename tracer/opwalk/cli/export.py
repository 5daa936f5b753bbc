import argparse

from opwalk.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_answer_options(parser, "json", "text", "dot", "graphml", "mermaid", "markdown")


def run(args: argparse.Namespace) -> int:
    index = common.open_index(args)
    common.write_graph(index, index.export(), args)
    return 0
