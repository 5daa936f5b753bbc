import os
import pty
import select
import subprocess
import sys
import termios
from contextlib import suppress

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


def test_browse_in_a_real_terminal_shows_the_engines_chain_and_quits(tmp_path):
    terminal, child_end = pty.openpty()
    termios.tcsetwinsize(child_end, (50, 180))
    command = [sys.executable, "-m", "opwalk", "browse", "Tensor.to", "--device", "cuda"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), child_end)
    process = subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"TERM": "xterm-256color"}, **streams)
    os.close(child_end)
    shown, has_quit = b"", False
    with suppress(OSError):  # how Linux says that the other end has closed
        while select.select([terminal], [], [], 60)[0] and (more := os.read(terminal, 65536)):
            shown += more
            if b"copy_kernel_cuda" in shown and not has_quit:
                has_quit = bool(os.write(terminal, b"q"))
    try:
        assert (has_quit, process.wait(timeout=10)) == (True, 0), shown[-2000:]
    finally:
        process.kill()
        os.close(terminal)
