"""A traced program starts and ends as it does under plain Python."""

import signal
import subprocess
import sys

import pytest

from live.test_session import FUNCTIONS, eventually, story
from opwalk.api.running import record
from opwalk.base.recording import Request
from opwalk.features.live import supervisor

LATE_WORK = """
import atexit, concurrent.futures, multiprocessing, sys, threading, time, weakref
def save(name):
    with open(name, "w") as stream:
        time.sleep(0.2)
        stream.write("whole")
if __name__ == "__main__":
    for method in ("fork", "spawn"):
        multiprocessing.get_context(method).Process(target=save, args=(method,)).start()
    pool = concurrent.futures.ProcessPoolExecutor(1)
    pool.submit(save, "pool")
    atexit.register(save, "atexit")
    weakref.finalize(save, save, "finalize")
    threading.Thread(target=lambda: (threading.main_thread().join(), save("thread"))).start()
    unclosed = open("unclosed", "w")
    unclosed.write("whole")
"""


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("last_line", "status"), [("", "finished"), ("1 / 0", "raised")])
def test_work_left_for_the_end_is_done(tmp_path, last_line, status):
    (tmp_path / "main.py").write_text(f"{LATE_WORK}    {last_line}\n")
    assert record(Request(file=tmp_path / "main.py")).status == status
    names = "fork", "spawn", "pool", "atexit", "finalize", "thread", "unclosed"
    assert [name for name in names if (tmp_path / name).read_text() != "whole"] == []


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("atexit.register(time.sleep, 99)", "budget", "stopped after 0.3 s"),
        ("multiprocessing.Process(target=time.sleep, args=(99,)).start()", "budget", "stopped after 0.3 s"),
        ("atexit.register(os._exit, 3)", "raised", "status 3 after the code had ended"),
        ("atexit.register(os.kill, os.getpid(), 9)", "crashed", "SIGKILL"),
        ("exit('')", "raised", "exit('')"),
    ],
)
def test_an_end_that_goes_wrong_is_no_success(code, status, message):
    timeout = 0.3 if status == "budget" else 60
    recording = record(Request(code, setup="import atexit, multiprocessing, os, time", timeout=timeout))
    assert recording.status == status
    assert message in recording.message


def test_forks_keep_their_status_and_the_exception_hook_runs(tmp_path):
    code = """
import os, sys
if not os.fork(): sys.exit(7)
status = os.waitstatus_to_exitcode(os.wait()[1])
sys.excepthook = lambda *report: open("seen", "w").write(f"{status} {report[2].tb_frame.f_code.co_filename}")
1 / 0"""
    assert record(Request(code)).status == "raised"
    assert (tmp_path / "seen").read_text() == "7 <code>"


def test_a_process_left_running_on_purpose_goes_on(tmp_path):
    waiter = "for _ in $(seq 600); do [ -e go ] && break; sleep 0.05; done; touch done"
    assert (
        record(Request(f"import subprocess; subprocess.Popen({waiter!r}, shell=True)")).status == "finished"
    )
    (tmp_path / "go").touch()
    eventually((tmp_path / "done").exists)


def test_the_program_sees_no_thread_of_opwalks():
    assert record(Request("import threading; assert threading.active_count() == 1")).status == "finished"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_program_gets_the_signal_that_stops_the_run(tmp_path, number):
    code = f"""
import signal
signal.signal({int(number)}, lambda *_: (open("saved", "w").close(), exit()))
outer(lambda: (print(), time.sleep(99)))"""
    command = [sys.executable, "-m", "opwalk", "run", "--setup", FUNCTIONS, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as opwalk:
        opwalk.stderr.readline()
        opwalk.send_signal(number)
        shown, _ = opwalk.communicate(timeout=60)
    assert (opwalk.returncode, (tmp_path / "saved").exists()) == (130, True)
    assert "stopped here" in shown


def test_a_program_that_swallows_the_signal_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "_GRACE", 0.1)
    code = "import signal, time; signal.signal(2, lambda *_: 0); open('ready', 'w'); time.sleep(99)"
    recording = record(Request(code), cancelled=(tmp_path / "ready").exists)
    assert recording.message.startswith("interrupted, and killed")


def test_the_programs_folder_is_for_its_own_imports_only(tmp_path):
    (tmp_path / "ast.py").write_text("open('ran', 'w')")
    (tmp_path / "glob.py").write_text("mine = 1")
    assert "ZeroDivisionError" in record(Request("import glob; x = glob.mine / 0")).message
    assert not (tmp_path / "ran").exists()


def test_the_tour_imports_nothing_from_the_current_folder(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("PYTHONPATH", ":")
    for name in ("pickle", "numpy", "json", "reftensor"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the current folder')")
    answers = cli("tour", "1", "--format", "json")
    assert (answers.code, "current folder" in answers.out) == (0, False)


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("a.py --save r.json -- --x", ["--x"]),
        ("a.py one --all -- two -- --all", ["one", "two", "--", "--all"]),
        ("--all -- a.py --x", ["--x"]),
        ("-c exec(open('a.py').read()) -- --x", ["--x"]),
    ],
)
def test_what_follows_two_dashes_is_the_programs(tmp_path, cli, words, arguments):
    (tmp_path / "a.py").write_text(f"import sys; assert sys.argv[1:] == {arguments}")
    assert cli("run", *words.split()).code == 0


def test_a_displaced_profile_function_is_reported_and_draws_no_false_call():
    code = """
import sys
def pause(): ours = sys.getprofile(); sys.setprofile(None); return ours
sys.setprofile(pause())
outer(int)"""
    recording = record(Request(code, setup=FUNCTIONS))
    assert "sys.setprofile" in recording.notes[0]
    assert [name for name, _ in story(recording)] == ["pause", "outer", "inner"]
    assert [call.parent for call in recording.calls] == [None, None, 1]
    threads = "import threading; threading.Thread(target=outer, args=(int,)).start()"
    assert record(Request(threads, setup=FUNCTIONS)).notes == []
