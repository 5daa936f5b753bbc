"""Snapshots for a program that runs for long: they are made in the background, and follow the trees."""

import gc
import pickle
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from subprocess import PIPE, Popen
from typing import NamedTuple

from opwalk.api.index import Index, StrPath, open_sources
from opwalk.api.workspace import Workspace, installed_source
from opwalk.base.errors import InputError, OpwalkError
from opwalk.base.findings import Report
from opwalk.base.guide import Guide

_CHECK = "import sys; sys.path.append(sys.argv[1]); import opwalk.api.serving as s; s.check_for_parent()"


class Activity(NamedTuple):
    label: str
    done: int
    total: int

    def __str__(self) -> str:
        return f"{self.label} {self.done:,}/{self.total:,}" if self.total else self.label


class Snapshots:
    """It finds the trees as the command line does, but tries the installed framework before the example."""

    def __init__(
        self, src: Sequence[StrPath] = (), *, installed: bool = False, python: str | None = None
    ) -> None:
        self.latest: Index | None = None
        self.activity: Activity | None = None  # while a refresh has work to do
        self._src, self._is_installed, self._python = src, installed, python
        self._workspace: Workspace | None = None
        self._thread = ThreadPoolExecutor(1, "opwalk-index")
        self._lock = threading.Lock()
        self._waiting: Future[Index] | None = None
        self._checking: Popen[bytes] | None = None
        self._is_closed = False

    def refresh(self) -> Future[Index]:
        """Of the files as they are now. Those who ask before a refresh has begun share it."""
        with self._lock:
            if self._waiting is None:
                self._waiting = self._thread.submit(self._refresh)
            return self._waiting

    def _refresh(self) -> Index:
        with self._lock:
            self._waiting = None
        try:
            # A configuration, or a checkout's version, may have changed since the last time.
            found = self.find()
            if self._workspace is None or list(found.sources) != list(self._workspace.sources):
                self._workspace = found
            previous, self.latest = self.latest, self._workspace.snapshot(self._progress)
            if self.latest is not previous:
                gc.collect()  # an older snapshot's caches refer to each other, and are large
        finally:
            self.activity = None
        return self.latest

    def find(self) -> Workspace:
        if self._is_installed:
            return Workspace.find([self._installed, *self._src])
        found = Workspace.find(self._src)
        if found.is_last_resort and self._installed_if_any:
            return Workspace.find([self._installed_if_any])
        return found

    def guide(self) -> Guide:
        """Without waiting for an index. If no trees can be found, the first question will say why."""
        try:
            return self.find().guide
        except OpwalkError:
            return Workspace.of().guide

    @cached_property
    def _installed(self) -> Path:
        return installed_source(self._python)

    @cached_property
    def _installed_if_any(self) -> Path | None:
        """An interpreter that was named must have it."""
        try:
            return self._installed
        except InputError:
            if self._python is None:
                return None
            raise

    def _progress(self, label: str, done: int, total: int) -> None:
        if self._is_closed:
            raise InputError("indexing was stopped")
        self.activity = Activity(label, done, total)

    def check(self, index: Index) -> Report:
        """In a process of its own, since here it would slow every answer and leave much memory in use."""
        with self._lock:
            if self._is_closed:
                raise InputError("checking was stopped")
            command = [sys.executable, "-P", "-c", _CHECK, str(Path(__file__).parents[2])]
            self._checking = process = Popen(command, stdin=PIPE, stdout=PIPE)
        written, _ = process.communicate(pickle.dumps(index._store.sources))
        if process.returncode:
            raise InputError(f"the check ended with status {process.returncode}")
        outcome: Report | OpwalkError = pickle.loads(written)
        if isinstance(outcome, OpwalkError):
            raise outcome
        return outcome

    def close(self) -> None:
        """Ends any indexing or checking, with its processes."""
        with self._lock:
            self._is_closed = True
        if self._checking:
            self._checking.kill()
        self._thread.shutdown(cancel_futures=True)


def check_for_parent() -> None:
    try:
        outcome: Report | OpwalkError = open_sources(pickle.load(sys.stdin.buffer)).check()
    except OpwalkError as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)
