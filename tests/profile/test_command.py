"""`opwalk profile` as users call it, on good files and bad."""

import gzip
import json

import pytest

from traces import SUM, events, frame, launch, op, span, step, write


@pytest.fixture
def trace(tmp_path):
    return write(tmp_path / "step.json", events(*step()), environment={"TOKEN": "hunter2"})


@pytest.fixture
def profile(cli, root):
    return lambda *words: cli("profile", *words, "--src", root)


def test_the_first_screen_has_each_table_with_shares_and_places(profile, trace):
    lines = profile(trace).out.splitlines()

    def line_with(text):
        return " ".join(next(line for line in lines if text in line).split())

    assert len(lines) <= 40
    assert lines[1] == "1 ms on the GPU, 30% of it in the backward pass (▒)"
    assert line_with("Linear_1") == "70.0% ████▒▒▒ 700 µs ▒30.0% Linear_1"
    assert line_with("model.py:20").endswith("200 µs model.py:20 forward() aten::softmax")
    assert line_with("SumFunctor").endswith("90 µs ×2 each_element<SumFunctor> aten::add cuda/Kernels.cu:4")
    assert line_with("sync") == "sync 76 µs ×1 train.py:3 step()"


def test_options_choose_the_rows(profile, trace):
    def kernels(*words):
        return [row["label"] for row in profile(trace, "--format", "json", *words).json()["kernels"]]

    assert kernels("--match", "CUBLAS mm", "--sort", "name") == [
        "ampere_hgemm_64x64_nt",
        "ampere_sgemm_64x64_nn",
    ]
    assert kernels("--sort", "calls", "--top", "1") == ["each_element<SumFunctor>"]
    routes = profile(trace, "--by", "kernels", "--within", "Linear_12", "--routes").out
    assert "└ wide_rows" in routes
    assert "Modules" not in routes
    assert "gemm" not in routes


def test_without_the_source_there_are_still_times_and_libraries(cli, trace, monkeypatch):
    monkeypatch.chdir(trace.parent)
    found = cli("profile", trace, "--format", "json").json()
    first = found["kernels"][0]
    assert (found["trees"], first["library"], first["share"], first["route"]) == ([], "cuBLAS", 0.4, [])
    assert "--src" in found["notes"][-1]


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + json.dumps(json.loads(data), indent=1).replace("\n", "\r\n").encode(),
        lambda data: data.decode().encode("utf-16"),
        lambda data: json.dumps(json.loads(data)["traceEvents"]).encode(),
        # As the profiler itself spoils them.
        lambda data: data.replace(b"_call_impl", b"\x10\x1b\xfb\x87\n"),
        lambda data: data.replace(b"_call_impl", b'a "b"'),
        lambda data: data.replace(b'"correlation"', b'"memory bandwidth (GB/s)": inf, "correlation"'),
    ],
    ids=["gzip", "bom-crlf", "utf-16", "bare-list", "stray-bytes", "stray-quotes", "inf"],
)
def test_a_trace_reads_the_same_however_it_is_saved(profile, trace, saved):
    clean = profile(trace)
    trace.write_bytes(saved(trace.read_bytes()))
    assert profile(trace) == clean


@pytest.mark.parametrize(
    ("spoiled", "cause"),
    [
        (lambda data: data[:-40], "is cut short or damaged"),
        (lambda data: gzip.compress(data, mtime=0)[:-40], "is cut short or damaged"),
        (lambda data: b"[" * 100_000, "is cut short or damaged"),
        (lambda data: b"", "is empty"),
        (lambda data: b"PK\x03\x04", "it is not JSON"),
        (lambda data: b'{"token": "hunter2"}', "has no list of traceEvents"),
        (lambda data: b'{"traceEvents": "hunter2"}', "is not a trace from torch.profiler"),
        (lambda data: b'{"traceEvents": []}', "holds no operator or kernel events"),
        (
            lambda data: b'[1, {"ph": "X", "cat": "blink", "name": "Paint"}]',
            "holds no operator or kernel events",
        ),
    ],
)
def test_a_file_that_is_no_trace_gets_its_cause(profile, trace, spoiled, cause):
    trace.write_bytes(spoiled(trace.read_bytes()))
    outcome = profile(trace)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
    assert "hunter2" not in outcome.err


def test_a_trace_past_the_limit_is_refused_packed_or_not(profile, trace, monkeypatch):
    monkeypatch.setattr("opwalk.base.limits.TRACE_BYTES", 2000)
    assert "holds over" in profile(trace).err
    trace.write_bytes(gzip.compress(trace.read_bytes()))
    assert trace.stat().st_size < 2000
    assert "holds over" in profile(trace).err


def test_odd_events_are_counted_and_the_rest_are_read(profile, trace):
    odd = [{"ph": "X", "cat": "kernel", "name": "k", "dur": bad} for bad in (-1, "nan", [1], 1e300)]
    found = profile(write(trace, [*odd, *events(*step())]), "--format", "json").json()
    assert found["microseconds"] == 1000
    assert found["notes"][0].startswith("4 events were left out")


def test_names_stay_text_and_metadata_stays_out(profile, trace):
    evil = "\x1b[31m[bold]\u202e"
    call = op("softmax", "float:4x8 exit(1)", launch((evil, 5), (SUM, 1)), span("cuda_runtime", "cudaMemcpy"))
    listed = events([frame(f"nn.Module: {evil}", frame(f"{evil}.py(3): {evil}", call))])
    write(trace, listed, traceName="hunter2", deviceProperties=[{"name": "hunter2"}])
    printed = profile(trace, "--routes").out
    assert printed.count("\\x1b[31m[bold]\\u202e") >= 4
    assert not {"\x1b", "\u202e"} & set(printed)
    assert not [
        word for word in ("hunter2", "exit") if word in printed + profile(trace, "--format", "json").out
    ]


def test_run_sends_a_trace_here(cli, trace):
    assert "use `opwalk profile`" in cli("run", "--load", trace).err


def test_a_long_run_is_folded_and_its_recording_has_a_profile(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    setup = "import reftensor as rt\nx = rt.ones(2, 2)\ndef step(x): return (x @ x + x).sum()"
    code = "for n in range(2, 22): step(rt.ones(n, n))\nx.mm(rt.ones(3))"
    lines = cli("run", "--setup", setup, "-c", code, "--save", "run.json").out.splitlines()
    assert len(lines) < 150
    assert [line.split()[1] for line in lines if line.startswith("step")] == ["×20"]
    assert "`opwalk profile` adds up" in lines[-2]
    assert any("raised here" in line for line in lines)
    operators = json.loads(cli("profile", "run.json", "--format", "json").out)["operators"]
    assert {row["operator"]: row["calls"] for row in operators}["aten::sum"] == 20
