"""The README's commands work as written, and its chain and links are real."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
COMMANDS = [
    shlex.split(line, comments=True)
    for block in re.findall(r"```sh\n(.*?)```", README, re.S)
    for line in block.splitlines()
]
EXPECTED = {
    "trace": "MmBackward0|gemm_kernel.*returns f32",
    "callers": "Tensor.copy_",
    "table": "delegate",
    "search": "cholesky",
    "explain": "TensorImpl",
    "run": "cudaMemcpyAsync",
    "check": "0 errors",
    "tour": "copy_kernel_cuda",
}


@pytest.mark.parametrize(
    "words", [words[1:] for words in COMMANDS if words[0] == "opwalk"], ids=lambda w: w[0]
)
def test_a_command_answers_on_the_bundled_engine(cli, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*words)
    assert outcome.code == 0, outcome.err
    assert re.search(EXPECTED[words[0]], outcome.out, re.S)


def test_make_run_shows_the_engines_chain(cli, tmp_path, monkeypatch):
    """Runs the target's own command, since the set-up before it is what got these tests started."""
    assert ["make", "run"] in COMMANDS
    plan = subprocess.run(["make", "-ns", "run"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    program, *words = shlex.split(plan.splitlines()[-1])
    assert program.endswith("opwalk")
    monkeypatch.chdir(tmp_path)
    assert re.search(r"→ to .*→ _to_copy .*→ copy_ .*→ copy_kernel_cuda ", cli(*words).out, re.S)


def test_the_pytorch_chain_is_what_opwalk_prints(cli, corpus, monkeypatch):
    command, *shown = re.findall(r"```console\n\$ (.*?)```", README, re.S)[0].splitlines()
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    printed = cli(*shlex.split(command)[1:-1], corpus.path()).out.splitlines()[1:]
    assert shown == printed


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
