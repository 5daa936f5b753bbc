import json
import random
import re
import shutil
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


def test_the_engine_passes_with_its_pinned_route(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    report = cli("check", "--format", "json").json()
    assert report["findings"] == [] and report["covered"]["pinned_routes"] == 1


def engine_faults(engine):
    """Each registration removed and each kernel renamed: file, span, replacement, the name to be reported."""
    chance = random.Random(7)
    entries = yaml.safe_load((engine / "ATen/native/native_functions.yaml").read_text())
    kernels = {kernel for entry in entries for kernel in entry.get("dispatch", {}).values()}
    kernels |= {
        re.match(r"\w+", e["func"])[0] for e in entries if not {"dispatch", "structured_delegate"} & {*e}
    }
    for file in sorted((engine / "ATen/native").rglob("*.c*")):
        text = file.read_text()
        registered = set()
        for found in re.finditer(r"^REGISTER_DISPATCH\((\w+), &(\w+)\);", text, re.M):
            registered.add(found[2])
            if chance.random() < 0.75:
                yield file, found.span(), "", found[1]
            else:
                yield file, found.span(1), f"{found[1]}x", found[1]
        for found in re.finditer(r"^(?:TORCH_\w+_FUNC\(|(?!TORCH)\w[^(=\n]* )(\w+)[()]", text, re.M):
            if found[1] in kernels | registered or found[0].startswith("TORCH_"):
                at = chance.randrange(found.start(1) + 1, found.end(1) + 1)
                yield file, (at, at), chance.choice("qxz"), found[1]


def test_every_removed_or_renamed_engine_kernel_is_caught(cli, tmp_path):
    engine = tmp_path / "engine"
    for folder in ("ATen", "c10"):
        shutil.copytree(ROOT / "engine" / folder, engine / folder)
    assert cli("check", "--src", engine).code == 0
    faults, missed = list(engine_faults(engine)), []
    for file, (start, end), replacement, name in faults:
        text = file.read_text()
        file.write_text(text[:start] + replacement + text[end:])
        findings = json.loads(cli("check", "--src", engine, "--format", "json").out)["findings"]
        if not any(f["severity"] == "error" and name in f["message"] for f in findings):
            missed.append((file.name, name, replacement))
        file.write_text(text)
    assert len(faults) > 50 and missed == []


@pytest.mark.parametrize("names", [["pytorch-2.6.0"], ["vision-0.21.0"], ["pytorch-2.6.0", "vision-0.21.0"]])
def test_released_code_has_no_errors(corpus, names):
    report = corpus.index(*names).check()
    assert [found for found in report.findings if found.severity == "error"] == []
    assert report.covered.paths_resolved > 50
