import shlex
import subprocess
import sys

import pytest

from opwalk.cli import COMMAND_HELP


def test_version_is_the_distributions(cli, tmp_path, monkeypatch):
    (tmp_path / "opwalk-7.8.9.dist-info").mkdir()
    (tmp_path / "opwalk-7.8.9.dist-info/METADATA").write_text("Name: opwalk\nVersion: 7.8.9\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert cli("--version") == (0, "opwalk 7.8.9\n", "")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tra", ["trace"]),
        ("trace x --ba", ["--backward"]),
        ("trace x --device cu", ["cuda"]),
        ("export --format gr", ["graphml"]),
        ("index --src fo", ["folder"]),
    ],
)
def test_bash_completes(cli, tmp_path, typed, offered):
    (tmp_path / "folder").mkdir()
    (tmp_path / "foe.txt").touch()
    words = ["opwalk", *typed.split()]
    script = f"""{cli("completion", "bash").out}
        COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _shtab_opwalk; echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash"], input=script, cwd=tmp_path, text=True, capture_output=True)
    assert [word.rstrip("/") for word in done.stdout.split()] == offered


@pytest.mark.parametrize("shell", ["zsh", "tcsh"])
def test_other_shells_get_every_command(cli, shell):
    script = cli("completion", shell).out
    assert [name for name in COMMAND_HELP if name not in script] == []


def test_a_trace_loads_no_library_that_only_other_work_needs(cli, blend_tree):
    assert cli("index", "--src", blend_tree).code == 0
    code = "import sys; from opwalk.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", code, "trace", "torch.blend", "--src", blend_tree]
    loaded = set(subprocess.run(command, text=True, capture_output=True, check=True).stderr.split())
    assert "opwalk.query.trace" in loaded
    libraries = {"shtab", "networkx", "rich", "textual", "numpy", "subprocess", "yaml", "pygments", "json"}
    assert not loaded & {*libraries, "dataclasses", "rapidfuzz", "filelock"}
    other_work = (
        "opwalk.features",
        "opwalk.link.cpp.calls",
        "opwalk.read.cpp.reader",
        "opwalk.read.cpp.metal",
    )
    assert [name for name in loaded if name.startswith(other_work) or name.endswith("query.table")] == []
