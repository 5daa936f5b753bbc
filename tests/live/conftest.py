import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def torch_python():
    python = os.environ.get("OPWALK_TORCH_PYTHON")
    if not python:
        pytest.skip("set OPWALK_TORCH_PYTHON to an interpreter that has PyTorch")
    return os.path.expanduser(python)


@pytest.fixture
def run_command(tmp_path):
    """Runs `opwalk run` in an empty folder."""

    def run(*words, **options):
        command = [sys.executable, "-m", "opwalk", "run", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, **options)

    return run
