"""What the cache holds: of an index, and of a framework's source."""

from pathlib import Path
from typing import NamedTuple


class Unread(NamedTuple):
    """Source that could not be read, and why."""

    tree: int
    file: str
    line: int
    message: str


class LeftOut(NamedTuple):
    tree: int
    path: str  # a folder's ends in "/"
    reason: str


class Contents(NamedTuple):
    files: int
    nodes: dict[str, int]  # how many of each kind
    warnings: list[Unread]
    left_out: list[LeftOut]
    is_refreshed: bool  # the snapshot had to read files when it was made


class Fetched(NamedTuple):
    """A checkout of the framework's source in the cache."""

    folder: Path
    revision: str
    is_new: bool
