"""Profiles of real runs: the models in fixtures/profiled, whose comments mark what they waste."""

import json
import re
from pathlib import Path

import pytest

from opwalk.api import measuring, profiling
from opwalk.base.recording import Request
from traces import events, launch, op, write

MODELS = sorted((Path(__file__).parents[2] / "fixtures" / "profiled").glob("*.py"))
# One process runs them all, since importing PyTorch takes longer than they do.
RUN_ALL = f"""import os, runpy
for mended in ("", "1"):
    os.environ["MENDED"] = mended
    with torch.profiler.record_function("mended" if mended else "planted"):
        for model in {[*map(str, MODELS)]}:
            runpy.run_path(model)
"""
# Its setup is a run under the user's own profiler, with that profiler's own totals.
SETUP = """import json, runpy, torch
torch.set_num_threads(1)
with torch.profiler.profile(record_shapes=True) as profiler:
    runpy.run_path("{model}")
profiler.export_chrome_trace("{folder}/trace.json")
totals = [(e.key, [e.count, e.self_cpu_time_total, e.cpu_time_total]) for e in profiler.key_averages()]
with open("{folder}/totals.json", "w") as file:
    json.dump(dict(totals), file)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("traces")


@pytest.fixture(scope="module")
def timeline(torch_python, folder):
    setup = SETUP.format(model=MODELS[0], folder=folder)
    request = Request(RUN_ALL, setup=setup, python=torch_python, timeout=300)
    return measuring.record_timeline(request, save_to=folder / "saved.json")


def test_planted_waste_is_found_at_its_line_and_mended_models_have_none(timeline):
    planted = {
        (kind[1], str(model), number)
        for model in MODELS
        for number, text in enumerate(model.read_text().split("\n"), 1)
        if (kind := re.search(r"  # (\w+)$", text))
    }
    assert len({(kind, model) for kind, model, _ in planted}) == 12
    found = profiling.joined(timeline, None, "planted", None).findings
    assert {(row.kind, row.line.file, row.line.line) for row in found} == planted
    assert profiling.joined(timeline, None, "mended", None).findings == ()


def test_a_saved_run_has_exact_lines_and_named_modules_forward_and_backward(timeline, folder):
    found = profiling.joined(profiling.load_timeline(folder / "saved.json"), None, "planted", None)
    modules = {re.sub(r"_\d+", "", row.path[-1]): row for row in found.modules}
    assert modules["Sequential.1.mlp.0"].forward > 0 < modules["Sequential.1.mlp.0"].backward
    lines = {row.line.text: row for row in found.lines}
    assert lines["return x + self.mlp(x)"].backward > modules["Sequential.1.mlp.0"].backward
    assert lines["optimizer.step()"].backward == 0


def test_each_finding_has_its_reason_from_the_source(timeline, corpus, monkeypatch):
    monkeypatch.setattr("opwalk.base.limits.TRACE_EVALUATIONS", 0)  # routes only
    found = corpus.index().profile(timeline, within="attention.py")
    reasons = {row.kind: (row.reason, Path(row.source.file).name) for row in found.findings}
    assert "params.dropout > 0.0 (0.1)" in reasons["fallback"][0]
    assert "not stride.has_value()" in reasons["copy"][0]
    assert [reasons[kind][1] for kind in ("cast", "sync")] == ["TensorIterator.cpp", "CUDAFunctions.h"]


def test_a_fast_path_that_the_arguments_allow_is_not_blamed_on_them(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("opwalk.base.limits.TRACE_EVALUATIONS", 0)
    slow = op("_scaled_dot_product_attention_math", "", launch(("ampere_hgemm", 5)))
    call = op("scaled_dot_product_attention", "c10::Half:2x4x8x16 " * 3 + "None 0. False None False", slow)
    (found,) = corpus.index().profile(write(tmp_path / "t.json", events([call]))).findings
    assert found.reason.endswith("_flash_attention, so a setting or the build does")
    assert found.source is None


def test_operators_add_up_as_in_key_averages(timeline, folder):
    theirs = json.loads((folder / "totals.json").read_text())
    theirs = {name: figures for name, figures in theirs.items() if name.startswith("aten::")}
    found = profiling.joined(profiling.load_timeline(folder / "trace.json"), None, None, None)
    ours = {row.name: [row.calls, row.host_self, row.host_total] for row in found.operators}
    assert len(theirs) > 50
    for name, figures in theirs.items():
        assert ours[name] == pytest.approx(figures, rel=0.01), name
