"""One editor's session: its documents, the snapshot that answers it, and the work in the background."""

import asyncio
import itertools
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from opwalk.api.editing import Navigator
from opwalk.api.index import Index
from opwalk.api.serving import Snapshots
from opwalk.base.editing import Documents
from opwalk.base.errors import ChangedError, OpwalkError
from opwalk.lsp.wire import Wire, path_of
from opwalk.view.labels import trees_line

Answer = TypeVar("Answer")
# An editor waits for all its servers, so a request waits only this long for the very first index.
_PATIENCE = 5.0
# Files also change outside the editor. A request starts a look at them, if the last is this long ago.
_FRESH_SECONDS = 5.0
_PROGRESS_INTERVAL = 0.25


class Session:
    def __init__(self, server: LanguageServer, snapshots: Snapshots, device: str | None) -> None:
        self._server, self._snapshots, self._device = server, snapshots, device
        self._navigator: Navigator | None = None
        self._has_tried = asyncio.Event()
        # Answers come one at a time anyway, and one that still waits here can be cancelled.
        self._thread = ThreadPoolExecutor(1, "opwalk-answer")
        self._checker = ThreadPoolExecutor(1, "opwalk-check")
        self._wanted, self._is_saved = asyncio.Event(), asyncio.Event()
        self._saved: set[Path] = set()
        self._looked_at = time.monotonic()
        self._tokens = itertools.count()
        self._tasks: list[asyncio.Task[None]] = []
        self._marked: set[str] = set()  # the documents that have diagnostics
        self._told: set[str] = set()

    def start(self) -> None:
        self._wanted.set()
        self._tasks = [asyncio.create_task(work) for work in (self._keep_fresh(), self._keep_checked())]

    def saved(self, path: Path | None) -> None:
        self._saved.update([path] if path else ())
        self._wanted.set()

    async def ask(self, question: Callable[[Navigator, Documents, Wire], Answer]) -> Answer | None:
        """It sees the documents as they were when it was asked, and one snapshot throughout."""
        workspace = self._server.workspace
        opened = {
            path: each
            for each in workspace.text_documents.values()
            if (path := path_of(each.uri, each.language_id))
        }
        documents = {path: each.source for path, each in opened.items()}
        wire = Wire(workspace.position_codec, {path: each.uri for path, each in opened.items()})
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                await self._has_tried.wait()
        try:
            if navigator := self._navigator:
                return await asyncio.wrap_future(self._thread.submit(question, navigator, documents, wire))
        except ChangedError:
            self._wanted.set()
        finally:
            if time.monotonic() - self._looked_at > _FRESH_SECONDS:
                self._looked_at = time.monotonic()
                self._wanted.set()
        return None

    async def _keep_fresh(self) -> None:
        while await self._wanted.wait():
            self._wanted.clear()
            saved, self._saved = self._saved, set()
            try:
                index = await self._with_progress(self._snapshots.refresh())
                await self._adopt(index)
                self._told.discard("index")
            except Exception as error:
                self._tell("index", error)
            self._looked_at = time.monotonic()
            self._has_tried.set()
            if navigator := self._navigator:
                roots = [tree.root for tree in navigator.index.trees]
                if any(path.resolve().is_relative_to(root) for path in saved for root in roots):
                    self._is_saved.set()

    async def _adopt(self, index: Index) -> None:
        if self._navigator and self._navigator.index is index:
            return
        if not self._navigator or self._navigator.index.trees != index.trees:
            message = f"opwalk reads {trees_line(index.trees)}"
            self._server.window_log_message(types.LogMessageParams(types.MessageType.Info, message))
        self._navigator = await asyncio.to_thread(Navigator, index, self._device)

    async def _with_progress(self, refresh: Future[Index]) -> Index:
        waiting, progress, token = asyncio.wrap_future(refresh), self._server.work_done_progress, None
        window = self._server.client_capabilities.window
        may_show = bool(window and window.work_done_progress)
        try:
            while not (await asyncio.wait([waiting], timeout=_PROGRESS_INTERVAL))[0]:
                if not (may_show and (activity := self._snapshots.activity)):
                    continue
                message = str(activity)
                if token:
                    progress.report(token, types.WorkDoneProgressReport(message=message))
                elif token := await self._new_token():
                    progress.begin(token, types.WorkDoneProgressBegin("Indexing", message=message))
                may_show = token is not None
            return waiting.result()
        finally:
            if token:
                progress.end(token, types.WorkDoneProgressEnd())

    async def _new_token(self) -> str | None:
        token = f"opwalk-{next(self._tokens)}"
        with suppress(JsonRpcException, TimeoutError):
            await asyncio.wait_for(self._server.work_done_progress.create_async(token), _PATIENCE)
            return token
        return None

    async def _keep_checked(self) -> None:
        while await self._is_saved.wait():
            self._is_saved.clear()
            try:
                await self._check()
                self._told.discard("check")
            except ChangedError:
                pass  # the save that changed it brings another check
            except Exception as error:
                self._tell("check", error)

    async def _check(self) -> None:
        assert self._navigator
        index = self._navigator.index
        report = await asyncio.wrap_future(self._checker.submit(self._snapshots.check, index))

        def diagnostics(
            navigator: Navigator, documents: Documents, wire: Wire
        ) -> dict[str, list[types.Diagnostic]]:
            found: dict[str, list[types.Diagnostic]] = {}
            for finding in report.findings:
                spot = navigator.spot_of(documents, finding)
                found.setdefault(wire.uri(spot.path), []).append(wire.diagnostic(finding, spot))
            return found

        # After another save its lines may have moved, and another check follows.
        found = None if self._is_saved.is_set() else await self.ask(diagnostics)
        if found is not None:
            for uri in self._marked | found.keys():
                self._server.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri, found.get(uri, []))
                )
            self._marked = set(found)

    def _tell(self, work: str, error: Exception) -> None:
        """Once, until that work has succeeded again."""
        if work not in self._told:
            self._told.add(work)
            message = str(error) if isinstance(error, OpwalkError) else f"unexpected {error!r}"
            self._server.window_show_message(
                types.ShowMessageParams(types.MessageType.Warning, f"opwalk: {message}")
            )
