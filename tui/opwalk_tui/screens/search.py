"""The opening screen, and what `/` brings back: starting points, then matches as one types."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Input, Static

from opwalk.base.text import shorten_middle
from opwalk_tui.choices import Choice, matches, own_matches, starting_points, tour
from opwalk_tui.jobs import Job
from opwalk_tui.look import KINDS, badge, spread, styled
from opwalk_tui.panes.keys import Hint, KeyBar
from opwalk_tui.panes.lines import Lines
from opwalk_tui.panes.status import StatusBar
from opwalk_tui.screens.explorer import Explorer
from opwalk_tui.shell import Shell

_WIDEST_NAME_COLUMN = 40
_HINTS = (
    Hint("↑↓", "choose", "screen.move(1)"),
    Hint("enter", "open", "screen.choose"),
    Hint("esc", "back", "screen.leave"),
    Hint("?", "help", "app.help"),
    Hint("ctrl+q", "quit", "app.quit"),
)


class ChoiceList(Lines, can_focus=False):
    class Chosen(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.choices: list[Choice] = []
        self._typed = ""
        self._column = 0
        self.gutter_width = 1

    def show(self, choices: list[Choice], typed: str = "") -> None:
        self.choices, self._typed = choices, typed.strip()
        self._column = min(max((len(c.name) for c in choices if c.hint), default=0), _WIDEST_NAME_COLUMN)
        first = next(
            (at for at, choice in enumerate(choices) if choice.is_offered and not choice.is_aside), 0
        )
        self.set_lines(
            tuple("" if c.hint else self.line_text(at).plain for at, c in enumerate(choices)), first
        )
        self.scroll_to_row(0)

    def action_move(self, lines: int) -> None:
        """To the nearest choice, past any heading."""
        wanted = self.cursor + lines
        ahead = [
            at
            for at, choice in enumerate(self.choices)
            if choice.is_offered and (at - self.cursor) * lines > 0
        ]
        self.move_to(min(ahead, key=lambda at: abs(at - wanted), default=self.cursor))

    async def clicked(self, index: int) -> None:
        if self.choices[index].is_offered:
            self.move_to(index)
            self.post_message(self.Chosen())

    def line_gutter(self, index: int, is_first_row: bool) -> Text:
        return styled(("▌" if self.line_role(index) else " ", "accent"))

    def line_role(self, index: int) -> str:
        return "cursor" if index == self.cursor and self.choices[index].is_offered else ""

    def line_text(self, index: int) -> Text:
        choice = self.choices[index]
        if not choice.is_offered:
            return styled((choice.name, choice.kind))
        role = choice.kind if choice.kind in KINDS else "accent"
        fitted = shorten_middle(choice.name, self.drawn_width * 3 // 4) if choice.hint else choice.name
        name = styled((fitted.ljust(self._column), choice.kind if choice.kind in KINDS else ""))
        if self._typed:
            name.highlight_words([self._typed], "match", case_sensitive=False)
        line = styled(badge(choice.kind, role), " ", name, "  ")
        if not choice.hint:
            return line
        room = self.drawn_width - line.cell_len
        is_long_path = len(choice.hint) > room > 1 and "/" in choice.hint
        line.append_text(styled((f"…{choice.hint[1 - room :]}" if is_long_path else choice.hint, "muted")))
        return spread(line, Text(), self.drawn_width)


class SearchBox(Input):
    """Keeps the whole of a pasted backtrace, of which one line fits in the box."""

    def __init__(self, text: str) -> None:
        super().__init__(styled(text).plain)
        self.cursor_blink = False
        self._pasted = ("", "")

    @property
    def text(self) -> str:
        shown, whole = self._pasted
        return self.value.replace(shown, whole, 1) if shown else self.value

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        lines = event.text.strip().splitlines() or [""]
        shown = styled(lines[0], f" … ({len(lines)} lines)" * (len(lines) > 1)).plain
        self._pasted = shown, "\n".join(lines)
        self.replace(shown, *self.selection)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return (character != "?" or bool(self.value)) and super().check_consume_key(key, character)


class SearchScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down,ctrl+n,tab", "move(1)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
        Binding("enter", "choose", priority=True),
        Binding("escape", "leave"),
        Binding("question_mark", "app.help", priority=True),
    ]
    app: Shell

    def __init__(self, explorer: Explorer, text: str = "") -> None:
        super().__init__()
        self._explorer = explorer
        self.box, self.list, self._status = SearchBox(text), ChoiceList(), StatusBar()
        self._listed: str | None = None

    def compose(self) -> ComposeResult:
        yield self._status
        with Vertical(id="finder"):
            yield Static("What runs when I call…", id="question")
            yield self.box
            yield self.list
        yield KeyBar(_HINTS)

    def on_mount(self) -> None:
        self.box.focus()
        self.app.jobs.changed.subscribe(self, lambda _: self._show_status())
        self.update()

    def _show_status(self) -> None:
        self._status.show(self.app.trees_label, self.app.jobs.activity)

    def on_input_changed(self) -> None:
        self.update()

    def update(self) -> None:
        """Lists what the box asks for, or says why the index cannot."""
        self._show_status()
        if self.app.index is None:
            self.list.show([Choice(line, "muted") for line in self.app.index_state.split("\n")])
        else:
            self.box.placeholder = f"{self.app.index.guide.examples}, an error…"
            self.app.jobs.start("search", "", self._search)

    async def _search(self, job: Job) -> None:
        index, text, device = self.app.index, self.box.text.strip(), self.app.launch.device
        if index and text != self._listed:
            outline = self._explorer.outline
            own = own_matches(outline, text) if outline and text else ()
            found = await self.app.jobs.ask(
                lambda: [*own, *(matches(index, text) if text else starting_points(index, device))]
            )
            if text != self._listed:
                self._listed = text
                self.list.show(found, text)
                if not text:
                    # Apart, since it takes a while to load.
                    self.app.jobs.start("tour", "", self._add_tour)

    async def _add_tour(self, job: Job) -> None:
        index, listed = self.app.index, self.list.choices
        questions = await self.app.jobs.ask(lambda: list(tour(index))) if index else []
        if self.list.choices is listed:
            cursor = self.list.cursor
            self.list.show(listed + questions)
            self.list.move_to(cursor)

    def action_move(self, lines: int) -> None:
        async def move(job: Job) -> None:
            await self._search(job)
            self.list.action_move(lines)

        # Keys typed just before are still on their way to the box, so this goes in line behind them.
        self.box.call_later(self.app.jobs.run, "move", "", move)

    def on_choice_list_chosen(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        self.box.call_later(self.app.jobs.start, "choose", "", self._choose)

    async def _choose(self, job: Job) -> None:
        if not await self.app.wait_for_index():
            return
        await self._search(job)
        choice = self.list.choices[self.list.cursor]
        if choice.action:
            await self.run_action(choice.action)
        elif opener := choice.open:
            await self._explorer.open("Opening", lambda: opener(self._explorer.settings))

    def action_leave(self) -> None:
        if self.app.jobs.cancel():
            return
        if self._explorer.outline:
            self._explorer.come_forward()
        else:
            self.box.clear()
