"""The tools. Each is named after a command, and takes the parameters of its method in the Python API."""

import os
from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from opwalk.api.index import Index
from opwalk.base.errors import InputError, NotFoundError
from opwalk.base.guide import Guide
from opwalk.base.model import Graph
from opwalk.base.progress import Progress
from opwalk.mcp.replies import Reply
from opwalk.view import findings
from opwalk.view.compact import CompactView
from opwalk.view.coverage import coverage_json, coverage_text
from opwalk.view.described import described_text
from opwalk.view.difference import difference_json, difference_text
from opwalk.view.explanation import ExplanationView, explanation_json
from opwalk.view.impact import ImpactText, impact_json
from opwalk.view.json_format import document, graph_json, node_json, table_json
from opwalk.view.profile_json import profile_json
from opwalk.view.profile_rows import Choice
from opwalk.view.profile_text import profile_text

INSTRUCTIONS_HELP = """\
opwalk follows calls through the source of a tensor framework, such as PyTorch or MLX, across generated code,
dispatch and macros where grep loses the trail. Ask `trace` which kernel a call runs and why, `callers` what
leads to a kernel, and `explain` about an error or a backtrace. Paths are relative to the trees that an
answer's first line names. Nothing is run, changed or fetched."""
TOOL_HELP = {
    "trace": """\
The route from a Python call to its kernels, with each hop's file and line and the conditions that decide it.
`name` is a name or, better, a described call, which is parsed and never run.
{notation}
With `to`, it gives the route to that kernel, or else the condition that shuts it out.
`?` marks a call that may not run.""",
    "callers": "The public Python names that lead to a kernel, function, operator or line, nearest first.",
    "table": "An operator's schema, and the kernel for each dispatch key. `name` may be a Python name.",
    "search": "Names like `text`, best first, with their places. Typos are forgiven.",
    "show": "The source of a function, kernel or operator, with line numbers. `name` may be FILE:LINE.",
    "explain": "What an error message, a backtrace, a C++ type, a kernel's symbol, a derivative or FILE:LINE"
    " means, with the source behind it. Paste it whole.",
    "check": "Faults in registrations, schemas and dispatch paths, such as a kernel that is never defined.",
    "profile": "Where the time goes in a profiler's saved trace (.json, .json.gz) or an opwalk"
    " recording, with the source behind each kernel. It reads the file and runs nothing.",
    "affected": "The operators, Python names and tests that reach some files or lines, or whatever has"
    " changed since a git revision.",
    "diff": "Operators, schemas, kernels and derivatives that have changed since a folder or a git"
    " revision. With `name`, where that call's routes part.",
    "coverage": "Which operators a device serves natively, by composition, by fallback or not at all."
    " With `recording`, only those that a saved trace needs.",
}

Device = Annotated[str | None, Field(description="cpu, cuda, ...")]
Assume = Annotated[
    dict[str, bool | int | float | str] | None,
    Field(description="Changes what an answer lists under `assumes`"),
]
UnfoldAll = Annotated[bool, Field(description="Fold nothing, and list everything")]
Offset = Annotated[int, Field(ge=0, description="The line to go on from, which a cut answer gives")]
Asking = Callable[[Context[Any, Any], int, Callable[[Index, Progress], Reply]], Awaitable[CallToolResult]]
_MOST_ROWS = 200
# Their answers rest on the snapshot alone. The others also read git, a configuration or a given file.
REPEATABLE = ("trace", "callers", "table", "search", "show", "explain")


