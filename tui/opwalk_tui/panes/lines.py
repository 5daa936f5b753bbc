"""A scrolling list with a cursor that draws only what is on view. Every pane is one."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import ClassVar

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from opwalk.view.terminal import printable
from opwalk_tui.look import Canvas, paint

_MARGIN = 2
_NARROWEST = 8
_BEFORE_LAYOUT = 1000


class Lines(ScrollView, can_focus=True):
    ALLOW_MAXIMIZE = True
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup,ctrl+b", "page(-1)"),
        Binding("pagedown,ctrl+f", "page(1)"),
        Binding("ctrl+u", "page(-0.5)"),
        Binding("ctrl+d", "page(0.5)"),
        Binding("home,g", "jump(0)"),
        Binding("end,G", "jump(-1)"),
        Binding("enter", "choose"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.cursor = 0
        self.gutter_width = 0
        # The text of each line, for wrapping; "" for one that takes a single row whatever its length.
        self.lines: tuple[str, ...] = ()
        self._starts = [0]
        self._thumb = range(0)
        self._canvas = Canvas(0, Style(), dark=True)
        # The width that `_starts` holds for. A pane may be drawn before it hears of a resize.
        self._wrap_width = _BEFORE_LAYOUT

    def line_text(self, index: int) -> Text:
        raise NotImplementedError

    def line_gutter(self, index: int, is_first_row: bool) -> Text:
        return Text(" " * self.gutter_width)

    def line_role(self, index: int) -> str:
        return "cursor" if index == self.cursor and self.has_focus else ""

    def line_at(self, y: int) -> tuple[int, int]:
        """The line that is drawn on a row of the pane, and which of its rows that is."""
        row = y + self.scroll_offset.y
        index = bisect_right(self._starts, row) - 1
        return index, row - self._starts[index]

    def row_starts(self, width: int) -> list[int]:
        """The first row of each line, and the end."""
        return _row_starts(self.lines, width)

    def row_text(self, index: int, part: int) -> Text:
        """One of a line's rows."""
        text = self.line_text(index)
        indent, cuts = wrap_points(self.lines[index], self._wrap_width)
        if cuts:
            text = text[slice(*list(pairwise((0, *cuts, len(text))))[part])]
        return Text(" " * (indent if part else 0)).append_text(text)

    def cursor_moved(self) -> None: ...

    async def action_choose(self) -> None: ...

    @property
    def _text_width(self) -> int:
        return max(self.size.width - 1 - self.gutter_width, _NARROWEST)

    def set_titles(self, title: str, subtitle: str = "") -> None:
        self.border_title, self.border_subtitle = Content(printable(title)), Content(printable(subtitle))

    def set_lines(self, lines: tuple[str, ...], cursor: int = 0) -> None:
        self.lines, self.cursor = lines, max(min(cursor, len(lines) - 1), 0)
        self._wrap_width = self._text_width if self.size.width else _BEFORE_LAYOUT
        self._starts = self.row_starts(self._wrap_width)
        self.virtual_size = Size(0, self._starts[-1])
        self.refresh()

    def first_row(self, index: int) -> int:
        return self._starts[max(min(index, len(self.lines)), 0)]

    def scroll_to_row(self, row: int) -> None:
        self.scroll_to(y=row, animate=False, force=True, immediate=True)

    def move_to(self, index: int) -> None:
        if self.lines:
            self._place_cursor(max(min(index, len(self.lines) - 1), 0))
            self.keep_cursor_on_view()

    def _place_cursor(self, index: int) -> None:
        for line in (self.cursor, index):
            self.refresh_lines(self.first_row(line), self.first_row(line + 1) - self.first_row(line))
        self.cursor = index
        self.cursor_moved()

    def keep_cursor_on_view(self) -> None:
        height = self.size.height
        margin = min(_MARGIN, height // 4)
        top = max(self.scroll_offset.y, self.first_row(self.cursor + 1) + margin - height)
        self.scroll_to_row(min(top, self.first_row(self.cursor) - margin) if height else 0)

    def action_move(self, lines: int) -> None:
        self.move_to(self.cursor + lines)

    def action_page(self, pages: float) -> None:
        self.action_move(int(pages * max(self.size.height - 1, 2)))

    def action_jump(self, index: int) -> None:
        self.move_to(index % max(len(self.lines), 1))

    def on_resize(self) -> None:
        self.set_lines(self.lines, self.cursor)
        self.keep_cursor_on_view()

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if self._is_on_thumb_column(event):
            return
        if offset is not None and (index := self.line_at(offset.y)[0]) < len(self.lines):
            await self.clicked(index)

    async def clicked(self, index: int) -> None:
        """One click moves the cursor, and another chooses."""
        if index == self.cursor:
            await self.action_choose()
        else:
            self._place_cursor(index)

    def _is_on_thumb_column(self, event: events.MouseEvent) -> bool:
        offset = event.get_content_offset(self)
        return offset is not None and offset.x == self.size.width - 1 and self.max_scroll_y > 0

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._is_on_thumb_column(event):
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is self:
            share = event.get_content_offset_capture(self).y / max(self.size.height - 1, 1)
            self.scroll_to_row(round(share * self.max_scroll_y))

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def render_lines(self, crop: Region) -> list[Strip]:
        # Looking these up costs more than drawing a line, so it is done once for all of them.
        (width, height), rows = self.size, self.virtual_size.height
        self._canvas = Canvas(width - 1, self.rich_style, self.app.current_theme.dark)
        # Textual's scrollbars took a quarter of each redraw, so the last column holds a plain one.
        length = max(height * height // rows, 1) if rows > height else 0
        top = round((height - length) * self.scroll_y / max(rows - height, 1))
        self._thumb = range(top, top + length)
        return super().render_lines(crop)

    @property
    def drawn_width(self) -> int:
        """The room for text in the lines being drawn."""
        return max(self._canvas.width - self.gutter_width, _NARROWEST)

    def render_line(self, y: int) -> Strip:
        index, part = self.line_at(y)
        if index >= len(self.lines):
            return paint(self._canvas, "", (), "", y in self._thumb)
        row = self.line_gutter(index, part == 0).append_text(self.row_text(index, part))
        return paint(self._canvas, row.plain, tuple(row.spans), self.line_role(index), y in self._thumb)


@lru_cache(maxsize=32)
def _row_starts(lines: tuple[str, ...], width: int) -> list[int]:
    return [
        0,
        *accumulate(1 if len(line) * 2 <= width else 1 + len(wrap_points(line, width)[1]) for line in lines),
    ]


def wrap_points(line: str, width: int) -> tuple[int, list[int]]:
    """Where a line wraps, at a space or sign if there is one, and how far the rest is indented."""
    if not line.isascii() and cell_len(line) > len(line):
        width //= 2
    if len(line) <= width:
        return 0, []
    indent = min(len(line) - len(line.lstrip()) + 2, width // 3)
    cuts, start, room = [], 0, width
    line = line.replace("()", "__")
    while len(line) - start > room:
        breaks = (line.rfind(sign, start + room // 4, start + room) + 1 for sign in " (,:")
        start = next(filter(None, breaks), start + room)
        cuts.append(start)
        room = width - indent
    return indent, cuts
