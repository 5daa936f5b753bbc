"""Files as the index read them and as the editor has them, and the way between the two."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from opwalk.base.alignment import aligned
from opwalk.base.editing import Documents, Spot
from opwalk.base.model import Place
from opwalk.files.content import on_disk, storable
from opwalk.store.graph import Store

Lines = tuple[str, ...]
_FILES_KEPT = 64
# Past this many changed lines, they are not compared one by one.
_MOST_COMPARED = 2000
# A definition's name, or a call's, may stand a little below the line that is cited for it.
_LINES_SEARCHED = 4


@lru_cache(maxsize=16)
def lines_of(text: str) -> Lines:
    return tuple(re.split(r"\r\n?|\n", text))


class IndexedFiles:
    """One snapshot's."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lines = lru_cache(_FILES_KEPT)(
            lambda tree, file: tuple(store.indexed_text(tree, file).split("\n"))
        )

    @cached_property
    def _files(self) -> set[tuple[int, str]]:
        return set(self.store.files())

    def find(self, path: Path) -> tuple[int, str] | None:
        """An editor's path is only ever compared with the indexed ones, never opened."""
        for spelled in (path, Path(os.path.realpath(path))):
            for tree, root in enumerate(each.root for each in self.store.trees):
                if spelled.is_relative_to(root):
                    found = tree, storable(spelled.relative_to(root).as_posix())
                    if found in self._files:
                        return found
        return None


class Texts:
    """For one question."""

    def __init__(self, indexed: IndexedFiles, documents: Documents) -> None:
        self.indexed, self.documents = indexed, documents
        self._open = {file: path for path in documents if (file := indexed.find(path))}
        self._moves: dict[tuple[int, str], dict[int, int] | None] = {}

    def lines(self, path: Path) -> Lines:
        """Empty unless it is open or indexed."""
        if path in self.documents:
            return lines_of(self.documents[path])
        file = self.indexed.find(path)
        return self._now(*file) if file else ()

    def _now(self, tree: int, file: str) -> Lines:
        if path := self._open.get((tree, file)):
            return lines_of(self.documents[path])
        return self.indexed.lines(tree, file)

    def _moved(self, tree: int, file: str) -> dict[int, int] | None:
        """Where each indexed line is now. None if nothing has moved."""
        if (tree, file) not in self._moves:
            then, now = self.indexed.lines(tree, file), self._now(tree, file)
            self._moves[tree, file] = None if then == now else _matched(then, now)
        return self._moves[tree, file]

    def as_indexed(self, path: Path, line: int) -> Place | None:
        """None for a line that the index has not seen."""
        if not (file := self.indexed.find(path)):
            return None
        moved = self._moved(*file)
        then = line if moved is None else next((old for old, new in moved.items() if new == line), None)
        return None if then is None else Place(*file, then)

    def line_now(self, place: Place) -> int:
        """For a line that was rewritten, the one after the last that was not."""
        moved = self._moved(place.tree, place.file)
        if moved is None or place.line in moved:
            return moved[place.line] if moved else place.line
        return max((new for old, new in moved.items() if old < place.line), default=0) + 1

    def spot(self, place: Place, words: Iterable[str], reach: int = _LINES_SEARCHED) -> Spot:
        """The first of the words that stands there, or else the whole line."""
        tree, file, _ = place
        path = self._open.get((tree, file)) or on_disk(self.indexed.store.trees[tree].root, file)
        lines = self._now(tree, file)
        first = min(self.line_now(place), len(lines))
        patterns = [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in words if word]
        for number in range(first, min(first + reach, len(lines) + 1)):
            text = lines[number - 1]
            if found := next(filter(None, (pattern.search(text) for pattern in patterns)), None):
                return Spot(path, number, found.start(), found.end(), text)
        text = lines[first - 1]
        return Spot(path, first, len(text) - len(text.lstrip()), len(text), text)


def _matched(then: Sequence[str], now: Sequence[str]) -> dict[int, int]:
    """The lines that are in both, from the old number to the new."""
    kept = (stretch for stretch in aligned(then, now, _MOST_COMPARED) if stretch.is_same)
    return {old + 1: new + 1 for stretch in kept for old, new in zip(stretch.old, stretch.new, strict=True)}
