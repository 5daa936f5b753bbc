"""Which headers a file can see."""

import posixpath
from collections.abc import Iterable, Sequence

from opwalk.link.symbols import HeaderSymbol
from opwalk.link.table import SymbolTable

_MOST_REMEMBERED = 2000


def includers(changed: Iterable[str], headers: Iterable[HeaderSymbol]) -> set[str]:
    """By their base names: those headers, and all that may reach one of them."""
    direct: dict[str, list[str]] = {}
    for header in headers:
        for written in header.includes:
            direct.setdefault(written.rpartition("/")[2], []).append(header.path.rpartition("/")[2])
    found, pending = set[str](), list(changed)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += direct.get(name, ())
    return found


class IncludeGraph:
    """Shared by the files that one process links. Each depends on its own includes; see `includers`."""

    def __init__(self, symbols: SymbolTable) -> None:
        self._symbols = symbols
        self._direct: dict[str, list[HeaderSymbol]] = {}
        self._reached: dict[str, frozenset[str]] = {}

    def closure(self, path: str, includes: list[str]) -> set[str]:
        if len(self._reached) > _MOST_REMEMBERED:
            self._reached.clear()
        return {path}.union(*map(self._reach, self._resolve(path, tuple(includes))))

    def _reach(self, start: HeaderSymbol) -> frozenset[str]:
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
        candidates = self._symbols.headers(written.rpartition("/")[2])
        if not candidates or (len(candidates) == 1 and candidates[0].path.endswith(f"/{written}")):
            return candidates
        beside = posixpath.normpath(posixpath.join(folder, written))
        return (
            [header for header in candidates if header.path == beside]
            or [header for header in candidates if f"/{header.path}".endswith(f"/{written}")]
            # A generated header is known by the template it comes from.
            or [header for header in candidates if "templates/" in header.path]
        )
