"""The application: opens the index, and moves between screens."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.errors import OpwalkError
from opwalk_tui.commands import Commands
from opwalk_tui.document import lexer
from opwalk_tui.history import History
from opwalk_tui.jobs import Job, Jobs, failure_text
from opwalk_tui.look import DARK, LIGHT
from opwalk_tui.outlines.described import Asked, answer
from opwalk_tui.screens.explorer import Explorer
from opwalk_tui.screens.help import HelpScreen
from opwalk_tui.screens.search import SearchScreen
from opwalk_tui.shell import Launch, Shell

if TYPE_CHECKING:
    from opwalk.base.recording import Request
    from opwalk_tui.live import Live


class OpwalkApp(Shell):
    TITLE = "opwalk"
    CSS_PATH = "app.tcss"
    COMMANDS = {Commands}  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("ctrl+r", "reindex"),
        Binding("f1", "help"),
    ]

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.explorer = Explorer(Settings(launch.device))
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        chosen = os.environ.get("TEXTUAL_THEME", "")
        self.theme = chosen if chosen in self.available_themes else DARK.name

    async def on_mount(self) -> None:
        self.jobs = Jobs(self, self.catch_up)
        with self.batch_update():
            await self.push_screen(self.explorer)
            await self.search(self.launch.name or "")
        self.action_reindex()
        if self.launch.recording:
            self.live.load(self.launch.recording)
        if self.launch.profile:
            self.live.show_profile(self.launch.profile)

    def on_unmount(self) -> None:
        self.jobs.close()

    @cached_property
    def live(self) -> "Live":
        # Loaded on first use, to keep the first screen quick.
        from opwalk_tui.live import Live

        return Live(self, self.explorer)

    def run_code(self, request: "Request", index: Index) -> None:
        self.live.run(request, index)

    def action_run_code(self) -> None:
        self.live.ask_what_to_run()

    def action_save_recording(self) -> None:
        self.live.ask_where_to_save()

    async def search(self, text: str = "") -> None:
        if not isinstance(self.screen, SearchScreen):
            await self.push_screen(SearchScreen(self.explorer, text))

    async def _open_index(self, job: Job) -> None:
        previous = self.index
        self._update_search()
        try:
            index = await self.jobs.ask(lambda: self.launch.workspace.snapshot(job.progress("Indexing")))
        except Exception as error:
            if previous:
                raise
            self.index_state = f"{failure_text(error)}\nctrl+r tries again, and ctrl+q quits."
            self._update_search()
            return
        self.index = index
        self._update_search()
        if previous:
            await self._reopen_view(previous, index)
        else:
            await self._open_first_view(index)
        self.jobs.start("prepare", "", lambda job: self.jobs.ask(lambda: self._prepare(index)))

    def _update_search(self) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, SearchScreen) and screen.is_mounted:
                screen.update()

    def _prepare(self, index: Index) -> None:
        """Does now what would otherwise hold up the first keys."""
        self.devices = index.devices()
        index.search("a", limit=1)
        for language in ("cpp", "yaml", "python"):
            lexer(language)

    async def _open_first_view(self, index: Index) -> None:
        name, settings = self.launch.name, self.explorer.settings
        if not name:
            return
        try:
            self.explorer.present(await self.jobs.ask(lambda: answer(index, Asked(name), settings)))
        except OpwalkError:
            # For a name, the search screen lists what it could mean.
            if index.is_described(name):
                raise

    async def _reopen_view(self, previous: Index, index: Index) -> None:
        """Older views cite lines that may have moved, so the history starts again."""
        outline, self.explorer.history = self.explorer.outline, History()
        try:
            if outline:
                target = index if outline.index is previous else outline.index
                renewed = await self.jobs.ask(lambda: outline.remade(target, self.explorer.settings))
                self.explorer.present(renewed, replace=True)
                self.say("The index is up to date.")
        finally:
            if not self.explorer.outline:
                await self.search()

    async def action_interrupt(self) -> None:
        if not self.jobs.cancel():
            await self.action_quit()

    def action_help(self) -> None:
        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen())

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
