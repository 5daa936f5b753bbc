"""Indexing from any script and any thread."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiny
from opwalk import InputError, open_index
from opwalk.base import limits
from opwalk.store import pool
from reliability.support import fresh_snapshot, snapshot

SCRIPT = """
import os, sys
del sys.path[0]
import opwalk.store.rebuild, opwalk.files.survey, filelock
sys.path[:0] = ["", os.getcwd()]
os.register_at_fork(before=lambda: print("forked"))
print(opwalk.open_index(".").show("fade")[0].node.name)
"""


def test_a_script_needs_no_guard_and_workers_import_nothing_from_the_current_folder(framework, tmp_path):
    for name in ("pickle", "yaml", "tree_sitter", "zstandard", "opwalk"):
        (framework / f"{name}.py").write_text("raise SystemExit")
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        cwd=framework,
        env=os.environ | {"OPWALK_JOBS": "2"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.stdout, done.stderr) == ("fade\n", "")


def test_threads_index_two_trees_at_once_and_keep_the_time_limit(framework, tmp_path, monkeypatch):
    # No one function is slow, so the limit on parsing a body does not come into it.
    slow = tiny.write_framework(
        tmp_path / "slow", "//- native/Slow.cpp\n" + "void f() { g(h(1)); }\n" * 300_000
    )
    expected = fresh_snapshot(framework)
    monkeypatch.setattr(limits, "FILE_SECONDS", 0.5)
    with ThreadPoolExecutor(3) as threads:
        first, second, third = threads.map(snapshot, [framework, framework, slow])
    assert first == second == expected
    assert [warning[3] for warning in third[-1]] == ["skipped: it takes too long to analyse"]


def test_a_workers_error_or_death_reaches_the_caller(framework, monkeypatch):
    monkeypatch.setenv("OPWALK_JOBS", "2")
    tiny.write_tree(framework, "#- tools/autograd/derivatives.yaml\n- [")
    with pytest.raises(InputError, match=r"derivatives\.yaml"):
        open_index(framework)
    monkeypatch.setattr(pool, "_START", "")
    with pytest.raises(InputError, match="an indexing process died"):
        open_index(framework)
