"""An explanation, in a form that any view can show."""

from typing import Literal, NamedTuple

from opwalk.base.model import DispatchTable, Graph, Node, NodeKind, Place

InputKind = Literal["line", "type", "error", "symbol", "derivative", "backtrace", "name"]


class Entry(NamedTuple):
    """One fact. `place` cites it, and `node` is there when the graph has one to go on from."""

    text: str
    note: str = ""
    place: Place | None = None
    node: Node | None = None
    depth: int = 0  # it belongs to the nearest earlier entry of less depth
    is_source: bool = False  # `text` is a quoted line


class Section(NamedTuple):
    """Shown in this order: title, entries, table, graph."""

    title: str
    entries: tuple[Entry, ...] = ()
    table: DispatchTable | None = None
    graph: Graph | None = None


class Explanation(NamedTuple):
    kind: InputKind
    summary: str
    sections: tuple[Section, ...]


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
