"""`browse` starts the explorer and hands back a reader who presses keys and looks at the screen."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from textual.geometry import Region

from opwalk.api.workspace import Workspace, bundled_engine
from opwalk_tui.app import OpwalkApp
from opwalk_tui.shell import Launch


class Reader:
    def __init__(self, pilot):
        self.pilot, self.app, self.explorer = pilot, pilot.app, pilot.app.explorer

    async def settle(self):
        """Waits until no work is left, including any that finishing work starts."""
        async with asyncio.timeout(120):
            quiet_rounds = 0
            while quiet_rounds < 2:
                await asyncio.gather(*(work.wait() for work in self.app.workers), return_exceptions=True)
                await self.pilot.pause(0)
                quiet_rounds = 0 if self.app.workers else quiet_rounds + 1

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.02)
        await self.pilot.pause(0)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def fill(self, text):
        """Replaces the text of the box that has the focus."""
        self.app.focused.value = text
        await self.settle()

    async def walk_to(self, name):
        while self.explorer.chain.cursor < self.names.index(name):
            await self.pilot.press("down")
            await self.pilot.pause(0)
        await self.settle()
        assert self.current == name

    async def run(self, code):
        await self.press("r")
        await self.fill(str(code))
        await self.press("enter")

    def drawn(self, widget):
        lines = widget.render_lines(Region(0, 0, *widget.outer_size))
        return "\n".join(line.text for line in lines)

    def line_with(self, text):
        """The first line of the chain, as drawn, that holds `text`."""
        return next(line for line in self.drawn(self.explorer.chain).split("\n")[1:] if text in line)

    @property
    def names(self):
        return [row.name for row in self.explorer.chain.rows]

    @property
    def current(self):
        return self.explorer.chain.row.name

    @property
    def source(self):
        return self.drawn(self.explorer.source)

    @property
    def marked(self):
        """The source line that is drawn with the mark."""
        (line,) = (line for line in self.source.split("\n") if "▶" in line)
        return line.partition("▶")[2].strip(" │▐")

    @property
    def details(self):
        return "\n".join(self.explorer.remarks.lines)

    @property
    def messages(self):
        return "\n".join(note.message for note in self.app._notifications)


@pytest.fixture
def browse(monkeypatch):
    # Pilot otherwise sleeps after each key until the process looks idle; `settle` knows what to wait for.
    async def no_wait(*arguments, **options):
        await asyncio.sleep(0)

    monkeypatch.setattr("textual.app.wait_for_idle", no_wait)

    @asynccontextmanager
    async def start(name=None, *, src=None, size=(160, 48), settle=True, **options):
        app = OpwalkApp(Launch(Workspace.of(src or bundled_engine()), name, **options))
        async with app.run_test(size=size) as pilot:
            reader = Reader(pilot)
            if settle:
                await reader.settle()
            yield reader

    return start
