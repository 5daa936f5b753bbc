import pytest

import tiny
from opwalk import open_index
from traces import PROFILED


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tiny.write_framework(tmp_path_factory.mktemp("profiled"), PROFILED)


@pytest.fixture(scope="package")
def index(root):
    with open_index(root) as opened:
        yield opened
