"""The child process, with plain Python code: none of this needs a framework."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from opwalk.api.running import record
from opwalk.base.errors import InputError
from opwalk.base.recording import Request

FUNCTIONS = "import os, time\ndef inner(action): action()\ndef outer(action): inner(action)"


def story(recording):
    named = ((recording.frames[call.frame], call.ending) for call in recording.calls)
    return [(frame.qualified, ending) for frame, ending in named if not frame.plumbing]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


@pytest.mark.parametrize(
    ("code", "status", "message", "ending"),
    [
        ("outer(int)", "finished", "", "returned"),
        ("outer(lambda: exit(0))", "finished", "", "raised"),
        ("outer(lambda: exit(3))", "raised", "the code called exit(3)", "raised"),
        ("outer(lambda: 1 / 0)", "raised", "the code raised ZeroDivisionError: division by zero", "raised"),
        ("outer(lambda: os.kill(os.getpid(), 9))", "crashed", "killed by SIGKILL", "unfinished"),
        ("outer(lambda: os._exit(0))", "crashed", "exited with status 0 before", "unfinished"),
        ("outer(lambda: time.sleep(99))", "budget", "stopped after 0.5 s", "unfinished"),
    ],
)
def test_every_ending_keeps_the_trace(code, status, message, ending):
    recording = record(Request(code, setup=FUNCTIONS, timeout=0.5 if status == "budget" else 60))
    assert recording.status == status
    assert message in recording.message
    assert story(recording) == [("outer", ending), ("inner", ending)]


def test_the_step_budget_ends_an_endless_loop():
    recording = record(Request("while True: outer(int)", setup=FUNCTIONS, max_steps=50))
    assert (recording.status, len(recording.calls)) == ("budget", 50)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (Request("x = (\n1 +"), "syntax error in <code>, line"),
        (Request("1", setup="def"), "syntax error in <setup>, line 1"),
        (Request("import torch", setup="import sys; sys.modules['torch'] = None"), "has no torch"),
        (Request("1", python="no-such-python"), "is not an executable"),
        (Request("1", python="true"), "did not run as Python"),
        (Request(file=Path("no-such-script.py")), "cannot read no-such-script.py"),
    ],
)
def test_code_that_cannot_start_is_refused(request_, message):
    with pytest.raises(InputError, match=message):
        record(request_)


@pytest.mark.parametrize("code", ["from torch import nn", "import torch.nn", "import torch; torch.ones(1)"])
def test_a_folder_of_headers_is_not_taken_for_the_framework(tmp_path, code):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/library.h").touch()
    with pytest.raises(InputError, match="has no torch"):
        record(Request(code, setup=f"import sys; sys.path[:] = [{str(tmp_path)!r}, *sys.path[:4]]"))


@pytest.mark.parametrize(("warmup", "printed"), [(False, b"1\n"), (True, b"1\n2\n")])
def test_the_code_runs_twice_only_on_request(tmp_path, warmup, printed):
    with (tmp_path / "out").open("wb") as output:
        recording = record(
            Request("n += 1; print(n); outer(int)", setup=FUNCTIONS + "\nn = 0", warmup=warmup), output=output
        )
    assert (tmp_path / "out").read_bytes() == printed
    assert len(story(recording)) == 2


def test_threads_and_imports():
    code = "import decimal, threading; threading.Thread(target=lambda: (time.sleep(0.1), outer(int))).start()"
    recording = record(Request(code, setup=FUNCTIONS))
    assert story(recording) == [("outer", "returned"), ("inner", "returned")]
    assert not any("decimal" in frame.file or "importlib" in frame.file for frame in recording.frames)


def test_a_script_runs_as_python_would_run_it(tmp_path, run_command):
    (tmp_path / "program.py").write_text("def work(): pass\n")
    source = "import sys, program\r\nprogram.work()\r\nprint(__name__, sys.argv[1:], 'é')\r\n"
    (tmp_path / "main.py").write_bytes(source.encode("utf-8-sig"))
    done = run_command("--format", "json", "main.py", "--", "--size", "3")
    assert (done.returncode, done.stderr) == (0, "__main__ ['--size', '3'] é\n")
    assert [node["qualified"] for node in json.loads(done.stdout)["nodes"]] == ["program.work"]


def test_an_unbuilt_checkout_is_not_imported(tmp_path, run_command):
    (tmp_path / "torch" / "csrc").mkdir(parents=True)
    (tmp_path / "torch" / "__init__.py").touch()
    done = run_command("-c", "import sys; print('' in sys.path)")
    assert done.stderr == "False\n"


def test_save_and_load_show_the_same(run_command):
    ran = run_command("--setup", FUNCTIONS, "-c", "outer(lambda: 1 / 0)", "--save", "run.json")
    loaded = run_command("--load", "run.json")
    assert (ran.returncode, loaded.returncode) == (1, 0)
    assert "└ inner" in ran.stdout
    assert loaded.stdout == ran.stdout
    assert "child/" not in ran.stderr


@pytest.mark.parametrize(
    "words",
    [("--save", "missing/run.json"), ("--timeout", "nan"), ("--max-steps", "0"), ("--src", "missing")],
)
def test_bad_options_are_refused_before_the_code_runs(tmp_path, run_command, words):
    assert run_command("-c", "open('ran', 'w')", *words).returncode == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_process_outlives_opwalk(tmp_path, number):
    code = """
import signal, subprocess
signal.signal(signal.SIGINT, signal.SIG_IGN)
helper = subprocess.Popen(["sleep", "99"])
outer(lambda: (print(os.getpid(), helper.pid), time.sleep(99)))"""
    command = [sys.executable, "-m", "opwalk", "run", "--setup", FUNCTIONS, "-c", code]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as opwalk:
        started = opwalk.stderr.readline().split()
        opwalk.send_signal(number)
        shown, _ = opwalk.communicate(timeout=60)
    assert len(started) == 2
    eventually(lambda: all(map(is_gone, started)))
    eventually(lambda: not list(tmp_path.iterdir()))
    if number != signal.SIGKILL:
        assert opwalk.returncode == 130
        assert "inner" in shown
        assert "stopped here" in shown


@pytest.mark.parametrize(
    ("setup", "code", "is_noted"),
    [
        ("", "os.fork() or os._exit(0)", True),
        ("os.fork() or os._exit(0)", "pass", True),
        ("import subprocess", "subprocess.run('true')", True),
        ("", "os.getpid()", False),
    ],
)
def test_the_run_says_that_other_processes_went_unrecorded(setup, code, is_noted):
    recording = record(Request(code, setup=f"import os\n{setup}"))
    assert recording.notes == ["other processes were started, and ran unrecorded"] * is_noted
    assert not any(frame.library.startswith("json") for frame in recording.frames)


def test_the_program_can_import_opwalk_itself():
    code = (
        "import sys; assert not [m for m in sys.modules if m.startswith('opwalk')]; import opwalk.api.running"
    )
    assert record(Request(code)).status == "finished"
