"""What the commands share: choosing trees, showing progress, writing results."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from opwalk.api import Index, open_sources
from opwalk.files.trees import SourceTree, bundled_engine, enclosing_checkout, identify
from opwalk.model import Graph
from opwalk.store.opening import Progress
from opwalk.view.json_format import graph_json
from opwalk.view.terminal import Terminal, printable
from opwalk.view.text import TextView

if TYPE_CHECKING:
    import rich.progress

GRAPH_FORMATS = ("text", "json", "dot", "mermaid", "markdown")
# Smaller updates are over before a message could be read.
_WORTH_ANNOUNCING = 200


def add_tree_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--src",
        action="append",
        metavar="DIR",
        help="a source tree; repeat it to add extensions to a framework",
    )
    parser.add_argument("--python", metavar="EXE", help="the interpreter to use")


def add_format_option(parser: argparse.ArgumentParser, *formats: str) -> None:
    choices = formats or ("text", "json")
    parser.add_argument("--format", choices=choices, default=choices[0], help=f"default: {choices[0]}")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, mps, xpu, ...: leave out other devices' kernels")


def chosen_sources(args: argparse.Namespace) -> list[SourceTree]:
    folders = args.src or [folder for folder in os.environ.get("OPWALK_SRC", "").split(os.pathsep) if folder]
    return identify(folders or [enclosing_checkout(Path.cwd()) or bundled_engine()])


def open_index(args: argparse.Namespace) -> Index:
    with progress_display() as progress:
        return open_sources(chosen_sources(args), progress)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal, and otherwise one line for each phase."""
    bars: list[rich.progress.Progress] = []
    announced: set[str] = set()

    def report(label: str, done: int, total: int) -> None:
        if 0 < total < _WORTH_ANNOUNCING:
            return
        if sys.stderr.isatty():
            if not bars:
                bars.append(_start_bar())
            bars[0].update(
                bars[0].task_ids[0],
                description=label,
                completed=done,
                total=total or None,
                refresh=done % 32 == 0,
            )
        elif label not in announced:
            announced.add(label)
            warn(f"{label.lower()}{f' ({total} files)' if total else ''}")

    try:
        yield report
    finally:
        for bar in bars:
            bar.stop()


def _start_bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # No refresh thread and no redirection: indexing forks.
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("Indexing")
    bar.start()
    return bar


def warn(message: str) -> None:
    print(f"opwalk: {printable(message)}", file=sys.stderr)


def text_view(index: Index) -> TextView:
    return TextView(Terminal(sys.stdout), index.trees)


def write_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def write_graph(index: Index, graph: Graph, args: argparse.Namespace, *details: str) -> None:
    if args.format == "json":
        sys.stdout.write(graph_json(graph))
    else:
        view = text_view(index)
        write_lines([view.heading(*details), *view.graph(graph)])
