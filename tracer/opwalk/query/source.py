"""The source text behind a node."""

from opwalk.base.model import Definition, Node
from opwalk.store.graph import Store


def file_lines(store: Store, tree: int, path: str) -> list[str]:
    return store.text(tree, path).split("\n")


def definition(store: Store, node: Node) -> Definition:
    if node.file is None or node.line is None:
        return Definition(node, "")
    return Definition(node, "\n".join(file_lines(store, node.tree, node.file)[node.line - 1 : node.end_line]))
