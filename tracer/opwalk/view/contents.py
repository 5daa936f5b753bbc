"""What an index holds and what it lacks."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from opwalk.base.contents import Contents
from opwalk.base.model import Tree
from opwalk.base.text import listed
from opwalk.view.json_format import document
from opwalk.view.terminal import printable

_MOST_WARNINGS = 10
_MOST_PATHS = 3


def contents_json(contents: Contents, trees: Sequence[Tree]) -> str:
    warnings, left_out = ([row._asdict() for row in rows] for rows in (contents.warnings, contents.left_out))
    return document(trees, files=contents.files, nodes=contents.nodes, warnings=warnings, left_out=left_out)


def warning_lines(contents: Contents) -> Iterator[str]:
    yield from (f"warning: {w.file}:{w.line}: {w.message}" for w in contents.warnings[:_MOST_WARNINGS])
    if (rest := len(contents.warnings) - _MOST_WARNINGS) > 0:
        yield f"{rest} more warnings; --format json lists them all"


def contents_lines(contents: Contents, trees: Sequence[Tree]) -> Iterator[str]:
    state = "indexed" if contents.is_refreshed else "already up to date"
    kinds = sorted(contents.nodes.items(), key=lambda entry: -entry[1])
    yield f"{contents.files:,} files {state}; nodes: {', '.join(f'{n:,} {kind}' for kind, n in kinds)}"
    folders_first = sorted(contents.left_out, key=lambda e: (e.tree, e.reason, e.path[-1] != "/"))
    for (tree, reason), entries in groupby(folders_first, lambda entry: (entry.tree, entry.reason)):
        paths = listed([entry.path for entry in entries], _MOST_PATHS)
        yield printable(f"left out of {trees[tree].name}, {reason}: {paths}")
