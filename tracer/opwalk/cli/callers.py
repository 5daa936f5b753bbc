import argparse
import gc

from opwalk.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a kernel, function, operator or FILE:LINE")
    common.add_device_option(parser)
    parser.add_argument(
        "--all", action="store_true", help="every public name that reaches it, however distant"
    )
    common.add_answer_options(parser, *common.GRAPH_FORMATS)


def run(args: argparse.Namespace) -> int:
    index = common.open_index(args)
    gc.set_threshold(5_000_000)  # the search keeps nearly all that it makes
    graph = index.callers(args.name, device=args.device, unfold_all=args.all)
    common.write_graph(index, graph, args, args.device, "nearest callers first")
    return 0 if graph.edges else 1
