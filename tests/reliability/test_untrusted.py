"""A stranger's tree is safe to open: nothing in it runs, and its text stays text."""

import json
import re

import pytest

import tiny
from opwalk.view import terminal
from reliability.support import finish, start

ESCAPES = "\x1b]0;title\x07\x1b[2J\u202e\x9b"
NAME = f"a,b: {ESCAPES}\n::stop-commands::x %0A [click](x)"


def test_nothing_in_the_tree_is_imported_or_run(framework, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    for name in ("setup", "sitecustomize", "conftest", "yaml", "tomllib", "reftensor", "torch/version"):
        (framework / f"{name}.py").write_text(trap)
    (framework / "torch/__init__.py").write_text(trap + "from torch._tensor import Tensor")
    with (framework / "tools/autograd/derivatives.yaml").open("a") as file:
        file.write(f"  other: !!python/object/apply:os.mkdir ['{tmp_path / 'ran'}']\n")
    questions = [
        ["index"],
        ["trace", "torch.blend"],
        ["show", "blend"],
        ["trace", "blend", "--format", "dot"],
    ]
    prelude = f"""
del sys.path[0]  # an installed script does not have the current folder there
def watch(event, arguments):
    assert event not in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"), event
sys.addaudithook(watch)
from opwalk.cli import main
for words in {questions}: assert main(words) == 0
"""
    code, out, _ = finish(start("check", prelude=prelude, cwd=framework))
    assert code == 0 and "blend_kernel" in out and not (tmp_path / "ran").exists()


@pytest.fixture
def hostile(tmp_path, cache, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = tiny.write_tree(
        tmp_path / "paint", '//- ops.cpp\nTORCH_LIBRARY(paint, m) { m.def("mix() -> ()"); }'
    )
    (root / f"{NAME}.cpp").write_text(
        f'void mix_cpu() {{ if (f("{ESCAPES}")) mix_more(); }} // {ESCAPES}\nvoid mix_more() {{}}\n'
        f'TORCH_LIBRARY_IMPL(paint, CPU, m) {{ m.impl("mix", &mix_cpu); '
        f'm.impl("mix{ESCAPES}{{0}}[a](b)%0A", &mix_cpu); }}'
    )
    (root / f"{NAME}.py").write_text("(")
    (root / "ops.py").write_text(
        'import torch\nl = torch.library.Library("\\ud800", "DEF")\nl.define("f() -> ()")'
    )
    return root


@pytest.mark.parametrize(
    "words",
    [
        ["check"],
        ["check", "--format", "github"],
        ["index"],
        ["trace", "paint::mix", "--all"],
        ["callers", "mix_more"],
        ["table", "paint::mix"],
        ["search", "mix"],
        ["show", "mix_cpu"],
        ["explain", "mix_cpu"],
    ],
    ids=" ".join,
)
def test_text_stays_text_in_the_terminal(hostile, cli, words):
    outcome = cli(*words, "--src", hostile)
    lines = (outcome.out + outcome.err).split("\n")
    assert outcome.code < 2 and any("\\x1b" in line for line in lines)
    assert [line for line in lines if terminal.printable(line) != line or line.startswith("::stop")] == []


def test_an_annotation_stays_one_annotation(hostile, cli):
    line = cli("check", "--src", hostile, "--format", "github").out.splitlines()[0]
    properties, message = re.fullmatch(r"::error ([^:]*)::(.*)", line).groups()
    assert [part.partition("=")[0] for part in properties.split(",")] == ["file", "line", "title"]
    assert "%250A" in properties and "%250A" in message


def test_sarif_holds_no_link_or_placeholder(hostile, cli):
    result = json.loads(cli("check", "--src", hostile, "--format", "sarif").out)["runs"][0]["results"][0]
    assert r"{{0}}\[a\]" in result["message"]["text"] and "\x1b" not in result["message"]["text"]
    assert not re.search(r"(?<!\\)[][]", result["message"]["text"])
    assert re.fullmatch(r"[\w/%.-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
