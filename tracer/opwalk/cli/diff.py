import argparse
import sys
from collections.abc import Iterator

from opwalk.base.changes import Difference
from opwalk.base.model import Graph
from opwalk.cli import common
from opwalk.view import difference as wording
from opwalk.view.described import described_text
from opwalk.view.json_format import document
from opwalk.view.terminal import Terminal
from opwalk.view.text import TextView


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
            fields = wording.difference_json(difference, links)
            sys.stdout.write(document(index.trees, **fields))
        elif args.format == "markdown":
            links = links or index.links()
            common.write_lines(wording.difference_markdown(difference, index.trees, links, is_whole=args.all))
        else:
            common.write_lines([wording.heading(difference, index.trees, Terminal(sys.stdout))])
            common.write_lines(_text(difference, common.text_view(index, links), args))
    return 0


def _text(difference: Difference, view: TextView, args: argparse.Namespace) -> Iterator[str]:
    terminal = Terminal(sys.stdout)
    views = (TextView(terminal, difference.against), view)
    if args.name is not None:
        for age, graph, own in zip(
            ("before", "after"), (difference.before, difference.after), views, strict=True
        ):
            yield from ("", terminal.paint(age, "bold"), *_route(graph, own, terminal, args)) if graph else ()
        yield from ("", *wording.parting_text(difference, views, terminal))
    elif not difference.changes:
        yield wording.NO_CHANGE
    yield from wording.changes_text(difference.changes, view, terminal, is_whole=args.all)
    yield from view.notes(difference.notes)


def _route(graph: Graph, view: TextView, terminal: Terminal, args: argparse.Namespace) -> Iterator[str]:
    if not graph.evaluated:
        return view.graph(graph)
    return described_text(graph, view, terminal, is_device_given=bool(args.device), is_whole=args.all)
