"""An explanation, in a form that any view can show."""

from enum import StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple

from opwalk.base.model import DispatchTable, Graph, Node, Place

if TYPE_CHECKING:
    from opwalk.base.diagnosis import Answer


class ExplanationKind(StrEnum):
    """What the text was taken for."""

    LINE = auto()
    TYPE = auto()
    ERROR = auto()
    SYMBOL = auto()
    DERIVATIVE = auto()
    BACKTRACE = auto()
    NAME = auto()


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
    kind: ExplanationKind
    summary: str  # it may have several lines
    sections: tuple[Section, ...]
    found: "Answer | None" = None  # the data behind the words; not part of the public interface