class Tools:
    def __init__(self, ask: Asking) -> None:
        self._ask = ask

    def listed(self, guide: Guide) -> Iterator[tuple[Callable[..., Any], str]]:
        for name, description in TOOL_HELP.items():
            yield getattr(self, name), description.format(notation=guide.notation)

    async def trace(
        self,
        context: Context[Any, Any],
        name: str,
        device: Device = None,
        to: Annotated[str | None, Field(description="A kernel, a function or FILE:LINE")] = None,
        backward: Annotated[bool, Field(description="Follow the derivative")] = False,
        unfold_all: UnfoldAll = False,
        assume: Assume = None,
        under: Annotated[list[str] | str, Field(description="Modes to make the call under")] = [],  # noqa: B006
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, _: Progress) -> Reply:
            graph = index.trace(
                name,
                device=device,
                to=to,
                backward=backward,
                unfold_all=unfold_all,
                assume=assume,
                under=under,
            )
            return _routes(graph, device, unfold_all)

        return await self._ask(context, offset, answer)

    async def callers(
        self,
        context: Context[Any, Any],
        name: str,
        device: Device = None,
        unfold_all: UnfoldAll = False,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, _: Progress) -> Reply:
            return _routes(index.callers(name, device=device, unfold_all=unfold_all), device, unfold_all)

        return await self._ask(context, offset, answer)

    async def table(
        self,
        context: Context[Any, Any],
        name: str,
        device: Annotated[str | None, Field(description="Only its rows, with their dtypes")] = None,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, _: Progress) -> Reply:
            tables, notes = index.table(name, device=device), index.table_notes()
            view = CompactView(index.trees)
            rows = (line for table in tables for line in ("", *view.table(table)))
            listed = [table_json(table) for table in tables]
            return Reply(
                [view.heading(), *rows, *view.notes(notes)], document(index.trees, tables=listed, notes=notes)
            )

        return await self._ask(context, offset, answer)

    async def search(
        self,
        context: Context[Any, Any],
        text: str,
        limit: Annotated[int, Field(ge=1, le=_MOST_ROWS)] = 20,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, _: Progress) -> Reply:
            if not (nodes := index.search(text, limit=limit)):
                raise NotFoundError(f"no name is like {text!r}")
            view = CompactView(index.trees)
            return Reply(
                [view.heading(), *view.nodes(nodes)], document(index.trees, matches=[*map(node_json, nodes)])
            )

        return await self._ask(context, offset, answer)

    async def show(self, context: Context[Any, Any], name: str, offset: Offset = 0) -> CallToolResult:
        def answer(index: Index, _: Progress) -> Reply:
            view, definitions = CompactView(index.trees), index.show(name)
            lines = (line for each in definitions for line in ("", *view.definition(each)))
            listed = [{"node": node_json(node), "source": text} for node, text in definitions]
            return Reply([view.heading(), *lines], document(index.trees, definitions=listed), is_source=True)

        return await self._ask(context, offset, answer)

    async def explain(self, context: Context[Any, Any], text: str, offset: Offset = 0) -> CallToolResult:
        def answer(index: Index, _: Progress) -> Reply:
            view, found = CompactView(index.trees), index.explain(text)
            lines = [view.heading(), *ExplanationView(view).explanation(found)]
            return Reply(lines, document(index.trees, **explanation_json(found)), is_source=True)

        return await self._ask(context, offset, answer)

    async def check(
        self,
        context: Context[Any, Any],
        baseline: Annotated[
            str | None, Field(description="A file of accepted findings, to leave out")
        ] = None,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, progress: Progress) -> Reply:
            report = index.check(baseline=baseline and _file(baseline), progress=progress)
            view = CompactView(index.trees)
            lines = [view.heading(), *view.report(report)]
            return Reply(lines, findings.report_json(report, index.trees), is_source=True)

        return await self._ask(context, offset, answer)

    async def profile(
        self,
        context: Context[Any, Any],
        trace: Annotated[str, Field(description="The file's path")],
        within: Annotated[
            str | None, Field(description="Only a module, a block, a function or FILE:LINE")
        ] = None,
        by: Annotated[
            Literal["modules", "lines", "operators", "kernels", "findings"] | None,
            Field(description="One table, in full"),
        ] = None,
        match: Annotated[str, Field(description="Only rows with these words")] = "",
        routes: Annotated[bool, Field(description="Show each row's route through the source")] = False,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, progress: Progress) -> Reply:
            found = index.profile(_file(trace), within=within, progress=progress)
            choice, terminal = Choice(by, match, routes=routes), CompactView(index.trees).terminal
            return Reply(profile_text(found, terminal, choice), profile_json(found, choice))

        return await self._ask(context, offset, answer)

    async def affected(
        self,
        context: Context[Any, Any],
        places: Annotated[
            list[str] | str, Field(description="Files, folders, FILE:LINE or FILE:FIRST-LAST")
        ] = [],  # noqa: B006
        since: Annotated[str | None, Field(description="A git revision")] = None,
        unfold_all: UnfoldAll = False,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, progress: Progress) -> Reply:
            view, impact = CompactView(index.trees), index.affected(places, since=since, progress=progress)
            lines = ImpactText(view, is_whole=unfold_all).lines(impact)
            return Reply(lines, document(index.trees, **impact_json(impact)))

        return await self._ask(context, offset, answer)

    async def diff(
        self,
        context: Context[Any, Any],
        against: Annotated[str, Field(description="The older source: a folder or a git revision")],
        name: Annotated[str | None, Field(description="A name or a described call, as for trace")] = None,
        device: Device = None,
        backward: bool = False,
        assume: Assume = None,
        unfold_all: UnfoldAll = False,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, progress: Progress) -> Reply:
            found = index.diff(
                against, name, device=device, backward=backward, assume=assume, progress=progress
            )
            view = CompactView(index.trees)
            lines = difference_text(found, view, is_device_given=bool(device), is_whole=unfold_all)
            return Reply(lines, document(index.trees, **difference_json(found)))

        return await self._ask(context, offset, answer)

    async def coverage(
        self,
        context: Context[Any, Any],
        device: Annotated[str, Field(description="cpu, cuda, ...")],
        recording: Annotated[str | None, Field(description="The path of a trace or a recording")] = None,
        unfold_all: UnfoldAll = False,
        offset: Offset = 0,
    ) -> CallToolResult:
        def answer(index: Index, progress: Progress) -> Reply:
            found = index.coverage(device, recording=recording and _file(recording), progress=progress)
            view = CompactView(index.trees)
            lines = coverage_text(found, view, is_whole=unfold_all)
            return Reply(lines, document(index.trees, **coverage_json(found)))

        return await self._ask(context, offset, answer)


def _routes(graph: Graph, device: str | None, is_whole: bool) -> Reply:
    view = CompactView(graph.trees)
    if graph.evaluated:
        lines = described_text(graph, view, is_device_given=bool(device), is_whole=is_whole)
        return Reply(lines, graph_json(graph))
    return Reply([view.heading(device or ""), *view.graph(graph)], graph_json(graph))


def _file(written: str) -> str:
    """A pipe or a device could keep the server waiting for ever."""
    path = os.path.expanduser(written)
    if not os.path.isfile(path):
        raise InputError(f"{written}: {'not a plain file' if os.path.exists(path) else 'no such file'}")
    return path
