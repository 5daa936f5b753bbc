"""The servers run as subprocesses, on a copy of the engine that the tests may edit."""

import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from opwalk.api.workspace import Workspace, bundled_engine
from opwalk.store.database import index_path

OPWALK = [sys.executable, "-m", "opwalk"]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    copy = tmp_path_factory.mktemp("trees") / "my éngine"
    shutil.copytree(bundled_engine(), copy, ignore=shutil.ignore_patterns("*.so", "__pycache__", "build"))
    return copy


@pytest.fixture(scope="module")
def index_lock(engine):
    """While it is held, a server stays in the middle of indexing."""
    return FileLock(index_path(Workspace.of(engine).sources).with_suffix(".lock"), thread_local=False)


@pytest.fixture
def raw_server():
    """For what a client library would not send."""
    started = []

    def start(*words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        started.append(subprocess.Popen([*OPWALK, *map(str, words)], **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
