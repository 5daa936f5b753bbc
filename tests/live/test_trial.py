"""`run` with a described call, and where the run differs from the prediction."""

import ast
import os
import sys
from pathlib import Path

import pytest

from opwalk import open_index
from opwalk.api import running
from opwalk.base.recording import Request
from opwalk.features.live.trial import _hoist_operands
from opwalk.view.comparison import difference_text, ending_text


@pytest.mark.parametrize(
    ("call", "code", "operands"),
    [
        (
            "F.pad(f32[2].t(), (1, n), mode='x')",
            "_[0](_[1], (1, _[2]), mode='x')",
            ["F.pad", "f32[2].t()", "n"],
        ),
        ("f32[4][1:, i64[2]] = f32[1]", "_[0][1:, _[1]] = _[2]", ["f32[4]", "i64[2]", "f32[1]"]),
        ("f32[4] += 2", "_[0] += 2", ["f32[4]"]),
        ("-f32[4].sum()", "-_[0]", ["f32[4].sum()"]),
    ],
)
def test_only_the_outermost_call_is_left_to_record(call, code, operands):
    statement = ast.parse(call).body[0]
    assert _hoist_operands(statement) == operands
    assert ast.unparse(statement).replace("_operands", "_") == code


def test_a_call_is_built_run_and_found_as_predicted(cli):
    ran = cli("run", "f32[2, 3] @ f32[3, 4]", "--device", "cuda", "--format", "json").json()
    names = [node["name"] for node in ran["nodes"]]
    assert "gemm_kernel" in names and "aten::ones" not in names
    assert ran["run"]["code"] == "f32[2, 3] @ f32[3, 4]"
    assert ran["prediction"]["differences"] == [] and ran["prediction"]["confirmed"] >= 4
    assert ran["prediction"]["result"] == {"dtype": "float32", "shape": [2, 4]}


def test_a_square_matrix_can_be_factorised_and_a_failure_can_be_predicted(cli):
    assert "it returned float64 of shape [3, 3], as predicted" in cli("run", "f64[3, 3].cholesky()").out
    outcome = cli("run", "-c", "f32[2, 3] @ f32[2, 3]")
    assert outcome.code == 1 and "it raised, as predicted" in outcome.out


def test_a_run_that_goes_another_way_shows_where():
    with open_index() as index:
        trial = running.try_call(index, Request("f32[2, 3] @ f32[3, 4]"), running.record, device="cpu")
        other = index.trace("f32[2, 3] @ f32[3, 5]", device="cuda")
        comparison = running.compare(
            trial._replace(prediction=other, unfolded=other), index.join(trial.recording)
        )
    assert [*map(difference_text, comparison.differences)] == [
        "predicted, but did not run: mm_out_cuda from aten::mm",
        "ran, but was not predicted: mm_out_cpu from aten::mm",
    ]
    assert ending_text(comparison).endswith("[2, 4], but the prediction was float32 of shape [2, 5]")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["f32[n, 2] + x"], "nothing is known of n, x"),
        (["f32[2", "+", "1"], "as one argument"),
        (["x.to(device)"], "describe them"),
        (["f32[2] + 1", "--setup", "1 / 0"], "operands cannot be made: the setup raised ZeroDivisionError"),
        (["f32[2] +"], "cannot be read"),
        (["-c", "1 + 1", "--device", "cuda"], "apply to a described call"),
        (["missing (1).py"], "cannot read missing (1).py"),
    ],
)
def test_what_cannot_be_run_is_refused(cli, words, message):
    outcome = cli("run", *words)
    assert outcome.code == 2 and message in outcome.err


def test_pytorch_is_found_on_the_path_and_given_the_assumptions(cli, corpus, torch_python, monkeypatch):
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(Path(sys.executable).parent), str(Path(torch_python).parent)])
    )
    call, source = "F.conv2d(f32[8, 3, 8, 8], f32[4, 3, 3, 3])", corpus.path()
    words = ["--assume", "mkldnn.enabled=false", "--operators", "--src", source, "--format", "json"]
    ran = cli("run", call, *words).json()
    names = {node["name"] for node in ran["nodes"]}
    assert "aten::_slow_conv2d_forward" in names and "aten::mkldnn_convolution" not in names
    assert (ran["prediction"]["differences"], ran["prediction"]["ends_alike"]) == ([], True)
