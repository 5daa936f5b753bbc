"""The source text behind a node."""

from opwalk.base.model import Definition, Node
from opwalk.store.graph import Store


def definition(store: Store, node: Node) -> Definition:
    if node.file is None or node.line is None:
        return Definition(node, "")
    lines = store.text(node.tree, node.file).split("\n")
    return Definition(node, "\n".join(lines[node.line - 1 : node.end_line]))
