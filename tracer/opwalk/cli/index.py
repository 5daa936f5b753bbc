import argparse
import sys

from opwalk.cli import common
from opwalk.view.json_format import document

_MOST_WARNINGS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_format_option(parser)
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    index = common.open_index(args)
    files, counts, warnings = len(index.store.files()), index.store.counts(), index.store.warnings()
    if args.format == "json":
        listed = [
            dict(zip(("tree", "file", "line", "message"), warning, strict=True)) for warning in warnings
        ]
        sys.stdout.write(document(index.trees, files=files, nodes=counts, warnings=listed))
        return 0
    for _, path, line, message in warnings[:_MOST_WARNINGS]:
        common.warn(f"warning: {path}:{line}: {message}")
    if len(warnings) > _MOST_WARNINGS:
        common.warn(f"{len(warnings) - _MOST_WARNINGS} more warnings; --format json lists them all")
    state = "indexed" if index.store.refreshed else "already up to date"
    kinds = ", ".join(
        f"{count:,} {kind}" for kind, count in sorted(counts.items(), key=lambda entry: -entry[1])
    )
    common.write_lines([common.text_view(index).heading(), f"{files:,} files {state}; nodes: {kinds}"])
    return 0
