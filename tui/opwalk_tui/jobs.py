"""Keeps slow work off the interface, says that it is going on, and turns its failures into messages."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from textual.app import App
from textual.signal import Signal

from opwalk.base.errors import ChangedError, InputError, OpwalkError
from opwalk.base.progress import Progress
from opwalk.view.terminal import printable

Answer = TypeVar("Answer")
# Keys typed ahead wait this long for a job, so that they act on its result.
_PATIENCE = 0.4
_PROGRESS_INTERVAL = 0.1
_MOST_SUGGESTIONS = 5
_BAR_CELLS = 12


class Job:
    """Its thread may set `label` and must watch `cancelled`."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.cancelled = threading.Event()

    def progress(self, work: str) -> Progress:
        """Shows each report in the label, and ends the work once it is cancelled."""

        def report(label: str, done: int, total: int) -> None:
            if self.cancelled.is_set():
                raise InputError(f"{work} was cancelled.")
            self.label = f"{label} {_bar(done, total)} {done:,}/{total:,}" if total else label

        return report


class Jobs:
    def __init__(self, app: App[None], on_changed_file: Callable[[], None]) -> None:
        self.activity = ""
        self.changed: Signal[None] = Signal(app, "activity")
        self._app = app
        self._on_changed_file = on_changed_file
        self._running: dict[str, Job] = {}
        # Outlines grow as they are asked, so one thread does it all, in order.
        self._thread = ThreadPoolExecutor(1, "opwalk-query")
        self._timer = app.set_interval(_PROGRESS_INTERVAL, self._announce, pause=True)

    async def ask(self, query: Callable[[], Answer]) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self._thread, query)

    def start(self, group: str, label: str, work: Callable[[Job], Awaitable[None]]) -> asyncio.Event:
        """Replaces the group's running job, and returns an event for its end. No label: not announced."""
        job, ended = Job(label), asyncio.Event()

        async def guarded() -> None:
            try:
                await work(job)
            except Exception as error:
                self.report(error)
            finally:
                ended.set()
                if self._running.get(group) is job:
                    del self._running[group]
                if self.activity:
                    self._announce()

        if group in self._running:
            self._running[group].cancelled.set()
        self._running[group] = job
        if label:
            self._timer.reset()
        self._app.run_worker(guarded, group=group, exclusive=True)  # type: ignore[arg-type]
        return ended

    async def run(self, group: str, label: str, work: Callable[[Job], Awaitable[None]]) -> None:
        """As `start`, but waits a moment for the job to end."""
        waiting = asyncio.ensure_future(self.start(group, label, work).wait())
        await asyncio.wait([waiting], timeout=_PATIENCE)
        waiting.cancel()

    def cancel(self) -> bool:
        """False if nothing was going on."""
        announced = [job for job in self._running.values() if job.label and not job.cancelled.is_set()]
        for job in announced:
            job.cancelled.set()
        self._announce()
        return bool(announced)

    def close(self) -> None:
        for job in self._running.values():
            job.cancelled.set()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def report(self, error: Exception) -> None:
        self._app.notify(failure_text(error), severity="error", timeout=10, markup=False)
        if isinstance(error, ChangedError):
            self._on_changed_file()

    def _announce(self) -> None:
        labels = (job.label for job in self._running.values() if not job.cancelled.is_set())
        activity = next(filter(None, labels), "")
        if not activity:
            self._timer.pause()
        if activity != self.activity:
            self.activity = activity
            self.changed.publish(None)


def _bar(done: int, total: int) -> str:
    return ("━" * (_BAR_CELLS * done // total)).ljust(_BAR_CELLS, "┄")


def failure_text(error: Exception) -> str:
    message = str(error) if isinstance(error, OpwalkError) else f"unexpected {type(error).__name__}: {error}"
    suggestions = error.details[:_MOST_SUGGESTIONS] if isinstance(error, OpwalkError) else ()
    return "\n".join(map(printable, [*message.split("\n"), *suggestions]))
