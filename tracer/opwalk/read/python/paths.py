"""What a path can say beyond names and calls, and the choices among paths that one function makes."""

from collections.abc import Iterable

from opwalk.read.facts import CALLED, GUESSED_TENSOR, PythonPath

HELD, ITEM = "<held>", "<item>"  # a table that holds what comes before, and an item of one
# Alone, the name that a function is given. Before a text, the name that the call after it gives.
NAMED = "<named>"
HEIRS = "<heirs>"  # the module under which a class is filed by the last name of each of its bases
# The package of the modules that are compiled at run time, and that under which their files are listed.
LOADED, SOURCES = "<loaded>", "<sources>"
_CHOICE = "<choice>"
_MOST_CHOICES = 64


def may_be_code(path: PythonPath) -> bool:
    """Whether it may be a function, a module, a class or an object of one, rather than a computed value."""
    if path[-1:] != (CALLED,):
        return path not in ((), (GUESSED_TENSOR,))
    return path[-2].startswith(NAMED) or path[-2].lstrip("_")[:1].isupper()


class Choices:
    """Gives one path to a value that may be any of several, so that the rest of a reader need not care."""

    def __init__(self) -> None:
        self._heads: dict[str, list[PythonPath]] = {}

    def among(self, paths: Iterable[PythonPath]) -> PythonPath:
        distinct = [*dict.fromkeys(each for path in paths for each in self.spread(path))]
        if len(distinct) > _MOST_CHOICES:
            return ()
        if len(distinct) < 2:
            return distinct[0] if distinct else ()
        head = f"{_CHOICE}{len(self._heads)}"
        self._heads[head] = distinct
        return (head,)

    def spread(self, path: PythonPath) -> list[PythonPath]:
        """The plain paths that it stands for."""
        if path and path[0] in self._heads:
            return [first + path[1:] for first in self._heads[path[0]]]
        return [path] if path else []
