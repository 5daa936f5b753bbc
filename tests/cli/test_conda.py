"""`--installed` where the headers are in the prefix, as conda-forge has them."""

import sysconfig
import venv
from pathlib import Path

import opwalk
import tiny
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.files.wheel import repository_path

PACKAGE = f"""
#- {terms.WHEEL.marker}
{tiny.split(tiny.BLEND)[terms.PYTORCH.marker]}
#- torch/__init__.py
//- torch/include/cpuinfo.h
inline void bundled() {{ }}
"""
PREFIX = """
//- include/c10/Inner.h
inline void inner() { }
//- include/ATen/Helper.h
#include <c10/Inner.h>
inline void helper() { inner(); }
//- include/ATen/ops/blend.h
inline void generated_entry_point() { }
//- include/zlib.h
inline void unrelated() { }
"""


def test_the_prefixs_headers_are_read(tmp_path, cli):
    venv.create(tmp_path, symlinks=True)
    tiny.write_tree(Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path})), PACKAGE)
    tiny.write_tree(tmp_path, PREFIX)
    python = tmp_path / "bin/python"
    with opwalk.open_index(opwalk.installed_source(python)) as index:
        headers = [repository_path(path) for _, path in index._store.files() if path.endswith(".h")]
    assert sorted(headers) == ["aten/src/ATen/Helper.h", "c10/Inner.h"]
    assert "inner" in cli("trace", "helper", "--all", "--installed", "--python", python).out
    assert "{ inner(); }" in cli("show", "helper", "--installed", "--python", python).out
