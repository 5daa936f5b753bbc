"""The engine and real PyTorch define the same C++ names, and must still be able to share a process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import reftensor as rt

CODE = """
import sys
if sys.implementation.cache_tag != "{tag}":
    sys.exit(77)
import {first}, {second}
for library in (torch, reftensor):
    x = library.tensor([1.0, 2.0], requires_grad=True)
    (x.to(library.float64) * x).sum().backward()
    try:
        x.view(3)
    except RuntimeError:
        print(x.grad.tolist())
"""


@pytest.mark.parametrize(("first", "second"), [("torch", "reftensor"), ("reftensor", "torch")])
def test_both_compute_and_raise_in_one_process(torch_python, tmp_path, first, second):
    # An editable install keeps the package in two folders.
    (tmp_path / "reftensor").mkdir()
    for path in {entry.name: entry for folder in rt.__path__ for entry in Path(folder).iterdir()}.values():
        (tmp_path / "reftensor" / path.name).symlink_to(path)
    command = [torch_python, "-c", CODE.format(first=first, second=second, tag=sys.implementation.cache_tag)]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    if result.returncode == 77:
        pytest.skip("OPWALK_TORCH_PYTHON is a version of Python that the engine was not built for")
    assert result.stdout == "[2.0, 4.0]\n" * 2, result.stderr
