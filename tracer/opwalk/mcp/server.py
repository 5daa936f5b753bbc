"""Runs the tools off the protocol's thread, on a fresh snapshot, and reports progress meanwhile."""

import asyncio
import itertools
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations

from opwalk.api.index import Index
from opwalk.api.serving import Activity, Snapshots
from opwalk.base.errors import ChangedError, InputError, OpwalkError
from opwalk.base.progress import Progress
from opwalk.mcp.replies import Reply, failure, result
from opwalk.mcp.tools import INSTRUCTIONS_HELP, REPEATABLE, Tools

Answer = TypeVar("Answer")
_PROGRESS_INTERVAL = 0.5
_CHARS_KEPT = 1_000_000  # of their JSON; the latest is kept whatever its size
_READ_ONLY = ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


class _Call:
    """One call's progress. The protocol wants a number that only grows, and each phase counts from 0."""

    def __init__(self, context: Context[Any, Any]) -> None:
        self.activity: Activity | None = None
        self.is_over = False
        self._context, self._ticks = context, itertools.count(1)

    def progress(self, label: str, done: int, total: int) -> None:
        if self.is_over:
            raise InputError("the call was cancelled")
        self.activity = Activity(label, done, total)

    async def wait(self, work: Future[Answer], activity: Callable[[], Activity | None]) -> Answer:
        """Cancelling this leaves the work to go on, since other calls may share it."""
        waiting = asyncio.wrap_future(work)
        waiting.add_done_callback(lambda done: done.cancelled() or done.exception())
        while not (await asyncio.wait([waiting], timeout=_PROGRESS_INTERVAL))[0]:
            await self._context.report_progress(next(self._ticks), message=str(activity() or "Working"))
        return waiting.result()


class _Replies:
    """The latest of one snapshot, since each page of a long answer asks the same question again."""

    def __init__(self) -> None:
        self._index: Index | None = None
        self._kept: dict[str, Reply] = {}

    def get(self, index: Index, call: Mapping[str, Any], answer: Callable[[], Reply]) -> Reply:
        if index is not self._index:
            self._index, self._kept = index, {}
        if call.get("name") not in REPEATABLE:
            return answer()
        key = json.dumps([call["name"], {**(call.get("arguments") or {}), "offset": 0}], sort_keys=True)
        if key not in self._kept:
            reply = answer()
            self._kept[key] = reply._replace(lines=list(reply.lines))
            while (
                len(self._kept) > 1 and sum(len(each.document) for each in self._kept.values()) > _CHARS_KEPT
            ):
                del self._kept[next(iter(self._kept))]
        return self._kept[key]


class Server(MCPServer[Any]):
    def __init__(self, snapshots: Snapshots, version: str) -> None:
        super().__init__("opwalk", instructions=INSTRUCTIONS_HELP, version=version, log_level="WARNING")
        self._snapshots = snapshots
        self._thread = ThreadPoolExecutor(1, "opwalk-answer")
        self._replies = _Replies()  # only that thread uses it
        for tool, description in Tools(self._answer).listed(snapshots.guide()):
            self.add_tool(tool, description=description, annotations=_READ_ONLY)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """The SDK would drop a misspelt parameter, and another question would be answered."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                return failure(
                    InputError(f"{name} takes no {', '.join(unknown)}; it takes {', '.join(known)}")
                )
        return await super().call_tool(name, arguments, context)

    async def _answer(
        self, context: Context[Any, Any], offset: int, question: Callable[[Index, Progress], Reply]
    ) -> CallToolResult:
        call = _Call(context)

        def answer(index: Index) -> CallToolResult:
            asked = context.request_context.params or {}
            return result(self._replies.get(index, asked, lambda: question(index, call.progress)), offset)

        async def attempt() -> CallToolResult:
            index = await call.wait(self._snapshots.refresh(), lambda: self._snapshots.activity)
            work = self._thread.submit(answer, index)
            try:
                return await call.wait(work, lambda: call.activity)
            finally:
                work.cancel()

        try:
            try:
                return await attempt()
            except ChangedError:  # a file was saved in mid-answer
                return await attempt()
        except OpwalkError as error:
            return failure(error)
        finally:
            call.is_over = True
