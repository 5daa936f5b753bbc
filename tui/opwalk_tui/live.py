"""Running code from the app, and opening and saving recordings."""

import asyncio
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from opwalk.api import profiling, running
from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.comparison import Trial
from opwalk.base.errors import InputError, OpwalkError
from opwalk.base.recording import PROGRAM_SUFFIXES, CompileError, Recording, Request
from opwalk.base.text import decode
from opwalk_tui.jobs import Job, failure_text
from opwalk_tui.outlines import profile
from opwalk_tui.outlines.described import Asked, CallOutline
from opwalk_tui.outlines.failure import FailureOutline
from opwalk_tui.outlines.handles import HandlesOutline
from opwalk_tui.outlines.model import Outline
from opwalk_tui.outlines.run import RunOutline
from opwalk_tui.outlines.trial import TrialOutline
from opwalk_tui.screens.explorer import Explorer
from opwalk_tui.screens.forms import RunForm, SaveForm
from opwalk_tui.shell import Shell

_MOST_OUTPUT = 8000
_MOST_COMPILER_LINES = 8


class Live:
    def __init__(self, app: Shell, explorer: Explorer) -> None:
        self._app, self._explorer = app, explorer
        self._request = running.example_request(app.launch.workspace)._replace(python=app.launch.python)

    def ask_what_to_run(self) -> None:
        """It offers the call on view, or else the last thing that was run."""
        outline, offered = self._explorer.outline, self._request
        shown = outline if isinstance(outline, CallOutline) else None
        if shown and running.is_call(self._app.launch.workspace, shown.text):
            offered = offered._replace(code=shown.text)

        def chosen(request: Request | None) -> None:
            if request:
                self._request = request
                self.run(request)

        async def find_interpreter(job: Job) -> None:
            if index := await self._app.wait_for_index():
                form.offer_interpreter(await asyncio.to_thread(running.interpreter, index))

        self._app.push_screen(form := RunForm(offered), chosen)
        if not offered.python:
            self._app.jobs.start("interpreter", "", find_interpreter)

    def run(self, request: Request, index: Index | None = None) -> None:
        """The recording is joined to `index`, or else to the app's own."""

        async def work(job: Job) -> None:
            joined = index or await self._app.wait_for_index()
            if joined is None:
                return
            try:
                ran, output = await asyncio.to_thread(self._record, request, joined, job)
            except OpwalkError as error:
                self._explorer.present(FailureOutline(joined, request.code, failure_text(error)))
                return
            # A cancelled run still shows what it had recorded.
            await self._show(ran, output, joined)

        path = Path(os.path.expanduser(request.code.strip()))
        if os.path.isfile(path) and path.suffix not in PROGRAM_SUFFIXES:
            self.load(path)
        else:
            self._app.jobs.start("run", "Running", work)

    def _record(self, request: Request, index: Index, job: Job) -> tuple[Recording | Trial, str]:
        """What ran, and the end of what the program printed. `request.code` may name a file."""
        path = Path(os.path.expanduser(request.code.strip()))
        if os.path.isfile(path):
            request = request._replace(code="", file=path)
        elif path.suffix in (".json", ".gz", *PROGRAM_SUFFIXES) and not set(" (=") & set(str(path)):
            raise InputError(f"{path}: no such file")
        if request.is_snippet:
            request, job.label = Request(file=path, handles=True), f"Compiling {path.name}"
        else:
            request = request._replace(python=request.python or running.interpreter(index))

        def progress(message: str) -> None:
            job.label = f"Running: {message}"

        workspace, cancelled = self._app.launch.workspace, job.cancelled.is_set
        with tempfile.TemporaryFile(buffering=0) as output:
            record = partial(
                running.record, workspace=workspace, progress=progress, cancelled=cancelled, output=output
            )
            try:
                is_call = running.is_call(workspace, request.code)
                ran = self._try_call(request, index, record) if is_call else record(request)
            except CompileError as error:
                raise InputError("\n".join([str(error), *error.printed[:_MOST_COMPILER_LINES]])) from None
            output.seek(max(output.seek(0, os.SEEK_END) - _MOST_OUTPUT, 0))
            return ran, decode(output.read(_MOST_OUTPUT))

    def _try_call(self, request: Request, index: Index, record: Callable[[Request], Recording]) -> Trial:
        """On the device, and under the assumptions, of the call on view."""
        outline, device = self._explorer.outline, self._explorer.settings.device
        asked = outline.asked if isinstance(outline, CallOutline) else Asked(request.code)
        return running.try_call(index, request, record, device=device, assume=asked.assume, under=asked.under)

    def load(self, path: Path) -> None:
        """A recording, or a profiler's trace."""

        async def work(job: Job) -> None:
            read = await asyncio.to_thread(profiling.load_file, path, job.progress("Reading"))
            if isinstance(read, Recording):
                await self._show(read, "")
            else:
                await self._show_profile(profile.Asked(read))

        self._app.jobs.start("run", f"Opening {path.name}", work)

    def show_profile(self, asked: profile.Asked) -> None:
        self._app.jobs.start("run", "Finding the kernels' source", lambda job: self._show_profile(asked))

    async def _show_profile(self, asked: profile.Asked) -> None:
        if index := await self._app.wait_for_index():
            settings = self._explorer.settings
            self._explorer.present(
                await self._app.jobs.ask(lambda: profile.ProfileOutline(index, asked, settings))
            )

    async def _show(self, ran: Recording | Trial, output: str, joined: Index | None = None) -> None:
        app, explorer = self._app, self._explorer
        recording = ran.recording if isinstance(ran, Trial) else ran
        if index := joined or await app.wait_for_index():
            outline: Outline
            if recording.handles:
                outline = await app.jobs.ask(lambda: HandlesOutline(index, recording, output))
            else:
                outline = await app.jobs.ask(lambda: _run_outline(index, ran, output, explorer.settings))
                explorer.observed[index] = outline.seen
            explorer.present(outline)
            if recording.message and recording.handles:
                app.jobs.report(InputError(recording.message))

    def ask_where_to_save(self) -> None:
        outline = self._explorer.outline
        recording = outline.recording if outline else None
        if recording is None:
            self._app.say("No recording is on view; r makes one.")
            return

        def chosen(name: str | None) -> None:
            async def work(job: Job) -> None:
                path = Path(os.path.expanduser(name or ""))
                if os.path.lexists(path):
                    raise InputError(f"{path} exists; choose another name")
                await asyncio.to_thread(running.save_recording, recording, path)
                self._app.say(f"Saved {path}")

            if name:
                self._app.jobs.start("save", "Saving", work)

        self._app.push_screen(SaveForm(), chosen)


def _run_outline(index: Index, ran: Recording | Trial, output: str, settings: Settings) -> RunOutline:
    if isinstance(ran, Trial):
        return TrialOutline(index, ran, output, settings)
    return RunOutline(index, ran, output, settings)
