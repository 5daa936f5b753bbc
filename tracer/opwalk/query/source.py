"""The source text behind a node."""

from typing import NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.model import Node
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.store.graph import Store


class Place(NamedTuple):
    """A cited line."""

    tree: int
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Definition(NamedTuple):
    """`text` is the node's lines, from `node.line` on; empty when it has no source."""

    node: Node
    text: str


def file_lines(store: Store, tree: int, path: str) -> list[str]:
    try:
        return decode(read_source(store.trees[tree].root, path)).split("\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def definition(store: Store, node: Node) -> Definition:
    if node.file is None or node.line is None:
        return Definition(node, "")
    return Definition(node, "\n".join(file_lines(store, node.tree, node.file)[node.line - 1 : node.end_line]))
