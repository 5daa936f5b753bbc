"""`opwalk lsp`, driven by pygls's client."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import unquote

import pytest
import pytest_asyncio
from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled
from pygls.lsp.client import LanguageClient

in_module_loop = pytest.mark.asyncio(loop_scope="module")
SCRIPT = """import reftensor as rt
x = rt.ones(2, 2)
print("😀é", x.cholesky(), rt.mm(x, x), len([]))
"""


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Editor:
    def __init__(self, root):
        self.root, self.client, self.texts = root, LanguageClient("test", "1"), {}
        self.heard, self.diagnostics = [], {}
        self.client.feature(types.WINDOW_WORK_DONE_PROGRESS_CREATE)(lambda params: None)
        self.client.feature(types.PROGRESS)(lambda params: self.heard.append(params.value))
        self.client.feature(types.WINDOW_LOG_MESSAGE)(lambda params: self.heard.append(params.message))
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.diagnostics.update({params.uri.rpartition("/")[2]: params.diagnostics})
        )

    async def until(self, condition):
        async with asyncio.timeout(120):
            while not condition():
                await asyncio.sleep(0.02)

    async def indexed(self):
        await self.until(lambda: any("opwalk reads" in str(each) for each in self.heard))

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def open(self, name, text=None, language="python"):
        text = self.texts[self.uri(name)] = text or (self.root / name).read_text()
        item = types.TextDocumentItem(self.uri(name), language, 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, name, text):
        self.texts[self.uri(name)] = text
        document = types.VersionedTextDocumentIdentifier(2, self.uri(name))
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))

    def save(self, name):
        (self.root / name).write_text(self.texts[self.uri(name)])
        document = types.TextDocumentIdentifier(self.uri(name))
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(document))

    def _lines(self, uri):
        return (self.texts.get(uri) or Path(unquote(uri.removeprefix("file://"))).read_text()).split("\n")

    def ask(self, method, name, where, **options):
        """`where` is some code with `|` at the cursor."""
        before, _, after = where.partition("|")
        row, line = next(pair for pair in enumerate(self._lines(self.uri(name))) if before + after in pair[1])
        position = types.Position(row, units(line[: line.index(before + after) + len(before)]))
        method = f"textDocument/{method}"
        more = {"context": types.ReferenceContext(False)} if method.endswith("references") else {}
        document = types.TextDocumentIdentifier(self.uri(name))
        params = types.METHOD_TO_TYPES[method][2](text_document=document, position=position, **more)
        return asyncio.wait_for(self.client.protocol.send_request_async(method, params, **options), 120)

    def word(self, uri, span):
        line = self._lines(uri)[span.start.line].encode("utf-16-le")
        return line[2 * span.start.character : 2 * span.end.character].decode("utf-16-le")

    def shown(self, locations):
        """The text that each range really covers, and its file."""
        return [
            f"{self.word(each.uri, each.range)} {each.uri.rpartition('/')[2]}" for each in locations or ()
        ]

    async def jump(self, method, name, where):
        return self.shown(await self.ask(method, name, where))

    async def callers(self, item):
        calls = await self.client.call_hierarchy_incoming_calls_async(
            types.CallHierarchyIncomingCallsParams(item)
        )
        return {call.from_.name: call for call in calls}


@asynccontextmanager
async def started(root):
    """Nothing but the editor's root folder says which tree is meant."""
    editor = Editor(root)
    await editor.client.start_io(sys.executable, "-m", "opwalk", "lsp", cwd=root.parent)
    capabilities = types.ClientCapabilities(window=types.WindowClientCapabilities(work_done_progress=True))
    await editor.client.initialize_async(types.InitializeParams(capabilities, root_uri=root.as_uri()))
    editor.client.initialized(types.InitializedParams())
    try:
        yield editor
    finally:
        await editor.client.shutdown_async(None)
        editor.client.exit(None)
        await editor.client.stop()
    assert editor.client._server.returncode == 0


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def editor(engine, index_lock):
    """On the way, a request is cancelled while the first index is held up."""
    index_lock.acquire()
    async with started(engine) as editor:
        editor.open("../script.py", SCRIPT)
        await editor.until(lambda: editor.heard)
        waiting = editor.ask("hover", "../script.py", "rt.m|m", msg_id="early")
        editor.client.cancel_request(types.CancelParams("early"))
        (editor.early,) = await asyncio.gather(waiting, return_exceptions=True)
        index_lock.release()
        await editor.indexed()
        await editor.ask("hover", "../script.py", "rt.m|m")
        yield editor


