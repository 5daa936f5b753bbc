import argparse
import sys
from collections.abc import Iterator

from opwalk.cli import common
from opwalk.files.content import storable
from opwalk.view.json_format import document
from opwalk.view.terminal import printable

_MOST_WARNINGS = 10
_MOST_PATHS = 3


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_format_option(parser)
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    index = common.open_index(args)
    files, counts, warnings = len(index.store.files()), index.store.counts(), index.store.warnings()
    left_out = [
        {"tree": tree, "path": storable(path), "reason": reason}
        for tree, listing in enumerate(index.store.listings)
        for path, reason in sorted(listing.left_out.items())
    ]
    if args.format == "json":
        listed = [
            dict(zip(("tree", "file", "line", "message"), warning, strict=True)) for warning in warnings
        ]
        sys.stdout.write(document(index.trees, files=files, nodes=counts, warnings=listed, left_out=left_out))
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
    for tree, listing in zip(index.trees, index.store.listings, strict=True):
        common.write_lines(map(printable, _left_out_lines(tree.name, listing.left_out)))
    return 0


def _left_out_lines(tree: str, left_out: dict[str, str]) -> Iterator[str]:
    for reason in sorted(set(left_out.values())):
        paths = sorted((p for p in left_out if left_out[p] == reason), key=lambda p: (p[-1] != "/", p))
        rest = f" and {len(paths) - _MOST_PATHS:,} more" if len(paths) > _MOST_PATHS else ""
        yield f"left out of {tree}, {reason}: {', '.join(map(storable, paths[:_MOST_PATHS]))}{rest}"
