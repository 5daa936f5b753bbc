"""One thing that a build makes."""

import re
from collections.abc import Collection
from functools import lru_cache
from glob import has_magic
from typing import NamedTuple

from opwalk.base.logic import NEVER, Condition, any_of
from opwalk.read.builds.facts import UNKNOWN, ModuleKind

_WILDCARDS = {
    "**/": "(?:.*/)?",
    "**": ".*",
    "*": "[^/]*",
    "?": "[^/]",
    "[!": "[^",
    "[": "[",
    "]": "]",
    "-": "-",
}
_WILDCARD_OR_CHARACTER = re.compile(r"\*\*/?|\[!|.", re.S)
_MOST_STARS = 8  # more would make matching slow


class Listed(NamedTuple):
    text: str
    condition: Condition
    is_removed: bool = False


class Module:
    def __init__(self, name: str, kind: ModuleKind, script: str, project: str, condition: Condition) -> None:
        self.name = name.replace(UNKNOWN, "")  # as the script writes it: `pkg._C`, or a target's output name
        self.kind = kind
        self.script = script
        self.project = project  # the script that its build starts from
        self.condition = condition  # it is built at all
        self.sources: list[Listed] = []  # paths and patterns from the tree's top, in order
        self.defines: list[Listed] = []  # `NAME` or `NAME=VALUE`
        self.links: list[tuple[Module, Condition]] = []  # the tree's other modules that it is linked with
        self._by_path: dict[str, list[int]] | None = None

    @property
    def is_whole(self) -> bool:
        """Every source could be worked out, so a file that is not among them is not in it."""
        return not any(UNKNOWN in source.text for source in self.sources)

    def compiles(self, path: str) -> Condition:
        """When the file is one of its own sources."""
        if self._by_path is None:
            self._by_path = {"": []}
            for at, source in enumerate(self.sources):
                self._by_path.setdefault("" if has_magic(source.text) else source.text, []).append(at)
        patterns = [at for at in self._by_path[""] if _matches(self.sources[at].text, path)]
        listed = NEVER
        for at in sorted([*self._by_path.get(path, ()), *patterns]):
            _, condition, is_removed = self.sources[at]
            listed = listed & ~condition if is_removed else listed | condition
        return listed & self.condition

    def beyond(self, paths: Collection[str]) -> Condition:
        """When it has a source that is none of these."""

        def is_among(text: str) -> bool:
            return any(_matches(text, path) for path in paths) if has_magic(text) else text in paths

        kept = (source for source in self.sources if not source.is_removed)
        return self.condition & any_of(source.condition for source in kept if not is_among(source.text))

    def reached(self, *, parts_only: bool = False) -> dict["Module", Condition]:
        """Itself and all that it is linked with, each with when."""
        found = {self: self.condition}
        pending = [self]
        while pending:
            module = pending.pop()
            for other, condition in module.links:
                when = found.get(other, NEVER) | (found[module] & condition)
                if when is not found.get(other, NEVER) and (other.kind == ModuleKind.PART or not parts_only):
                    found[other] = when
                    pending.append(other)
        return found


def _matches(pattern: str, path: str) -> bool:
    compiled = _compiled(pattern)
    return bool(compiled and compiled.fullmatch(path))


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str] | None:
    pieces = (_WILDCARDS.get(piece, re.escape(piece)) for piece in _WILDCARD_OR_CHARACTER.findall(pattern))
    try:
        return re.compile("".join(pieces)) if pattern.count("*") <= _MOST_STARS else None
    except re.error:
        return None
