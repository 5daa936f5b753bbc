"""`opwalk mcp`, driven by the SDK's client."""

import json
import os
import sys
import threading
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from opwalk.api import running
from opwalk.api.workspace import bundled_engine
from opwalk.base.recording import Request
from opwalk.mcp.replies import PAGE_CHARS, STRUCTURE_CHARS

TOOLS = "trace callers table search show explain check profile affected diff coverage"


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, on_progress=None, **arguments):
        return self.portal.start_task_soon(partial(self.client.call_tool, tool, arguments, None, on_progress))

    def call(self, tool, **arguments):
        return self.start(tool, **arguments).result(120)

    def text(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text


@pytest.fixture(scope="module")
def agent(engine, index_lock):
    """On the way, it shakes hands, makes two calls and cancels one, while the first index is held up."""
    words = ["-m", "opwalk", "mcp", "--src", str(engine)]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    index_lock.acquire()
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        agent, has_progress = Agent(portal, client), threading.Semaphore(0)
        agent.progress = []

        async def on_progress(progress, total, message):
            agent.progress.append((progress, message))
            if message.startswith("Waiting"):
                has_progress.release()

        cancelled, first = agent.start("search", text="mm"), agent.start("search", on_progress, text="mm")
        assert has_progress.acquire(timeout=120) and has_progress.acquire(timeout=120)
        cancelled.cancel()
        index_lock.release()
        agent.first = first.result(120)
        yield agent


def test_a_first_call_reports_progress_and_outlives_another_that_is_cancelled(agent):
    numbers = [number for number, _ in agent.progress]
    assert numbers == sorted(set(numbers))
    assert "aten::mm" in agent.first.content[0].text


def test_every_tool_is_marked_read_only(agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    assert [tool.name for tool in tools] == TOOLS.split()
    assert all(tool.annotations.read_only_hint and not tool.annotations.open_world_hint for tool in tools)
    assert "f32[32, 512]" in tools[0].description


@pytest.mark.parametrize(
    ("tool", "arguments", "said", "field"),
    [
        (
            "trace",
            {"name": "f32[2, 3] @ f32[3, 4]", "device": "cuda"},
            " ATen/native/cuda/LinearAlgebra.cu:",
            "edges",
        ),
        (
            "trace",
            {"name": "f32[2] * 2", "under": ["no_grad"], "assume": {"threads": 2}},
            "returns f32[2]",
            "result",
        ),
        ("callers", {"name": "gemm_kernel"}, "Tensor.mm", "roots"),
        ("table", {"name": "mm"}, "mm_out_cuda", "tables"),
        ("search", {"text": "cholsky", "limit": 3}, "aten::cholesky", "matches"),
        ("show", {"name": "gemm_kernel"}, "__global__ void gemm_kernel", "definitions"),
        (
            "explain",
            {"text": "mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)"},
            "LinearAlgebra.cpp:",
            "sections",
        ),
        ("check", {}, "checked", "format"),
        ("affected", {"places": ["ATen/native/cuda/LinearAlgebra.cu"]}, "aten::mm", "operators"),
        ("coverage", {"device": "cuda"}, "native", "operators"),
    ],
)
def test_a_tool_answers_in_text_and_in_structure(agent, tool, arguments, said, field):
    result = agent.call(tool, **arguments)
    assert not result.is_error and said in result.content[0].text
    assert result.structured_content[field]


def test_a_profile_reads_a_file_and_never_runs_one(agent, tmp_path):
    recording = running.record(Request("x.mm(x)", setup="import reftensor as rt; x = rt.ones(2, 2)"))
    running.save_recording(recording, tmp_path / "run.json")
    assert "aten::mm" in agent.text("profile", trace=str(tmp_path / "run.json"))
    (tmp_path / "script.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    os.mkfifo(tmp_path / "pipe")
    for name in ("script.py", "pipe", "missing.json"):
        assert agent.call("profile", trace=str(tmp_path / name)).is_error
    assert not (tmp_path / "ran").exists()


def test_a_long_answer_is_cut_and_says_how_to_go_on(agent):
    ask = partial(agent.call, "callers", name="c10::TensorImpl::sizes", unfold_all=True)
    first = ask()
    text, structure = first.content[0].text, first.structured_content
    assert len(text) < PAGE_CHARS + 100 and len(json.dumps(structure)) < STRUCTURE_CHARS + 100
    assert text.endswith(f"call again with offset={structure['next_offset']} for the next")
    assert structure["omitted"]["nodes"] > 0
    second = ask(offset=structure["next_offset"])
    assert second.structured_content["text"] == second.content[0].text != text
    assert "past the end" in ask(offset=10**6).content[0].text


def test_errors_name_the_cause_and_carry_suggestions(agent, tmp_path):
    wrong = agent.call("trace", name="Tensor.cholsky")
    assert wrong.is_error and "Tensor.cholesky" in wrong.structured_content["suggestions"]
    assert "Tensor.cholesky" in wrong.content[0].text
    assert "takes no devise" in agent.call("trace", name="mm", devise="cuda").content[0].text
    assert agent.call("search", text="mm", limit=0).is_error
    (tmp_path / "private.cpp").write_text("int secret_word;\n")
    for tool, parameter in (("show", "name"), ("explain", "text")):
        outside = agent.call(tool, **{parameter: f"{tmp_path / 'private.cpp'}:1"})
        assert outside.is_error and "secret_word" not in outside.content[0].text


def test_a_call_sees_the_edits_before_it_and_survives_one_meanwhile(agent, engine):
    file, before = engine / "ATen/native/native_functions.yaml", agent.text("table", name="mm")
    file.write_text(f"{file.read_text()}\n- func: added_one(Tensor self) -> Tensor\n")
    during = agent.start("show", name="added_one")
    (engine / "ATen/new.txt").write_text(f"# pushed down\n{file.read_text()}")
    os.replace(engine / "ATen/new.txt", file)
    assert "- func: added_one(Tensor self)" in during.result(120).content[0].text
    assert agent.text("table", name="mm") != before
    changes = agent.call("diff", against=str(bundled_engine())).structured_content["changes"]
    assert [(change["operator"], change["kind"]) for change in changes] == [("aten::added_one", "added")]


def test_malformed_messages_are_refused_and_it_ends_with_its_input(raw_server, engine):
    server = raw_server("mcp", "--src", engine)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}

    def request(number, method, params):
        server.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode() + b"\n"
        )
        server.stdin.flush()
        return json.loads(server.stdout.readline())

    server.stdin.write(b"{not json\n\xff\n")
    assert request(1, "initialize", hello)["result"]["serverInfo"]["name"] == "opwalk"
    assert "error" in request(2, "tools/call", "no object")
    assert len(request(3, "tools/list", {})["result"]["tools"]) == len(TOOLS.split())
    server.stdin.close()
    assert server.wait(60) == 0


def test_a_folder_that_does_not_exist_is_refused_at_once(cli, tmp_path):
    for command in ("lsp", "mcp"):
        outcome = cli(command, "--src", tmp_path / "none")
        assert outcome.code == 2 and "no such folder" in outcome.err
