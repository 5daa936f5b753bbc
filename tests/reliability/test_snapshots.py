"""Snapshots stay whole, whichever thread asks and whatever happens to the files."""

import gc
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiny
from opwalk.api.workspace import Workspace
from opwalk.base.errors import ChangedError

BLEND = "aten/src/ATen/native/Blend.cpp"


@pytest.fixture
def workspace(tmp_path, cache):
    return Workspace.of(tiny.write_framework(tmp_path / "pytorch", tiny.BLEND))


def push_down(workspace):
    file = workspace.trees[0].root / BLEND
    file.write_text(f"\n{file.read_text()}")


def lines_cited(index):
    graph = index.trace("torch.smooth", unfold_all=True)
    return sorted(cited.line for cited in (*graph.nodes.values(), *graph.edges) if cited.file == BLEND)


def test_the_snapshot_is_the_same_one_until_something_changes(workspace):
    assert workspace.latest is None
    first = workspace.snapshot()
    assert workspace.snapshot() is first is workspace.latest
    push_down(workspace)
    assert workspace.latest is first
    assert workspace.snapshot() is workspace.latest is not first


def test_a_closed_snapshot_is_not_handed_out_again(workspace):
    with workspace.snapshot() as closed:
        expected = lines_cited(closed)
    assert lines_cited(workspace.snapshot()) == expected


def test_an_old_snapshot_keeps_its_graph_and_refuses_newer_text(workspace):
    old = workspace.snapshot()
    push_down(workspace)
    new = workspace.snapshot()
    assert [line + 1 for line in lines_cited(old)] == lines_cited(new) != []
    assert new.show("at::native::smooth")[0].text.startswith("Tensor smooth")
    with pytest.raises(ChangedError):
        old.show("at::native::smooth")


def test_a_snapshot_that_nobody_holds_lets_go_of_its_file(workspace):
    store = workspace.snapshot()._store
    push_down(workspace)
    workspace.snapshot()
    gc.collect()
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        store.nodes()


def test_threads_get_whole_answers_while_another_refreshes(workspace):
    first = workspace.snapshot()
    shifts, original, ended = {first: 0}, lines_cited(first), threading.Event()

    def edit():
        try:
            for shift in (1, 2):
                push_down(workspace)
                shifts[workspace.snapshot()] = shift
        finally:
            ended.set()

    def ask():
        answers, is_last = set(), False
        while not is_last:
            is_last = ended.wait(0.02)
            for index in (first, workspace.latest):
                assert index.search("blend") and index.callers("blend_elements").edges
                answers.add((index, tuple(lines_cited(index))))
        return answers

    with ThreadPoolExecutor(5) as threads:
        asking = [threads.submit(ask) for _ in range(4)]
        threads.submit(edit).result()
    answers = set().union(*(future.result() for future in asking))
    assert {0, 2} <= {shifts[index] for index, _ in answers}
    assert all(list(lines) == [line + shifts[index] for line in original] for index, lines in answers)
