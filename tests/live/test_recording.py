import json

import pytest

from opwalk.errors import InputError
from opwalk.live.recording import FORMAT, Call, Frame, Recording, load, save

RECORDING = Recording(
    "f('é')",
    "native",
    "torch",
    "2.6.0",
    "raised",
    "the code raised ValueError",
    ["a note"],
    [Frame("python", "f", "f", file="a.py", line=3), Frame("function", "g", "ns::g", aliases=("ns::h",))],
    [Call(0, None, 0, 0, 9, "raised"), Call(1, 0, 1, 2, 5, looped=True, detail="float32[2]")],
    {"lines": []},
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
        ({"status": "odd"}, "unexpected value 'odd'"),
        ({"frames": [{}]}, "'kind' is missing"),
        ({"calls": [[0, None]]}, "expected 8 fields"),
        ({"calls": [[0, 0, 0, 0, 0, "returned", False, ""]]}, "call 0 refers"),
        ({"calls": [[7, None, 0, 0, 0, "returned", False, ""]]}, "call 0 refers"),
        ({"calls": 3}, "damaged"),
    ],
)
def test_refuses(path, change, message):
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_cut_or_missing_file_is_named(path):
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match=r"run\.json is not a whole recording"):
        load(path)
    with pytest.raises(InputError, match="No such file"):
        load(path.with_name("other"))
