import argparse
from functools import partial

from opwalk.api.index import Index
from opwalk.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        metavar="NAME",
        help="a call such as 'F.relu(f32[8, 4])', where f32[8, 4] is a float32 tensor of that shape;"
        " or a name such as Tensor.to, aten::add.Tensor, copy_impl or FILE:LINE",
    )
    common.add_device_option(parser)
    parser.add_argument("--backward", action="store_true", help="follow the backward pass instead")
    common.add_assume_option(parser)
    common.add_under_option(parser)
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument(
        "--to", metavar="TARGET", help="show the route to this name or FILE:LINE, or why it is not reached"
    )
    extent.add_argument(
        "--all", action="store_true", help="fold nothing; for a name, show the routes of any arguments"
    )
    common.add_answer_options(parser, *common.GRAPH_FORMATS)


def run(args: argparse.Namespace) -> int:
    question = partial(
        Index.trace,
        name=args.name,
        device=args.device,
        to=args.to,
        backward=args.backward,
        unfold_all=args.all,
        assume=dict(args.assume),
        under=args.under,
    )
    index, graph = common.ask(args, question)
    common.write_graph(
        index, graph, args, args.device, "backward" * args.backward, "+N: calls folded" * (not args.all)
    )
    return 0
