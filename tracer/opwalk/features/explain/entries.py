"""Makes the entries of an explanation."""

from opwalk.base.explanation import Entry
from opwalk.base.model import Node, NodeKind, Place


def place_of(node: Node) -> Place | None:
    return Place(node.tree, node.file, node.line) if node.file and node.line else None


def full_name(node: Node) -> str:
    return node.name if node.kind in (NodeKind.PYTHON, NodeKind.DERIVATIVE) else node.qualified


def node_entry(node: Node, note: str = "", depth: int = 0) -> Entry:
    return Entry(full_name(node), note, place_of(node), node, depth)


def more(count: int, most: int) -> list[Entry]:
    """Stands for what a list of `count` things leaves out."""
    return [Entry(f"… {count - most} more")] if count > most else []


def listed(names: list[str], most: int) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
