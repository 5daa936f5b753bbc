"""Files that a release wrote or read open whole. fixtures/released has a folder for each format version."""

import json
import shutil
from pathlib import Path

import pytest

import tiny

RELEASED = Path(__file__).parents[2] / "fixtures" / "released"


def holds(new, old):
    """All of `old` is in `new`, which may have more fields."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    ("name", "ran"),
    [
        ("engine", {"aten::_to_copy", "copy_kernel_cuda", "cudaMemcpyAsync"}),
        ("handles", {"aten::add_.Scalar", "aten::add.Scalar"}),
        ("native", {"Tensor.neg", "THPVariable_neg", "aten::neg", "neg_kernel"}),
        ("profiler", {"Tensor.neg", "aten::neg"}),
    ],
)
def test_a_recording_opens_whole(cli, tmp_path, name, ran):
    file, copy = RELEASED / "1" / f"{name}.recording.json", tmp_path / "again.json"
    stored = json.loads(file.read_text())
    shown = cli("run", "--load", file, "--save", copy, "--format", "json").json()
    assert ran <= {node[field] for node in shown["nodes"] for field in ("name", "qualified")}
    assert holds(shown["run"], {field: stored[field] for field in ("code", "method", "version", "status")})
    assert holds(json.loads(copy.read_text()), stored)
    for form in ("text", "perfetto"):
        assert min(ran) in cli("run", "--load", file, "--all", "--format", form).out


def test_recorded_handles_open(cli):
    shown = cli("run", "--load", RELEASED / "1" / "handles.recording.json", "--handles").out
    assert "t → v[0]: both hold TensorImpl #1, count 1 → 2" in shown


@pytest.fixture(params=["opwalk.toml", "pyproject.toml"])
def project(request, tmp_path, monkeypatch):
    tiny.write_framework(tmp_path / "pytorch", tiny.BLEND)
    root = tiny.write_tree(tmp_path / "paint", (RELEASED / "project.tree").read_text())
    settings = (RELEASED / "1" / "opwalk.toml").read_text()
    if request.param == "pyproject.toml":
        settings = "[tool.opwalk]\n" + settings.replace("[check", "[tool.opwalk.check")
    (root / request.param).write_text(settings)
    shutil.copy(RELEASED / "1" / "opwalk-baseline.json", root)
    monkeypatch.chdir(root)
    return root


def test_every_key_of_a_configuration_takes_effect(cli, project):
    (project / "opwalk-baseline.json").write_text('{"version": 1, "accepted": []}')
    report = json.loads(cli("check", "--format", "json").out)
    assert [tree["name"] for tree in report["trees"]] == ["pytorch", "paint"]
    found = {(f["severity"], f["rule"], f["symbol"], f["key"]) for f in report["findings"]}
    assert {
        ("error", "missing-device", "paint::tint", "MPS"),
        ("error", "no-implementation", "paint::unwritten", None),
        ("error", "broken-route", "Tensor.blend", "CUDA"),
    } < found
    assert not [f for f in found if f[1] == "duplicate-registration" or "excluded" in f[2]]


def test_a_baseline_still_accepts_all_that_it_did(cli, project):
    file = project / "opwalk-baseline.json"
    written = file.read_text()
    report = cli("check", "--format", "json").json()
    assert (report["findings"], report["baselined"]) == ([], len(json.loads(written)["accepted"]))
    assert file.read_text() == written
    assert cli("check", "--write-baseline").code == 0
    assert holds(json.loads(file.read_text()), json.loads(written) | {"version": 2})
    assert cli("check", "--format", "json").json()["baselined"] == report["baselined"]
