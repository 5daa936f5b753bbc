"""The generator, on a copy of the engine with one YAML entry added."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ENGINE = Path(__file__).parents[2] / "engine"


@pytest.fixture
def generate(tmp_path):
    def with_entry(entry):
        engine = shutil.copytree(ENGINE, tmp_path / "engine", ignore=shutil.ignore_patterns("reftensor"))
        with (engine / "ATen/native/native_functions.yaml").open("a") as schema:
            schema.write(f"\n- func: {entry}\n")
        command = [sys.executable, "-m", "codegen", tmp_path / "out"]
        return subprocess.run(command, cwd=engine, capture_output=True, text=True)

    return with_entry


def test_one_entry_gives_an_operator_every_entry_point(generate, tmp_path):
    assert generate("square(Tensor self) -> Tensor\n  variants: function, method").returncode == 0
    expected = {
        "ATen/core/TensorBody.h": "at::Tensor square() const;",
        "ATen/Functions.h": "return at::_ops::square::call(self);",
        "ATen/RegisterCompositeImplicitAutograd.cpp": "return at::native::square(self);",
        "python/python_torch_functions.cpp": 'def(tensor_base, "square"',
    }
    for name, line in expected.items():
        assert line in (tmp_path / "out" / name).read_text()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("f(Tensor self)", "expected `name.overload(arguments)"),
        ("f(Tensor[] all) -> Tensor", "cannot handle the argument `Tensor[] all`"),
        ("f(Tensor self) -> Tensor\n  dispatch: {MPS: f}", "unknown dispatch key MPS"),
        ("f(Tensor self) -> Tensor\n  variant: method", "unknown field variant"),
        ("f(Tensor self) -> Tensor\n  structured_delegate: clone", "clone is not structured"),
        ("clone(Tensor self) -> Tensor", "declared twice"),
    ],
)
def test_a_bad_entry_gets_one_line(generate, entry, message):
    result = generate(entry)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr
