import json
import subprocess
import sys
from pathlib import Path

import pytest

import opwalk
from opwalk.api.running import load_recording
from opwalk.base.errors import InputError
from opwalk.base.handles import Handles
from opwalk.base.recording import Call, Frame, Recording
from opwalk.base.run import walk
from opwalk.features.live.files import FORMAT, load, save

RECORDING = Recording(
    "f('é\udcff')",
    "native",
    "torch",
    "2.6.0",
    "raised",
    "the code raised ValueError",
    ["a note"],
    Handles([], False),
    [Frame("python", "f", "f", file="a.py", line=3), Frame("function", "g", "ns::g", aliases=("ns::h",))],
    [Call(0, None, 0, 0, 9, "raised", False, ""), Call(1, 0, 1, 2, 5, "returned", True, "float32[2]")],
)


@pytest.fixture
def path(tmp_path):
    save(RECORDING, tmp_path / "run.json")
    return tmp_path / "run.json"


def test_round_trip(path):
    assert load(path) == RECORDING
    assert [entry.name for entry in path.parent.iterdir()] == ["run.json"]


def test_a_file_resaved_by_an_editor_is_the_same(path):
    pretty = json.dumps(json.loads(path.read_text()), indent=1).replace("\n", "\r\n")
    path.write_bytes(pretty.encode("utf-8-sig"))
    assert load(path) == RECORDING


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"opwalk_recording": FORMAT + 1}, "upgrade opwalk"),
        ({"opwalk_recording": None}, "is not a recording"),
        ({"status": "odd"}, "value 'odd'.*status"),
        ({"frames": [{}]}, "missing required field `kind`"),
        ({"calls": [[0, None]]}, r"length 8.*calls\[0\]"),
        ({"calls": [[0, 0, 0, 0, 0, "returned", False, ""]]}, "call 0 refers"),
        ({"calls": [[7, None, 0, 0, 0, "returned", False, ""]]}, "call 0 refers"),
        ({"handles": {"steps": [{"line": "7"}]}}, r"damaged.*handles\.steps\[0\]\.line"),
        ({"status": "\udcff"}, "damaged"),
        ({"calls": 3}, "damaged"),
    ],
)
def test_refuses(path, change, message):
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize("field", ["calls", "status", "plumbing"])
def test_a_lost_field_gets_no_default(path, field):
    path.write_text(path.read_text().replace(f'"{field}":', '"other":'))
    with pytest.raises(InputError, match=f"damaged.*missing required field `{field}`"):
        load(path)


def test_a_cut_or_missing_file_is_named(path):
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match=r"run\.json is not a whole recording"):
        load(path)
    with pytest.raises(InputError, match="No such file"):
        load(path.with_name("other"))


@pytest.mark.parametrize("content", [b"print({})\n", b'{"lr": 1}', b"PK\x03\x04\xff{"])
def test_another_file_is_refused_before_the_code_runs(tmp_path, cli, content):
    (tmp_path / "precious").write_bytes(content)
    result = cli("run", "--save", tmp_path / "precious", "-c", f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert (result.code, "not a recording" in result.err) == (2, True)
    assert [(entry.name, entry.read_bytes()) for entry in tmp_path.iterdir()] == [("precious", content)]


def test_replacing_keeps_the_mode_and_the_link(path):
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    assert save(Recording("new"), link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, load(path).code) == (True, 0o640, "new")


def test_a_good_recording_outlasts_a_run_that_fails(path, cli):
    assert cli("run", "--save", path, "-c", "'good'").code == 0
    failed = cli("run", "--save", path, "-c", "1 / 0")
    assert (failed.code, "not saved" in failed.err, load(path).code) == (1, True, "'good'")


def test_an_empty_file_and_a_pipe_take_a_recording(tmp_path, run_command):
    (tmp_path / "empty").touch()
    assert save(RECORDING, tmp_path / "empty")
    assert '"opwalk_recording"' in run_command("--load", "empty", "--save", "/dev/stdout").stdout


def test_a_released_recording_is_loaded_and_joined_through_the_api():
    recording = load_recording(str(Path(__file__).parents[2] / "fixtures/released/1/engine.recording.json"))
    with opwalk.open_index() as index:
        run = index.join(recording)
        other = index.join(RECORDING)
    files = {step.node.name: step.node.file for _, step in walk(run.roots, lambda step: step.is_main)}
    assert files["copy_kernel_cuda"].endswith("cuda/Copy.cu")
    assert (other.trees, "is not the source of torch" in other.warnings[0]) == ((), True)


def test_importing_opwalk_loads_nothing_for_recordings():
    code = "import opwalk, sys; print([m for m in sys.modules if 'live' in m or 'recording' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
