"""Fixtures for every test. Real trees come from OPWALK_CORPUS, and PyTorch from OPWALK_TORCH_PYTHON."""

import itertools
import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from opwalk import open_index
from opwalk.cli import main
from opwalk.evaluate.interpreter import Interpreter

pytest.register_assert_rewrite("tiny")

import tiny  # noqa: E402

_USERS_CACHE = os.environ.get("OPWALK_CACHE")


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """No test sees the user's indexes, chosen trees or terminal size, nor misses an evaluator's fault."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPWALK_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("OPWALK_SRC", "COLUMNS", "LINES"):
            patch.delenv(name, raising=False)
        patch.setattr(Interpreter, "is_strict", True)
        yield


@pytest.fixture
def index_of(tmp_path):
    """`index_of(framework, *extensions)` writes tiny trees and opens them; a None framework is left out."""
    numbers = itertools.count()
    with ExitStack() as opened:

        def build(framework, *extensions):
            folder = tmp_path / f"trees{next(numbers)}"
            roots = [] if framework is None else [tiny.write_framework(folder / "pytorch", framework)]
            roots += [tiny.write_tree(folder / f"ext{at}", source) for at, source in enumerate(extensions, 1)]
            return opened.enter_context(open_index(*roots))

        yield build


@pytest.fixture(scope="module")
def root(request, tmp_path_factory):
    """The folder of the tiny framework in the test module's `TREE`. Shared, so leave it as it is."""
    return tiny.write_framework(tmp_path_factory.mktemp("tree"), request.module.TREE)


@pytest.fixture(scope="module")
def index(root):
    with open_index(root) as opened:
        yield opened


@pytest.fixture(scope="session")
def blend_tree(tmp_path_factory):
    """The folder of `tiny.BLEND`. Shared, so leave it as it is."""
    return tiny.write_framework(tmp_path_factory.mktemp("blend"), tiny.BLEND)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """`cli("trace", name, "--src", root)` runs the command line in this process."""

    def run(*words):
        capsys.readouterr()
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


class Corpus:
    """Real source trees. Their indexes outlive the test run, since a cold one takes half a minute."""

    PYTORCH = "pytorch-2.6.0"
    VISION = "vision-0.21.0"

    def __init__(self, folder, cache):
        self.cache = cache  # the OPWALK_CACHE for a command that is run on these trees
        self.opened = {}
        self._folder = folder

    def path(self, name=PYTORCH):
        if not (self._folder / name).is_dir():
            pytest.skip(f"OPWALK_CORPUS holds no {name}")
        return self._folder / name

    def index(self, *names):
        """PyTorch's by default. Shared, so do not close it."""
        roots = tuple(self.path(name) for name in names or [self.PYTORCH])
        if roots not in self.opened:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("OPWALK_CACHE", str(self.cache))
                self.opened[roots] = open_index(*roots)
        return self.opened[roots]


@pytest.fixture(scope="session")
def lasting_cache(pytestconfig):
    """An OPWALK_CACHE that outlives the test run, for real trees only."""
    return _USERS_CACHE or pytestconfig.rootpath / ".pytest_cache" / "indexes"


@pytest.fixture(scope="session")
def corpus(lasting_cache):
    if not os.environ.get("OPWALK_CORPUS"):
        pytest.skip(f"set OPWALK_CORPUS to a folder that holds {Corpus.PYTORCH} and {Corpus.VISION}")
    trees = Corpus(Path(os.environ["OPWALK_CORPUS"]).expanduser(), lasting_cache)
    yield trees
    for index in trees.opened.values():
        index.close()


@pytest.fixture(scope="session")
def torch_python():
    python = os.environ.get("OPWALK_TORCH_PYTHON")
    if not python:
        pytest.skip("set OPWALK_TORCH_PYTHON to an interpreter that has PyTorch")
    return os.path.expanduser(python)
