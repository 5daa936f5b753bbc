import argparse

from opwalk.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        metavar="NAME",
        help="a call such as 'f32[8, 4] @ f32[4]', or Tensor.to, aten::add.Tensor, copy_impl, FILE:LINE, ...",
    )
    common.add_device_option(parser)
    parser.add_argument("--backward", action="store_true", help="follow the derivative instead")
    common.add_assume_option(parser)
    common.add_under_option(parser)
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--to", metavar="TARGET", help="only the best routes to this name or FILE:LINE")
    extent.add_argument("--all", action="store_true", help="unfold every call that can be reached")
    common.add_answer_options(parser, *common.GRAPH_FORMATS)


def run(args: argparse.Namespace) -> int:
    index = common.open_index(args)
    graph = index.trace(
        args.name,
        device=args.device,
        to=args.to,
        backward=args.backward,
        unfold_all=args.all,
        assume=dict(args.assume),
        under=args.under,
    )
    common.write_graph(
        index, graph, args, args.device, "backward" * args.backward, "+N: calls folded" * (not args.all)
    )
    return 0
