"""`--operators` on a stock PyTorch wheel, named by OPWALK_TORCH_PYTHON."""

from types import SimpleNamespace

import pytest

from opwalk.api.running import record
from opwalk.base.recording import Request
from opwalk.features.live.supervisor import Supervisor

SETUP = """
import threading, torch
x = torch.ones(2)
meta, sparse = x.to("meta"), x.to_sparse()
def work():
    with torch.profiler.record_function("mine"):
        x.exp()
        with torch.profiler.record_function("inner"):
            x.sin()
    x.cos()
def spin():
    while True:
        try:
            x + x
        except BaseException:
            pass
"""
# Importing PyTorch takes seconds, so one run holds most cases.
CODE = """
work()
thread = threading.Thread(target=x.tanh); thread.start(); thread.join()
meta.t(); sparse.clone()
try: x * torch.ones(3)
except RuntimeError: pass
spin()
"""


@pytest.fixture(scope="module")
def request_(torch_python):
    return lambda code, **options: Request(
        code, setup=SETUP, python=torch_python, operators_only=True, **options
    )


@pytest.fixture(scope="module")
def recording(request_):
    return record(request_(CODE, max_steps=3000, timeout=600))


def calls_of(recording, name):
    return [call for call in recording.calls if recording.frames[call.frame].qualified.split(".")[0] == name]


def callers(recording, name):
    call, names = calls_of(recording, name)[0], []
    while call.parent is not None:
        call = recording.calls[call.parent]
        names.insert(0, recording.frames[call.frame].qualified)
    return names


def test_a_loop_of_operators_alone_is_held_to_the_step_budget(recording):
    assert (recording.status, len(recording.calls)) == ("budget", 3000)
    assert "3,000 calls" in recording.message
    assert callers(recording, "aten::add") == ["spin"]
    assert calls_of(recording, "spin")[0].ending == "unfinished"


def test_a_named_range_holds_its_body(recording):
    assert callers(recording, "aten::exp") == ["work", "mine", "Tensor.exp"]
    assert callers(recording, "aten::sin") == ["work", "mine", "inner", "Tensor.sin"]
    assert callers(recording, "aten::cos") == ["work", "Tensor.cos"]


def test_another_thread_is_shown_or_noted(recording):
    shown = [call.thread != 0 for call in calls_of(recording, "aten::tanh")]
    noted = ["other threads" in note for note in recording.notes]
    assert shown + noted == [True]


def test_only_a_dense_cpu_call_that_returned_vouches_for_its_kernel(recording):
    names = "aten::exp", "aten::t", "aten::clone", "aten::mul"
    assert [recording.frames[calls_of(recording, name)[0].frame].key for name in names] == [None, "", "", ""]


def test_the_codes_own_profiler_works_and_the_run_says_so(request_):
    code = (
        "x.exp()\nwith torch.profiler.profile() as own: x.neg()\nassert own.events()[0].name == 'aten::neg'"
    )
    recording = record(request_(code))
    assert recording.status == "finished"
    assert "a profiler of its own" in recording.notes[0]
    assert calls_of(recording, "aten::exp")


def test_after_a_crash_the_run_says_that_only_python_frames_remain(request_):
    recording = record(request_("work(); import os; os.kill(os.getpid(), 9)"))
    assert (recording.status, len(calls_of(recording, "work"))) == ("crashed", 1)
    assert "only Python frames remain" in recording.notes[-1]


@pytest.mark.parametrize(("method", "stops"), [("profiler", True), ("native", False)])
def test_the_timeout_covers_the_export_of_what_the_profiler_holds(method, stops):
    transcript = SimpleNamespace(method=method, phase="recording", steps=lambda: 400_000)
    message = Supervisor(None, transcript, Request(timeout=5), print, bool)._over_budget()
    assert ("--timeout" in message) == stops
