import subprocess
import sys

import pytest


@pytest.fixture
def run_command(tmp_path):
    """Runs `opwalk run` in an empty folder."""

    def run(*words, **options):
        command = [sys.executable, "-m", "opwalk", "run", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, **options)

    return run
