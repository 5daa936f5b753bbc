"""The source of the row under the cursor, with the call to the next hop marked."""

import re

from rich.text import Text
from textual.geometry import Size
from textual.message import Message

from opwalk.base.passage import Outcome, Verdict
from opwalk_tui.look import styled
from opwalk_tui.outlines.model import Excerpt
from opwalk_tui.panes.lines import Lines

_CONTEXT = 2


class SourcePane(Lines):
    class Followed(Message):
        """The reader chose a line that calls the nodes with these ids."""

        def __init__(self, callees: list[str]) -> None:
            super().__init__()
            self.callees = callees

    def __init__(self) -> None:
        super().__init__()
        self.excerpt: Excerpt | None = None
        self._verdicts: dict[int, Text] = {}

    def show(self, excerpt: Excerpt | None) -> None:
        self.excerpt = excerpt
        if excerpt is None:
            self.set_titles("no source")
            self.set_lines(())
            return
        self.gutter_width = len(str(len(excerpt.document.lines))) + 3
        lines = list(excerpt.document.lines)
        self._verdicts = {}
        for verdict in excerpt.passage.verdicts:
            said = styled("  ", (f"◂ {_verdict_text(verdict)}", "verdict"))
            if verdict.line <= len(lines):
                self._verdicts.setdefault(verdict.line, Text()).append_text(said)
                lines[verdict.line - 1] += said.plain
        self.set_lines(tuple(lines), (excerpt.mark or excerpt.first) - 1)
        self._frame()

    def on_resize(self) -> None:
        self.call_next(self._frame)

    def _frame(self) -> None:
        """From the top of the definition if the cursor is then on view, and otherwise around the cursor."""
        if self.excerpt is None:
            return
        height = self.size.height
        top = self.first_row(self.excerpt.first - 1) - (_CONTEXT if height > 20 else 0)
        if not top <= self.first_row(self.cursor) <= self.first_row(self.cursor + 1) < top + height - 1:
            # No further than it takes to show the definition's end.
            end = self.first_row(self.excerpt.last) + 2 * _CONTEXT - height
            top = max(
                min(self.first_row(self.cursor) - height // 2, end), self.first_row(self.cursor + 1) - height
            )
        # A definition at the end of its file can still be at the top.
        self.virtual_size = Size(0, max(self.first_row(len(self.lines)), top + height))
        self.scroll_to_row(top)
        self.cursor_moved()

    @property
    def place(self) -> str:
        return f"{self.excerpt.document.name}:{self.cursor + 1}" if self.excerpt else ""

    def cursor_moved(self) -> None:
        if place := self.place:
            # The pinned line gives way to the cursor.
            self.refresh_line(self.scroll_offset.y)
            room = max(self.size.width - 6, 8)
            is_skipped = self.excerpt and self.cursor + 1 in self.excerpt.passage.skipped
            hint = "W says why this call is skipped" if is_skipped else "enter follows the call"
            hint *= bool(self.has_focus and self.callee)
            self.set_titles(place if len(place) <= room else f"…{place[1 - room :]}", hint)

    def on_focus(self) -> None:
        self.call_next(self.cursor_moved)

    def on_blur(self) -> None:
        self.call_next(self.cursor_moved)

    def _callees(self, index: int) -> list[str]:
        return (self.excerpt.calls or {}).get(index + 1, []) if self.excerpt else []

    @property
    def callee(self) -> str | None:
        """The id of the outermost call on the cursor's line."""
        return next(reversed(self._callees(self.cursor)), None)

    async def action_choose(self) -> None:
        if callees := self._callees(self.cursor):
            self.post_message(self.Followed(callees))

    def line_at(self, y: int) -> tuple[int, int]:
        """The definition's first line stays at the top while its body is on view."""
        index, part = super().line_at(y)
        if y == 0 and self.excerpt and self._is_pinned() and index != self.cursor:
            return self.excerpt.first - 1, 0
        return index, part

    def _is_pinned(self) -> bool:
        top, excerpt = super().line_at(0)[0], self.excerpt
        return bool(excerpt and excerpt.is_definition and excerpt.first <= top < excerpt.last)

    def line_role(self, index: int) -> str:
        assert self.excerpt
        is_pinned = index + 1 == self.excerpt.first and self._is_pinned()
        is_marked = index + 1 == self.excerpt.mark
        return super().line_role(index) or ("marked" if is_marked else "resting" if is_pinned else "")

    def line_gutter(self, index: int, is_first_row: bool) -> Text:
        assert self.excerpt
        if not is_first_row:
            return super().line_gutter(index, is_first_row)
        number = f"{index + 1:>{self.gutter_width - 3}} "
        if index + 1 == self.excerpt.mark:
            return styled((f"{number}▶ ", "heading"))
        is_inside = self.excerpt.first <= index + 1 <= self.excerpt.last
        is_inside &= index + 1 not in self.excerpt.passage.skipped
        sign = "· " if self._callees(index) else "  "
        return styled((number, "muted" if is_inside else "faint"), (sign, "muted"))

    def line_text(self, index: int) -> Text:
        assert self.excerpt
        excerpt = self.excerpt
        is_outside = not excerpt.first <= index + 1 <= excerpt.last and not self.has_focus
        if is_outside or index + 1 in excerpt.passage.skipped:
            return styled((self.lines[index], "faint"))
        text = excerpt.document.line(index + 1)
        if index + 1 == excerpt.mark and excerpt.word:
            text.highlight_regex(rf"(?<!\w){re.escape(excerpt.word)}(?!\w)", "callee")
        return text.append_text(self._verdicts.get(index + 1, Text()))


def _verdict_text(verdict: Verdict) -> str:
    values = ", ".join(verdict.values)
    if verdict.outcome == Outcome.CASE:
        return values
    if verdict.outcome == Outcome.OPEN:
        return f"depends on {values}" if values else "unknown"
    return f"{verdict.outcome}: {values}" if values else verdict.outcome
