"""What every outline is made of."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

from rich.text import Text

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.model import Edge, Node
from opwalk.base.passage import Passage
from opwalk.view.markdown import code_span
from opwalk.view.terminal import printable
from opwalk_tui.document import Document
from opwalk_tui.look import KINDS

if TYPE_CHECKING:
    from opwalk.base.recording import Recording, Request


@dataclass(eq=False)
class Row:
    """One line of the tree. A route is rows linked by `onward`; each branch starts a route of its own."""

    name: str
    kind: str
    node: Node | None = None
    # The hop between this row and its parent.
    edge: Edge | None = None
    parent: Self | None = None
    note: str = ""
    # Its note is shown even where the route has no other way to go.
    is_explained: bool = False
    # In a described call: it may not run.
    is_open: bool = False
    # In a recording: whether it ran. None where that is not known.
    ran: bool | None = None
    # It left no frame, but lies between two that did.
    is_inferred: bool = False
    is_minor: bool = False
    # A branch that is listed even while its siblings are folded.
    is_likely: bool = False
    # It is already on the route above, so it goes no further.
    repeats: bool = False
    # Until it is grown, `onward` and `branches` are not known.
    is_grown: bool = False
    onward: "Row | None" = None
    branches: list["Row"] = field(default_factory=list)
    # Whether the rows after it are shown, and whether all its branches are.
    is_followed: bool = False
    is_unfolded: bool = False
    # Opening such a row runs this code, or goes to this outline.
    link: "Request | Callable[[], Outline] | None" = None

    @property
    def is_head(self) -> bool:
        return self.parent is None or self.parent.onward is not self

    @property
    def goes_on(self) -> bool:
        return not self.is_grown or bool(self.onward or self.branches)

    @property
    def side_calls(self) -> int:
        return sum(not branch.is_likely for branch in self.branches)

    def lineage(self) -> Iterator[Self]:
        """Itself, then each row that leads to it."""
        row: Self | None = self
        while row:
            yield row
            row = row.parent

    def reveal(self) -> None:
        for row in self.lineage():
            if row.parent:
                row.parent.is_followed = True
                row.parent.is_unfolded |= row.is_head and not row.is_likely


def sentence(text: str, role: str = "text") -> Row:
    return Row(text, role, is_grown=True)


class Excerpt(NamedTuple):
    """What the source pane shows: a definition, with one line marked and `word` picked out in it."""

    document: Document
    first: int
    last: int
    mark: int | None = None
    word: str = ""
    # The lines with a call that can be followed, and the ids of what each calls.
    calls: dict[int, list[str]] | None = None
    # False for a whole file, which has no first line worth keeping on view.
    is_definition: bool = True
    passage: Passage = Passage()


def whole(document: Document, mark: int | None = None) -> Excerpt:
    return Excerpt(document, 1, len(document.lines), mark, is_definition=False)


class Remark(NamedTuple):
    """A line of the detail pane, and what choosing it opens."""

    text: Text
    target: Excerpt | Node | None = None


class Details(NamedTuple):
    title: str
    remarks: list[Remark]
    excerpt: Excerpt | None = None
    # The line that justifies the hop, which may be in another file.
    evidence: Excerpt | None = None


class Found(NamedTuple):
    """A match among an outline's own rows."""

    name: str
    kind: str
    hint: str
    open: "Callable[[], Outline]"


class Outline(ABC):
    """One answer, and the place in it where the reader is."""

    # How to read the rows.
    legend = "each line leads to the next"
    arrow = "↓"
    # How the panes share the screen; app.tcss has a class for each.
    layout = "chain"

    def __init__(self, index: Index, title: str) -> None:
        self.index = index
        self.title = title
        self.roots: list[Row] = []
        self.cursor: Row | None = None
        self.recording: Recording | None = None

    @abstractmethod
    def describe(self, row: Row) -> Details: ...

    @abstractmethod
    def remade(self, index: Index, settings: Settings) -> "Outline":
        """The same question, asked of a newer index or under other settings."""

    def nearest(self, other: Row) -> Row | None:
        """The row that stands for one of another outline, or else for the closest that leads to it."""
        rows = {(row.name, row.node and row.node.file): row for _, row in reversed(list(self.visible()))}
        places = ((row.name, row.node and row.node.file) for row in other.lineage())
        return next((rows[place] for place in places if place in rows), None)

    def grow(self, row: Row) -> None:
        """Finds the row's `onward` and `branches`."""
        row.is_grown = True

    def next_event(self, row: Row, steps: int) -> Row | None:
        """The row for what happened after `row`, or before it."""
        rows = [shown for _, shown in self.visible()]
        at = rows.index(row) + steps
        return rows[at] if 0 <= at < len(rows) else None

    def search(self, text: str) -> Iterator[Found]:
        return iter(())

    def drawn(self, row: Row, width: int) -> Text | None:
        """For a row that is not drawn as a hop or a sentence."""
        return None

    def did_run(self, row: Row) -> bool | None:
        return row.ran

    def follow(self, head: Row) -> None:
        """Opens the route from `head` to its end."""
        row: Row | None = head
        while row:
            if not row.is_grown:
                self.grow(row)
                row.is_grown = True
            row.is_followed = True
            row = row.onward

    def enter(self, head: Row) -> None:
        """As `follow`, but something always opens: a row that leads nowhere shows its side calls."""
        self.follow(head)
        head.is_unfolded |= not head.onward and head.side_calls == len(head.branches)

    def visible(self) -> Iterator[tuple[str, Row]]:
        """Each row on view, after the rails that are drawn to its left."""
        todo = [("", "", root) for root in reversed(self.roots)]
        while todo:
            rails, below, row = todo.pop()
            yield rails, row
            if not row.is_followed:
                continue
            if row.onward:
                todo.append((below, below, row.onward))
            shown = [branch for branch in row.branches if branch.is_likely or row.is_unfolded]
            for at, branch in enumerate(reversed(shown)):
                is_last = at == 0 and not row.onward
                todo.append(
                    (below + ("╰─" if is_last else "├─"), below + ("  " if is_last else "│ "), branch)
                )

    def markdown(self) -> str:
        """The rows on view as a nested list."""
        lines = [f"{code_span(self.title)}: {self.legend}", ""]
        for rails, row in self.visible():
            place = f" {code_span(f'{row.node.file}:{row.node.line}')}" if row.node and row.node.file else ""
            note = f" ({code_span(row.note)})" if row.note else ""
            if row.kind not in KINDS:
                text = f"**{code_span(row.name)}**" if row.kind == "heading" else code_span(row.name)
                lines += [f"- {text}{note}"] * bool(row.name)
                continue
            state = " *not seen to run*" if self.did_run(row) is False else ""
            turn = "↳ " if rails and row.is_head else ""
            lines.append(f"{' ' * len(rails)}- {turn}{code_span(row.name)}{note}{place}{state}")
        return "".join(f"{printable(line)}\n" for line in lines)


def kind_of(node: Node) -> str:
    return "generated" if node.kind == "function" and node.generated else node.kind
