"""The recorder's events, as reftensor/_recorder.py describes them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import reftensor as rt
from engine_cases import DEVICES, exercise_every_operator
from reftensor import _recorder

SCHEMA = Path(__file__).parents[2] / "engine/ATen/native/native_functions.yaml"


@pytest.fixture
def record(tmp_path):
    def events_of(action, **options):
        path = tmp_path / "events"
        _recorder.start(path, **options)
        try:
            action()
        finally:
            _recorder.stop()
        return [json.loads(line) for line in path.read_text().splitlines()]

    return events_of


def only(kind, events):
    return [event for event in events if event["event"] == kind]


def test_a_move_to_cuda_shows_its_keys_tensors_and_bytes(record):
    x = rt.ones(3)
    events = record(lambda: x.to("cuda"))
    assert [(event["operator"], event["key"]) for event in only("dispatch", events)] == [
        ("aten::to.dtype_layout", "Autograd"),
        ("aten::_to_copy", "Autograd"),
        ("aten::_to_copy", "BackendSelect"),
        ("aten::_to_copy", "CUDA"),
        ("aten::empty", "BackendSelect"),
        ("aten::empty", "CUDA"),
        ("aten::copy_", "CUDA"),
    ]
    assert only("result", events)[-1]["tensors"] == [{"shape": [3], "dtype": "float32", "device": "cuda:0"}]
    assert [(e["bytes"], e["source"], e["destination"]) for e in only("copy", events)] == [
        (12, "cpu", "cuda:0")
    ]
    assert [(event["name"], event["key"]) for event in only("stub", events)] == [("copy_stub", "CUDA")]


def test_tensor_builds_on_the_cpu_and_then_moves(record):
    events = record(lambda: rt.tensor([1.0], device="cuda"))
    assert only("result", events)[0]["tensors"][0]["device"] == "cpu"
    assert only("copy", events)[0]["destination"] == "cuda:0"


@pytest.mark.parametrize("device", DEVICES)
def test_the_shared_exercise_reaches_every_operator(record, device):
    declared = {"aten::" + entry["func"].partition("(")[0] for entry in yaml.safe_load(SCHEMA.read_text())}
    events = record(lambda: exercise_every_operator(device))
    assert {event["operator"] for event in only("dispatch", events)} == declared


def test_frames_nest_even_when_an_exception_unwinds_them(record):
    def fail():
        with pytest.raises(RuntimeError):
            rt.ones(2, 2).cholesky()

    stack, deepest = [], 0
    for event in record(fail):
        if event["event"] == "enter":
            stack.append(event["address"])
            deepest = max(deepest, len(stack))
        elif event["event"] == "exit":
            assert stack.pop() == event["address"]
    assert (stack, deepest > 8) == ([], True)


@pytest.mark.parametrize("device", DEVICES)
def test_no_event_is_written_per_element(record, device):
    def work(size):
        x = rt.ones(size, size, device=device).transpose(0, 1)
        (x + x).mm(x).tril_().to(rt.int64).sum(0)

    small = len(record(lambda: work(2)))
    assert len(record(lambda: work(40))) == 2 * small


def test_the_limit_ends_a_recording(record):
    events = record(lambda: rt.ones(1), event_limit=5)
    assert (len(events), events[-1]["event"]) == (6, "truncated")


def test_events_survive_a_kill(tmp_path):
    code = "import os, sys, reftensor._recorder as r, reftensor; r.start(sys.argv[1]); reftensor.ones(1)"
    result = subprocess.run([sys.executable, "-c", f"{code}; os.kill(os.getpid(), 9)", tmp_path / "events"])
    assert result.returncode == -signal.SIGKILL
    assert "aten::fill_.Scalar" in (tmp_path / "events").read_text()


def test_an_unwritable_path_is_refused(tmp_path):
    with pytest.raises(RuntimeError, match="No such file"):
        _recorder.start(tmp_path / "missing" / "events")
