"""What every screen can count on the application for."""

import asyncio
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textual.app import App

from opwalk.api.index import Index
from opwalk.api.workspace import Workspace
from opwalk.view.labels import trees_label
from opwalk.view.terminal import printable
from opwalk_tui.jobs import Job, Jobs

if TYPE_CHECKING:
    from opwalk.base.recording import Request
    from opwalk_tui.outlines.profile import Asked

_INDEXING = "Opening the index. The first time, a large tree takes up to a minute."


class Launch(NamedTuple):
    """What the command line asked for."""

    workspace: Workspace
    name: str | None = None
    device: str | None = None
    recording: Path | None = None
    python: str | None = None
    profile: "Asked | None" = None


class Shell(App[None]):
    jobs: Jobs

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self.launch = launch
        self.trees_label = trees_label(launch.workspace.trees)
        self.index: Index | None = None
        # Why there is no index, while there is none.
        self.index_state = _INDEXING
        self.devices: list[str] = []
        self._indexed = asyncio.Event()
        self._outdated: Index | None = None

    def say(self, message: str) -> None:
        self.notify(printable(message), timeout=3, markup=False)

    async def wait_for_index(self) -> Index | None:
        await self._indexed.wait()
        return self.index

    def catch_up(self) -> None:
        """For a file that has changed. Once for each index, since a refresh may fail."""
        if self._indexed.is_set() and self._outdated is not self.index:
            self._outdated = self.index
            self.action_reindex()

    def action_reindex(self) -> None:
        self.index_state = _INDEXING
        self._indexed = self.jobs.start("index", "Opening the index", self._open_index)

    @abstractmethod
    async def _open_index(self, job: Job) -> None: ...

    @abstractmethod
    async def search(self, text: str = "") -> None: ...

    @abstractmethod
    def run_code(self, request: "Request", index: Index) -> None: ...