@in_module_loop
async def test_the_first_index_shows_progress_and_a_request_can_be_cancelled_meanwhile(editor):
    progress = [each for each in editor.heard if isinstance(each, dict)]
    assert (progress[0]["kind"], progress[0]["message"]) == ("begin", "Waiting for another opwalk")
    assert "end" in [each["kind"] for each in progress]
    assert isinstance(editor.early, JsonRpcRequestCancelled)


@in_module_loop
async def test_a_call_in_unsaved_text_leads_to_its_kernels(editor):
    assert (await editor.jump("definition", "../script.py", "rt.|mm"))[:3] == [
        "mm_out_cpu LinearAlgebra.cpp",
        "mm_out_cuda LinearAlgebra.cu",
        "gemm_kernel LinearAlgebra.cu",
    ]
    kernels = await editor.jump("implementation", "../script.py", "x.cholesky|(")
    assert {"cholesky_kernel BatchLinearAlgebraKernel.cpp", "cholesky BatchLinearAlgebra.cpp"} <= set(kernels)
    assert "mm native_functions.yaml" in await editor.jump("declaration", "../script.py", "rt.m|m")
    editor.open("untitled:1", "import reftensor\nreftensor.ops.aten.mm(\n")
    assert "mm_out_cuda LinearAlgebra.cu" in await editor.jump("definition", "untitled:1", "aten.m|m")


@in_module_loop
async def test_hover_has_the_schema_and_the_routes(editor):
    hover = await editor.ask("hover", "../script.py", "rt.m|m")
    assert editor.word(editor.uri("../script.py"), hover.range) == "mm"
    assert hover.contents.value.startswith("`aten::mm(Tensor self, Tensor mat2) -> Tensor`")
    assert "**cuda**: `aten::mm` → `mm_out_cuda` → `gemm_kernel` (`LinearAlgebra.cu:" in hover.contents.value


@in_module_loop
async def test_it_leaves_to_other_servers_what_they_can_answer(editor):
    for name, where in [("../script.py", "le|n("), ("ATen/native/TensorConversions.cpp", "return to_im|pl(")]:
        assert await editor.ask("definition", name, where) is None
        assert await editor.ask("hover", name, where) is None


@in_module_loop
async def test_a_file_that_is_neither_open_nor_indexed_is_not_read(editor):
    (editor.root.parent / "closed.py").write_text(SCRIPT)
    assert await editor.ask("definition", "../closed.py", "rt.m|m") is None


@in_module_loop
@pytest.mark.parametrize(
    ("method", "file", "where", "expected"),
    [
        ("definition", "native_functions.yaml", "CUDA: mm_out_c|uda", "mm_out_cuda LinearAlgebra.cu"),
        ("implementation", "native_functions.yaml", "func: m|m(", "mm_out_cpu LinearAlgebra.cpp"),
        ("definition", "Copy.cpp", "  copy_st|ub(", "copy_kernel_cuda Copy.cu"),
        ("definition", "cuda/Copy.cu", "&copy_kernel_c|uda", "copy_kernel_cuda Copy.cu"),
        ("implementation", "cuda/Copy.cu", "(copy_st|ub,", "copy_kernel CopyKernel.cpp"),
        ("definition", "TensorConversions.cpp", ".cop|y_(", "copy_ Copy.cpp"),
        ("definition", "cuda/LinearAlgebra.cu", "(mm_out_c|uda)", "mm_out_cuda native_functions.yaml"),
        ("declaration", "cuda/Copy.cu", "void copy_kernel_c|uda(", "copy_stub Copy.cpp"),
        ("references", "native_functions.yaml", "func: cop|y_(", "copy_ TensorConversions.cpp"),
    ],
)
async def test_entries_registrations_stubs_and_calls_lead_there_and_back(
    editor, method, file, where, expected
):
    assert expected in await editor.jump(method, f"ATen/native/{file}", where)


