"""Which lines of which files changed: as the user names them, or since a git revision."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opwalk.base.alignment import aligned
from opwalk.base.errors import AmbiguousError, InputError, NotFoundError
from opwalk.base.text import decode
from opwalk.features.changes.lines import Span, code_of, overlaps
from opwalk.files import revisions
from opwalk.files.content import read_source, storable
from opwalk.files.listing import CPP_SUFFIXES
from opwalk.query.names import find_file
from opwalk.store.graph import Store

_PLACE = re.compile(r"(.+?)(?::(\d{1,9})(?:-(\d{1,9}))?(?::\d+)?:?)?", re.DOTALL)


class Edit(NamedTuple):
    tree: int
    path: str
    spans: tuple[Span, ...] | None = None  # None for the whole file
    # What the file held before, and which of those lines are gone or rewritten.
    old_text: str = ""
    old_spans: tuple[Span, ...] = ()
    cuts: tuple[int, ...] = ()  # the lines after which some were taken out

    def touches(self, first: int, last: int) -> bool:
        is_cut = any(first <= line < last for line in self.cuts)
        return self.spans is None or is_cut or overlaps(self.spans, first, last)


def named_edits(store: Store, places: Sequence[str]) -> Iterator[Edit]:
    """Each is a file, a folder, FILE:LINE or FILE:FIRST-LAST."""
    for place in places:
        found = _PLACE.fullmatch(place)
        if not found or "\0" in place:
            raise InputError(f"{place!r} is not a file's name")
        tree, path = _locate(store, found[1])
        if (store.trees[tree].root / path).is_dir():
            prefix = "" if path == "." else f"{path}/"
            inside = [Edit(t, file) for t, file in store.files() if t == tree and file.startswith(prefix)]
            yield from inside or [Edit(tree, path)]
        elif found[2]:
            first, last = int(found[2]), int(found[3] or found[2])
            count = len(_current_text(store, tree, path).removesuffix("\n").split("\n"))
            if not 1 <= first <= min(last, count):
                raise InputError(f"{place}: the file has lines 1 to {count}")
            yield Edit(tree, path, ((first, min(last, count)),))
        else:
            yield Edit(tree, path)


def _locate(store: Store, written: str) -> tuple[int, str]:
    """From the current folder, from a tree's top, or by the end of an indexed path."""
    roots = sorted(enumerate(tree.root for tree in store.trees), key=lambda each: -len(each[1].parts))
    path = Path(os.path.expanduser(written))
    for candidate in (path, *(root / path for _, root in roots)):
        for file in (Path(os.path.abspath(candidate)), Path(os.path.realpath(candidate))):
            for tree, root in roots if os.path.exists(file) else ():
                if file.is_relative_to(root):
                    return tree, storable(file.relative_to(root).as_posix())
    trees = " or ".join(str(tree.root) for tree in store.trees)
    if os.path.exists(path):
        raise InputError(f"{written} is outside the trees; it is not under {trees}")
    try:
        return find_file(store, written)
    except AmbiguousError:
        raise
    except NotFoundError:
        raise InputError(f"{written}: no such file in {trees}; --since finds deleted files") from None


def edits_since(store: Store, revision: str) -> Iterator[Edit]:
    """In the last tree, which is the user's own project."""
    tree = len(store.trees) - 1
    root = store.trees[tree].root
    commit = revisions.commit_named(root, revision)
    for path, old in revisions.contents_at(root, commit, revisions.edited_since(root, commit)):
        path, old_text = storable(path), decode(old or b"")
        if (root / path).is_dir():  # a submodule at another commit
            yield from named_edits(store, [str(root / path)])
        elif edit := _compared(tree, path, old_text, _current_text(store, tree, path)):
            yield edit


def _current_text(store: Store, tree: int, path: str) -> str:
    try:
        return decode(read_source(store.trees[tree].root, path))
    except OSError:
        return ""


def _compared(tree: int, path: str, old_text: str, new_text: str) -> Edit | None:
    if old_text == new_text:
        return None
    old, new = _code_lines(path, old_text), _code_lines(path, new_text)
    old_numbers, new_numbers = list(old), list(new)
    spans, old_spans, cuts = [], [], []
    for is_same, was, now in aligned(list(old.values()), list(new.values())):
        if not is_same:
            old_spans += [(old_numbers[at], old_numbers[at]) for at in was]
            spans += [(new_numbers[at], new_numbers[at]) for at in now]
            if not now and now.start:
                cuts.append(new_numbers[now.start - 1])
    if not (spans or old_spans):
        return None
    return Edit(tree, path, _joined(spans), old_text, _joined(old_spans), tuple(cuts))


def _joined(spans: list[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for first, last in spans:
        if joined and joined[-1][1] + 1 == first:
            first = joined.pop()[0]
        joined.append((first, last))
    return tuple(joined)


def _code_lines(path: str, text: str) -> dict[int, str]:
    """By number, without those that are blank or only a comment."""
    lines = [line.rstrip() for line in code_of(path, text).split("\n")]
    if path.endswith(CPP_SUFFIXES):  # where indentation means nothing
        lines = [" ".join(line.split()) for line in lines]
    return {number: line for number, line in enumerate(lines, 1) if line}
