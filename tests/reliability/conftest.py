import pytest

from reliability.support import write_trees


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OPWALK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def trees(tmp_path, cache):
    return write_trees(tmp_path)


@pytest.fixture
def framework(trees):
    return trees[0]
