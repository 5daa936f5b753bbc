"""What the commands share: choosing trees, showing progress, writing results."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeVar

from opwalk.api.index import Index
from opwalk.api.workspace import Workspace
from opwalk.base.model import Graph
from opwalk.base.progress import Progress
from opwalk.view.labels import Links
from opwalk.view.terminal import Terminal, printable
from opwalk.view.text import TextView

if TYPE_CHECKING:
    import rich.progress

Answer = TypeVar("Answer")
GRAPH_FORMATS = ("text", "json", "dot", "mermaid", "markdown")
_SRC_HELP = "a folder of source: PyTorch, MLX or an extension; repeat it to add extensions"
# Smaller updates are over before a message could be read.
_WORTH_ANNOUNCING = 200


def add_tree_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--src", action="append", metavar="DIR", help=_SRC_HELP)
    parser.add_argument("--installed", action="store_true", help="use the installed PyTorch as the framework")
    parser.add_argument("--python", metavar="EXE", help="a Python interpreter that has PyTorch installed")


def add_format_option(parser: argparse.ArgumentParser, *formats: str) -> None:
    choices = formats or ("text", "json")
    parser.add_argument("--format", choices=choices, default=choices[0], help=f"default: {choices[0]}")


def add_answer_options(parser: argparse.ArgumentParser, *formats: str) -> None:
    """For a command whose answer cites source."""
    add_format_option(parser, *formats)
    parser.add_argument("--links", action="store_true", help="give locations as links pinned to the commit")
    add_tree_options(parser)


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="the device to follow: cpu, cuda, mps, xpu, ...")


def add_assume_option(parser: argparse.ArgumentParser) -> None:
    def assumption(text: str) -> tuple[str, str]:
        name, sign, value = text.partition("=")
        if not sign:
            raise argparse.ArgumentTypeError(printable(f"write it as {name}=VALUE"))
        return name.strip(), value.strip()

    said = "change an assumed build flag, setting or GPU, as in cudnn.enabled=false; repeatable"
    parser.add_argument(
        "--assume", action="append", default=[], type=assumption, metavar="NAME=VALUE", help=said
    )


def add_under_option(parser: argparse.ArgumentParser) -> None:
    said = "make the call under autocast, no_grad, inference_mode or vmap; repeatable"
    parser.add_argument("--under", action="append", default=[], metavar="MODE", help=said)


def workspace(args: argparse.Namespace) -> Workspace:
    found = Workspace.find(args.src or (), installed=args.installed, python=args.python)
    args.is_last_resort = found.is_last_resort  # for `main` to say, if nothing is found
    return found


def workspace_for_code(args: argparse.Namespace) -> Workspace:
    """A wheel holds no kernels' source and is slow to index, so only --installed makes it the source."""
    python = args.python if args.installed else None
    return Workspace.find(args.src or (), installed=args.installed, python=python)


def open_index(args: argparse.Namespace) -> Index:
    with progress_display() as progress:
        return workspace(args).snapshot(progress)


def ask(args: argparse.Namespace, question: Callable[[Index], Answer]) -> tuple[Index, Answer]:
    """For a question about one route, which need not wait for the whole index."""
    with progress_display() as progress:
        return workspace(args).answer(lambda index: (index, question(index)), progress)


@contextmanager
def progress_display(unit: str = "files") -> Iterator[Progress]:
    """A bar on a terminal, and otherwise one line for each phase."""
    bar: rich.progress.Progress | None = None
    announced: set[str] = set()

    def report(label: str, done: int, total: int) -> None:
        nonlocal bar
        if 0 < total < _WORTH_ANNOUNCING:
            return
        if sys.stderr.isatty():
            bar = bar or stopping.enter_context(_bar())
            task, is_due = bar.task_ids[0], done % 32 == 0
            bar.update(task, description=label, completed=done, total=total or None, refresh=is_due)
        elif label not in announced:
            announced.add(label)
            warn(f"{label.lower()}{f' ({total} {unit})' if total and unit else ''}")

    with ExitStack() as stopping:
        yield report


def _bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("Indexing")
    return bar


def warn(message: str) -> None:
    print(f"opwalk: {printable(message)}", file=sys.stderr)


@contextmanager
def asked_links(index: Index, args: argparse.Namespace) -> Iterator[Links | None]:
    """None without --links. Afterwards, says which locations could not be linked."""
    if not args.links:
        yield None
        return
    links = index.links()
    yield links
    for tree, count in sorted(Counter(tree for tree, _ in links.unlinked).items()):
        warn(
            f"no link for {count} of the files in {index.trees[tree].root}:"
            " a link needs a file that is unchanged since a commit, and a remote on the web"
        )


def text_view(index: Index, links: Links | None = None) -> TextView:
    return TextView(Terminal(sys.stdout), index.trees, links)


def write_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def write_graph(index: Index, graph: Graph, args: argparse.Namespace, *details: str) -> None:
    with asked_links(index, args) as links:
        if args.format == "text" and graph.evaluated:
            from opwalk.view.described import described_text

            view = text_view(index, links)
            write_lines(described_text(graph, view, is_device_given=bool(args.device), is_whole=args.all))
        elif args.format == "text":
            view = text_view(index, links)
            write_lines([view.heading(*details), *view.graph(graph)])
        elif args.format == "json":
            from opwalk.view.json_format import graph_json

            sys.stdout.write(graph_json(graph, links))
        elif args.format == "graphml":
            from opwalk.view.graphml import write_graphml

            write_graphml(graph, sys.stdout.buffer, links)
        elif args.format == "markdown":
            from opwalk.view.markdown import markdown

            write_lines(markdown(graph, links or index.links()))
        else:
            from opwalk.view.diagrams import dot, drawable_mermaid, mermaid

            # An export is whole, whatever can draw it.
            flowchart = mermaid if args.command == "export" else drawable_mermaid
            write_lines((dot if args.format == "dot" else flowchart)(graph, links))
