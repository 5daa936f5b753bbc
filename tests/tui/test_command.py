import subprocess
import sys

import pytest

import opwalk.cli


def test_trace_loads_neither_the_interface_nor_the_heavy_libraries(blend_tree):
    program = (
        "import sys; from opwalk.cli import main;"
        "code = main(['trace', 'torch.blend', '--src', sys.argv[1]]);"
        "print(code, sorted({'textual', 'opwalk_tui', 'numpy', 'networkx'} & sys.modules.keys()))"
    )
    done = subprocess.run([sys.executable, "-c", program, blend_tree], capture_output=True, text=True)
    assert "blend_kernel" in done.stdout
    assert done.stdout.endswith("0 []\n")


def test_without_a_terminal_opwalk_prints_help_and_browse_says_why_not(cli, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    plain, browse = cli(), cli("browse")
    assert (plain.code, plain.out.split()[:2]) == (0, ["usage:", "opwalk"])
    assert browse.code == 2
    assert "needs a terminal" in browse.err


@pytest.mark.parametrize("words", [[], ["--device", "CUDA"]])
def test_on_a_terminal_opwalk_opens_the_explorer(cli, monkeypatch, words):
    launches = []
    monkeypatch.setattr(opwalk.cli.os, "isatty", lambda descriptor: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TEXTUAL_FPS", "60")
    monkeypatch.setattr("gc.set_threshold", lambda *thresholds: None)
    monkeypatch.setattr("opwalk_tui.app.OpwalkApp.run", lambda app: launches.append(app.launch))
    assert cli(*words).code == 0
    assert [launch.device for launch in launches] == ["cuda" if words else None]
