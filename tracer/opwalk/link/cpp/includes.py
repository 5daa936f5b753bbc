"""Which headers a file can see."""

import posixpath
from collections.abc import Callable, Sequence

from opwalk.link.symbols import HeaderSymbol

_MOST_REMEMBERED = 2000


def reaching_others(before: Sequence[HeaderSymbol], after: Sequence[HeaderSymbol]) -> set[str]:
    """The base names of the headers that reach other headers than they did. Most new includes change few."""
    old, new = _graph_of(before), _graph_of(after)
    unchanged = set(before) & set(after)
    return {
        _base_name(header.path)
        for header in {*before, *after}
        if header not in unchanged or old.reach(header) != new.reach(header)
    }


def _graph_of(headers: Sequence[HeaderSymbol]) -> "IncludeGraph":
    by_name: dict[str, list[HeaderSymbol]] = {}
    for header in headers:
        by_name.setdefault(_base_name(header.path), []).append(header)
    return IncludeGraph(lambda name: by_name.get(name, ()))


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]


class IncludeGraph:
    """Shared by the files that one process links. Each depends on its own includes; see `reaching_others`."""

    def __init__(self, named: Callable[[str], Sequence[HeaderSymbol]]) -> None:
        self._named = named
        self._direct: dict[str, list[HeaderSymbol]] = {}
        self._reached: dict[str, frozenset[str]] = {}

    def closure(self, path: str, includes: list[str]) -> set[str]:
        if len(self._reached) > _MOST_REMEMBERED:
            self._reached.clear()
        return {path}.union(*map(self.reach, self._resolve(path, tuple(includes))))

    def reach(self, start: HeaderSymbol) -> frozenset[str]:
        if start.path not in self._reached:
            seen, pending = set[str](), [start]
            while pending:
                header = pending.pop()
                if header.path in seen:
                    continue
                seen.add(header.path)
                if header.path in self._reached:
                    seen |= self._reached[header.path]
                    continue
                if header.path not in self._direct:
                    self._direct[header.path] = self._resolve(*header)
                pending += self._direct[header.path]
            self._reached[start.path] = frozenset(seen)
        return self._reached[start.path]

    def _resolve(self, path: str, includes: tuple[str, ...]) -> list[HeaderSymbol]:
        folder = posixpath.dirname(path)
        return [header for written in includes for header in self._meant(folder, written)]

    def _meant(self, folder: str, written: str) -> Sequence[HeaderSymbol]:
        candidates = self._named(_base_name(written))
        if not candidates or (len(candidates) == 1 and candidates[0].path.endswith(f"/{written}")):
            return candidates
        beside = posixpath.normpath(posixpath.join(folder, written))
        return (
            [header for header in candidates if header.path == beside]
            or [header for header in candidates if f"/{header.path}".endswith(f"/{written}")]
            # A generated header is known by the template it comes from.
            or [header for header in candidates if "templates/" in header.path]
        )