@in_module_loop
async def test_the_call_hierarchy_goes_from_a_kernel_up_to_the_script_and_down_again(editor):
    (item,) = await editor.ask(
        "prepareCallHierarchy", "ATen/native/cuda/LinearAlgebra.cu", "void gemm_ker|nel"
    )
    for name in ("mm_out_cuda", "aten::mm", "reftensor.mm", "script.py"):
        below, call = item, (await editor.callers(item))[name]
        item = call.from_
    assert [editor.word(item.uri, span) for span in call.from_ranges] == ["mm"]
    for name in ("aten::mm", "mm_out_cpu"):
        params = types.CallHierarchyOutgoingCallsParams(below)
        below = {
            each.to.name: each.to for each in await editor.client.call_hierarchy_outgoing_calls_async(params)
        }[name]
    assert below.detail == "function, CPU"


@in_module_loop
async def test_workspace_symbols_forgive_a_typo(editor):
    found = await editor.client.workspace_symbol_async(types.WorkspaceSymbolParams("cholesky_stbu"))
    assert editor.shown([found[0].location]) == ["cholesky_stub BatchLinearAlgebra.cpp"]


@in_module_loop
async def test_an_edit_during_a_request_is_seen_by_the_next(editor):
    editor.open("../edited.py", "import reftensor as rt\nrt.mm(a, b)\n")
    first = editor.ask("definition", "../edited.py", "rt.m|m")
    editor.change("../edited.py", "import reftensor as rt\nrt.ones(3)\n")
    second = editor.ask("definition", "../edited.py", "rt.o|nes")
    assert "mm_out_cpu LinearAlgebra.cpp" in editor.shown(await first)
    assert "ones TensorFactories.cpp" in editor.shown(await second)


@in_module_loop
async def test_no_request_waits_for_a_rebuild_and_a_save_brings_diagnostics(editor, index_lock):
    name, where = "ATen/native/cuda/Copy.cu", ("ATen/native/Copy.cpp", "  copy_st|ub(")
    editor.open(name, language="cuda")
    original = editor.texts[editor.uri(name)]
    assert "copy_kernel_cuda Copy.cu" in await editor.jump("definition", *where)
    with index_lock:
        editor.change(
            name, "// 😀\n" * 9 + original.replace("&copy_kernel_cuda", "/* 😀 */ &copy_kernel_gpu")
        )
        editor.save(name)
        assert "copy_kernel_cuda Copy.cu" in await editor.jump("definition", *where)
    await editor.until(lambda: editor.diagnostics.get("Copy.cu"))
    error = next(
        each for each in editor.diagnostics["Copy.cu"] if each.severity == types.DiagnosticSeverity.Error
    )
    assert editor.word(editor.uri(name), error.range) == "copy_kernel_gpu"
    assert "copy_kernel_cuda Copy.cu" not in await editor.jump("definition", *where)
    editor.change(name, original)
    editor.save(name)
    await editor.until(lambda: not editor.diagnostics["Copy.cu"])


def test_malformed_messages_are_refused_and_it_ends_with_its_input(raw_server, engine):
    server = raw_server("lsp", "--src", engine)

    def reply_to(body):
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()
        headers = b"".join(iter(server.stdout.readline, b"\r\n"))
        return json.loads(server.stdout.read(int(headers.split()[1])))

    def request(method, params):
        return reply_to(json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode())

    assert reply_to(b"{not json")["error"]["code"] == -32700
    assert request("initialize", {"capabilities": {}})["result"]["capabilities"]["callHierarchyProvider"]
    refused = request("textDocument/hover", {"position": "here"})
    assert (refused["id"], refused["error"]["code"]) == (7, -32602)
    assert request("no/such", {})["error"]["code"] == -32601
    server.stdin.close()
    assert server.wait(60) == 0
