"""The chain: one route reads straight down, and branches step to the right."""

import textwrap
from collections.abc import Awaitable, Callable
from itertools import accumulate, pairwise
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from opwalk.base.text import shorten_middle
from opwalk_tui.look import KINDS, badge, spread, styled
from opwalk_tui.outlines.model import Outline, Row
from opwalk_tui.panes.lines import Lines

_WIDE_ENOUGH_FOR_FILES = 56
_DEEPEST_RAILS = 16
_MOST_NOTE_ROWS = 4
_SHORTEST_NAME = 12
_RAILS_BELOW = str.maketrans("├╰─", "│  ")
_SIGNS = {None: ("  ", ""), True: ("● ", "ran"), False: ("○ ", "faint")}


class TreePane(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l", "unfold"),
        Binding("left,h", "fold"),
        Binding("space", "choose"),
    ]

    class Moved(Message):
        """The cursor is on another row, or its row has changed."""

    def __init__(self, follow: Callable[[Row], Awaitable[None]]) -> None:
        """`follow` opens a row's route, which takes a query."""
        super().__init__()
        self.outline: Outline | None = None
        self.rows: list[Row] = []
        self._rails: list[str] = []
        # For each row, the lines of a note that does not fit beside its name.
        self._notes_below: list[list[str]] = []
        self._follow = follow
        self._has_run = False
        self.gutter_width = 1

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, outline: Outline, row: Row | None = None) -> None:
        """Lays the outline out again, with the cursor on `row` or else where it was."""
        if outline is not self.outline:
            self.scroll_to_row(0)
        self.outline = outline
        row = row or outline.cursor or outline.roots[0]
        row.reveal()
        visible = list(outline.visible())
        self._rails, self.rows = [_shortened(rails) for rails, _ in visible], [shown for _, shown in visible]
        self.set_titles(outline.title, outline.legend)
        self._has_run = any(outline.did_run(shown) is not None for shown in self.rows)
        # Sentences wrap; a chain keeps one line for each hop.
        is_prose = outline.layout not in ("chain", "profile")
        wraps = [shown.parent is None and (is_prose or shown.kind not in KINDS) for shown in self.rows]
        self.set_lines(tuple(self._label(at).plain if wrap else "" for at, wrap in enumerate(wraps)))
        self.move_to(self.rows.index(row))

    def row_starts(self, width: int) -> list[int]:
        self._notes_below = [self._wrapped_note(at, width) for at in range(len(self.lines))]
        heights = (end - start for start, end in pairwise(super().row_starts(width)))
        return [0, *accumulate(h + len(note) for h, note in zip(heights, self._notes_below, strict=True))]

    def _wrapped_note(self, index: int, width: int) -> list[str]:
        row, is_table = self.rows[index], self.outline and self.outline.layout == "profile"
        if is_table or self.lines[index] or row.kind not in KINDS or not _shows_note(row):
            return []
        label = self._label(index)
        if label.cell_len <= width:
            return []
        note, room = styled(row.note).plain, max(width - self._note_margin(index).cell_len, 12)
        room //= 1 if cell_len(note) == len(note) else 2
        return textwrap.wrap(note, room, max_lines=_MOST_NOTE_ROWS, placeholder=" …")

    def _note_margin(self, index: int) -> Text:
        indent = " " * (len(badge("function")[0]) + 2 * self._has_run)
        return styled(indent, (f"{self._rails[index].translate(_RAILS_BELOW)}┊  ", "faint"))

    def row_text(self, index: int, part: int) -> Text:
        if part and (note := self._notes_below[index]):
            return styled(
                self._note_margin(index), (note[part - 1], "text" if index == self.cursor else "muted")
            )
        return super().row_text(index, part)

    def action_move(self, lines: int) -> None:
        """Steps over a blank row."""
        at = self.cursor + lines
        is_blank = 0 <= at < len(self.rows) and not self.rows[at].name
        self.move_to(at + (1 if lines > 0 else -1) * is_blank)

    def cursor_moved(self) -> None:
        if self.outline:
            self.outline.cursor = self.row
            self.post_message(self.Moved())

    async def action_choose(self) -> None:
        if self.row and not await self._open(self.row):
            self._close(self.row)

    async def action_unfold(self) -> None:
        if self.row and not await self._open(self.row):
            self.action_move(1)

    def action_fold(self) -> None:
        if (row := self.row) and not self._close(row):
            above = row.parent if row.is_head else next(r for r in row.lineage() if r.is_head)
            self.move_to(self.rows.index(above or row))

    async def _open(self, row: Row) -> bool:
        if not row.is_followed and row.goes_on:
            await self._follow(row)
            return True
        if row.is_unfolded or not row.side_calls or not self.outline:
            return False
        row.is_unfolded = True
        self.show(self.outline)
        return True

    def _close(self, row: Row) -> bool:
        was_unfolded, row.is_unfolded = row.is_unfolded and row.side_calls > 0, False
        has_route = row.onward or row.side_calls < len(row.branches)
        if not self.outline:
            return False
        if row.is_head and row.is_followed and row is not self.outline.roots[0]:
            row.is_followed = bool(was_unfolded and has_route)
        elif not was_unfolded:
            return False
        self.show(self.outline)
        return True

    def line_role(self, index: int) -> str:
        return "" if index != self.cursor else "cursor" if self.has_focus else "resting"

    def line_gutter(self, index: int, is_first_row: bool) -> Text:
        return styled(("▌" if index == self.cursor else " ", "accent"))

    def line_text(self, index: int) -> Text:
        assert self.outline
        row = self.rows[index]
        if drawn := self.outline.drawn(row, self.drawn_width):
            return drawn
        text = self._label(index, with_note=not self._notes_below[index])
        if self.lines[index]:
            return text
        if (excess := text.cell_len - self.drawn_width) > 0:
            text = self._label(index, with_note=False, excess=excess)
        file = row.node.file.rpartition("/")[2] if row.node and row.node.file else ""
        fits = self.drawn_width >= max(_WIDE_ENOUGH_FOR_FILES, text.cell_len + len(file) + 2)
        return spread(
            text, styled((file * fits, "muted" if index == self.cursor else "faint")), self.drawn_width
        )

    def _label(self, index: int, *, with_note: bool = True, excess: int = 0) -> Text:
        """`excess` columns come out of the name's middle."""
        assert self.outline
        row, rails = self.rows[index], self._rails[index]
        if row.kind not in KINDS:
            return styled((row.name, row.kind), (f"  {row.note}" * bool(row.note), "muted"))
        ran = self.outline.did_run(row)
        role = "faint" if ran is False else "muted" if row.is_minor else row.kind
        quiet = "faint" if ran is False else "muted"
        name = shorten_middle(row.name, max(len(row.name) - excess, _SHORTEST_NAME))
        label = styled(
            ("◐ ", "ran") if ran and row.is_inferred else _SIGNS[ran] if self._has_run else "",
            badge(row.kind, role),
            (rails, "faint"),
            (f"{self._station(row)} ", "accent" if row.goes_on and ran is not False else quiet),
            (name, role),
        )
        if index == self.cursor:
            label.stylize("bold", len(label) - len(name))
        if row.is_open:
            label.append(" ?", "warning")
        if row.is_followed and row.side_calls:
            label.append(f" {'−' if row.is_unfolded else '+'}{row.side_calls}", quiet)
        if with_note and _shows_note(row):
            label.append_text(styled((f"  {row.note}", quiet)))
        return label

    def _station(self, row: Row) -> str:
        assert self.outline
        if row.repeats:
            return "↺"
        if row.goes_on and not row.is_followed:
            return "▸"
        return self.outline.arrow if row.onward else "▾" if row.side_calls < len(row.branches) else "•"


def _shortened(rails: str) -> str:
    return rails if len(rails) <= _DEEPEST_RAILS else f"…{rails[1 - _DEEPEST_RAILS :]}"


def _shows_note(row: Row) -> bool:
    """A condition is left out where the route has no other way to go."""
    has_rivals = row.parent and row.parent.side_calls < len(row.parent.branches)
    is_telling = row.is_explained or row.is_head or row.ran or has_rivals or (row.edge and row.edge.key)
    return bool(row.note and is_telling)
