"""Times both servers beside ripgrep, and watches their memory: python benchmarks/servers.py PYTORCH.

The edits go to a small extension in a temporary folder, so the tree is left as it is. Linux only.
"""

import argparse
import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lsprotocol import types
from mcp import Client, StdioServerParameters
from pygls.lsp.client import LanguageClient

NAMES = [
    *(f"torch.{name}" for name in ("cumsum", "add", "mm", "sum", "exp", "cat", "where", "argmax", "tril")),
    *(f"F.{name}" for name in ("softmax", "gelu", "layer_norm", "linear", "conv2d", "embedding")),
    *(f"Tensor.{name}" for name in ("to", "mean", "clamp", "flip", "gather")),
]
SCRIPT = "import torch\nimport torch.nn.functional as F\nfrom torch import Tensor\n" + "\n".join(NAMES)
EXTENSION = 'TORCH_LIBRARY(mine, m) {{ m.def("edit{}(Tensor x) -> Tensor"); }}\n'
REQUESTS, EDITS = 1000, 50


class Server(NamedTuple):
    kinds: dict[str, Callable[[str], Awaitable[object]]]  # each asks about a name, and gives something true
    saved: Callable[[], None]


@asynccontextmanager
async def language_server(words: list[str], file: Path) -> AsyncIterator[Server]:
    client, script = LanguageClient("benchmark", "1"), types.TextDocumentIdentifier("untitled:1")
    for method in (types.WINDOW_LOG_MESSAGE, types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS):
        client.feature(method)(lambda params: None)
    await client.start_io(sys.executable, "-m", "opwalk", "lsp", *words)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    client.initialized(types.InitializedParams())
    item = types.TextDocumentItem(script.uri, "python", 1, SCRIPT)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def at(name: str) -> types.Position:
        return types.Position(SCRIPT.split("\n").index(name), len(name) - 1)

    async def callers(name: str) -> object:
        prepare = types.CallHierarchyPrepareParams(script, at(name))
        first, *_ = await client.text_document_prepare_call_hierarchy_async(prepare) or ()
        return await client.call_hierarchy_incoming_calls_async(types.CallHierarchyIncomingCallsParams(first))

    async def search(name: str) -> object:
        found = await client.workspace_symbol_async(types.WorkspaceSymbolParams(name))
        return [each for each in found or () if name.rpartition(".")[2] in each.name]

    kinds: dict[str, Callable[[str], Awaitable[object]]] = {
        "definition": lambda name: client.text_document_definition_async(
            types.DefinitionParams(script, at(name))
        ),
        "hover": lambda name: client.text_document_hover_async(types.HoverParams(script, at(name))),
        "callers": callers,
        "search": search,
    }
    saved = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(file.as_uri()))
    yield Server(kinds, lambda: client.text_document_did_save(saved))
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()  # type: ignore[no-untyped-call]


@asynccontextmanager
async def agent_server(words: list[str], file: Path) -> AsyncIterator[Server]:
    command = ["-m", "opwalk", "mcp", *words]
    async with Client(
        StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    ) as client:

        async def call(tool: str, wanted: str, **arguments: Any) -> object:
            result = await client.call_tool(tool, arguments)
            return not result.is_error and wanted.rpartition(".")[2] in str(result.content[0])

        kinds: dict[str, Callable[[str], Awaitable[object]]] = {
            "trace": lambda name: call("trace", name, name=name, device="cuda"),
            "table": lambda name: call("table", "aten::", name=name),
            "show": lambda name: call("show", name, name=name),
            "search": lambda name: call("search", name, text=name),
        }
        yield Server(kinds, lambda: None)


def server_id() -> int:
    listed = (path.read_text() for path in Path("/proc/self/task").glob("*/children"))
    return int(" ".join(listed).split()[0])


def resident_megabytes() -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{server_id()}/status").read_text())[0]) / 1024


def processor_seconds() -> float:
    """The server's, in ticks of 10 ms, and that of the scans that have ended."""
    fields = Path(f"/proc/{server_id()}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + sum(os.times()[2:4])


async def cost(work: Callable[[], Awaitable[object]]) -> tuple[float, float]:
    """By the clock, and in processor time."""
    started, used = time.perf_counter(), processor_seconds()
    if not await work():
        sys.exit("a request got no answer")
    return time.perf_counter() - started, processor_seconds() - used


async def time_requests(server: Server, tree: str) -> None:
    async def scan() -> object:
        return subprocess.run(["rg", "-c", "cumsum", tree], capture_output=True).stdout

    for kind, ask in server.kinds.items():
        costs: dict[str, list[tuple[float, float]]] = {"ripgrep": [], "first": [], "again": []}
        for number, name in enumerate(NAMES):
            costs["ripgrep"] += [await cost(scan)] if number % 4 == 0 else []
            for turn in ("first", "again"):
                costs[turn].append(await cost(lambda: ask(name)))  # noqa: B023
        medians = {
            turn: [*map(statistics.median, zip(*listed, strict=True))] for turn, listed in costs.items()
        }
        scan_clock, scan_used = medians.pop("ripgrep")
        said = (
            f"{turn} {clock / scan_clock:.2f}x by the clock, {used / scan_used:.2f}x in processor time"
            for turn, (clock, used) in medians.items()
        )
        print(f"  {kind:<11}ripgrep {1000 * scan_clock:4.0f} ms; {'; '.join(said)}", flush=True)


async def watch_memory(server: Server, file: Path) -> None:
    asks, sizes = list(server.kinds.values()), []
    for edit in range(1, EDITS + 1):
        file.write_text(EXTENSION.format(edit))
        server.saved()
        while not await server.kinds["search"](f"edit{edit}"):
            await asyncio.sleep(0.2)
        for number in range(REQUESTS // EDITS):
            # One route for each snapshot, and the cheaper questions about every name.
            await (asks[0](NAMES[edit % len(NAMES)]) if number == 0 else asks[2 + number % 2](NAMES[number]))
        sizes.append(resident_megabytes())
    fifths = [statistics.median(sizes[at : at + EDITS // 5]) for at in range(0, EDITS, EDITS // 5)]
    said = ", ".join(f"{size:.0f}" for size in fifths)
    print(f"  memory in each fifth of {REQUESTS:,} requests and {EDITS} edits: {said} MB")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree")
    parser.add_argument("--only", choices=("lsp", "mcp"))
    parser.add_argument("--no-memory", action="store_true", help="only time the requests")
    args = parser.parse_args()
    for name, start in {"lsp": language_server, "mcp": agent_server}.items():
        if args.only not in (None, name):
            continue
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "op.cpp")
            file.write_text(EXTENSION.format(0))
            async with start(["--src", args.tree, "--src", folder], file) as server:
                while not await server.kinds["search"]("edit0"):
                    await asyncio.sleep(0.2)
                await time_requests(server, args.tree)
                if not args.no_memory:
                    await watch_memory(server, file)


if __name__ == "__main__":
    asyncio.run(main())
