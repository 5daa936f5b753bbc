"""Running code from the app, and opening and saving recordings."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from opwalk.api.index import Index
from opwalk.base.errors import InputError
from opwalk.features.live.recording import Recording, load, save
from opwalk.features.live.session import Request
from opwalk_tui import running
from opwalk_tui.jobs import Job
from opwalk_tui.outlines.run import RunOutline
from opwalk_tui.screens.forms import RunForm, SaveForm, example_request

if TYPE_CHECKING:
    from opwalk_tui.app import OpwalkApp


class Live:
    def __init__(self, app: "OpwalkApp") -> None:
        self._app = app
        self._request = example_request(app.launch.workspace.sources[0].layout.package, app.launch.python)

    def ask_what_to_run(self) -> None:
        def chosen(request: Request | None) -> None:
            if request:
                self._request = request
                self.run(request)

        self._app.push_screen(RunForm(self._request), chosen)

    def run(self, request: Request, index: Index | None = None) -> None:
        """The recording is joined to `index`, or else to the app's own."""

        async def work(job: Job) -> None:
            # A cancelled run still shows what it had recorded.
            await self._show(*await asyncio.to_thread(running.record, request, job), index)

        self._app.jobs.start("run", "Running", work)

    def load(self, path: Path) -> None:
        async def work(job: Job) -> None:
            await self._show(await asyncio.to_thread(load, path), "")

        self._app.jobs.start("run", f"Opening {path.name}", work)

    async def _show(self, recording: Recording, output: str, joined: Index | None = None) -> None:
        app, explorer = self._app, self._app.explorer
        if index := joined or await app.wait_for_index():
            outline = await app.jobs.ask(
                lambda: running.outline_of(index, recording, output, explorer.settings)
            )
            if isinstance(outline, RunOutline):
                explorer.observed[index] = outline.seen
            explorer.present(outline)
            if recording.message:
                app.jobs.report(InputError(recording.message))

    def ask_where_to_save(self) -> None:
        outline = self._app.explorer.outline
        recording = outline.recording if outline else None
        if recording is None:
            self._app.say("No recording is on view; r makes one.")
            return

        def chosen(name: str | None) -> None:
            async def work(job: Job) -> None:
                path = Path(os.path.expanduser(name or ""))
                if os.path.lexists(path):
                    raise InputError(f"{path} exists; choose another name")
                await asyncio.to_thread(save, recording, path)
                self._app.say(f"Saved {path}")

            if name:
                self._app.jobs.start("save", "Saving", work)

        self._app.push_screen(SaveForm(), chosen)
