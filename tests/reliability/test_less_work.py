"""An answer indexes only what it needs, and is the same whatever has been indexed."""

import os
import shutil
import time

import pytest

import tiny
from opwalk import open_index
from opwalk.api.workspace import Workspace, bundled_engine
from opwalk.files import listing
from opwalk.store import late, update
from opwalk.store.linking import Linker
from reliability.support import fresh_snapshot, snapshot

ROUTES = [
    lambda index: index.trace("Tensor.to", device="cuda"),
    lambda index: index.trace("f32[2, 3] @ f32[3, 4]"),
    lambda index: index.trace("Tensor.mm", device="cpu", backward=True),
    lambda index: index.trace("Tensor.add", unfold_all=True),
    lambda index: index.table("add.Tensor"),
    lambda index: index.show("copy_kernel_cuda"),
]


@pytest.fixture
def puts_off(monkeypatch, cache):
    monkeypatch.setattr(update, "_FEW", 0)


@pytest.fixture
def linked(monkeypatch):
    """The files whose bodies have been linked in this process."""
    files, link = [], Linker.link

    def watched(linker, file, *, with_bodies):
        files.extend([file] * with_bodies)
        return link(linker, file, with_bodies=with_bodies)

    monkeypatch.setattr(Linker, "link", watched)
    return files


def answer(root, question):
    """With the total of each phase of indexing that it took."""
    phases = {}
    found = Workspace.of(root).answer(question, lambda label, _, total: phases.update({label: total}))
    return found, phases


def test_a_route_needs_no_whole_index_and_is_the_same_without_one(puts_off):
    first, phases = zip(*(answer(bundled_engine(), route) for route in ROUTES), strict=True)
    again = [answer(bundled_engine(), route)[0] for route in ROUTES]
    assert "Reading" in phases[0] and not any("Linking" in each for each in phases)
    with open_index() as index:
        assert list(first) == again == [route(index) for route in ROUTES]


@pytest.mark.parametrize(
    "question",
    [
        lambda index: index.callers("blend_elements"),
        lambda index: index.show("cublasSgemm"),
        lambda index: index.search("blnd"),
        lambda index: index.explain("RuntimeError: the blend has curdled"),
        lambda index: index.contents()._replace(is_refreshed=False),
    ],
)
def test_a_question_about_the_whole_graph_finishes_the_index(framework, puts_off, question):
    source = 'void a() { cublasSgemm(); TORCH_CHECK(false, "the blend has curdled"); }'
    tiny.write_tree(framework, f"//- native/A.cpp\n{source}")
    found, phases = answer(framework, question)
    assert "Linking" in phases
    assert answer(framework, question) == (found, {})
    assert snapshot(framework) == fresh_snapshot(framework)


def trace_fade(index):
    return index.trace("torch.blend", device="cpu")


def test_what_a_route_linked_is_kept_even_through_an_edit_elsewhere(framework, puts_off, linked):
    expected, _ = answer(framework, trace_fade)
    assert 0 < len(linked) < 8
    linked.clear()
    assert answer(framework, trace_fade)[0] == expected
    tiny.write_tree(framework, "//- native/New.cpp\nvoid unrelated() { nothing_at_all(); }")
    assert answer(framework, trace_fade)[0] == expected
    assert not linked


def test_kept_links_that_are_damaged_are_made_again(framework, puts_off, cache):
    expected, _ = answer(framework, trace_fade)
    notes = list(cache.glob("*.links/*"))
    for note in notes:
        note.write_bytes(note.read_bytes()[:-40] + bytes(40))
    assert notes and answer(framework, trace_fade)[0] == expected


def test_an_answer_that_links_many_files_finishes_the_index_instead(framework, puts_off, monkeypatch):
    monkeypatch.setattr(late, "_MOST_FILES", 1)
    found, phases = answer(framework, trace_fade)
    assert "Linking" in phases and found == trace_fade(open_index(framework))


@pytest.mark.parametrize("make", [shutil.copytree, shutil.move])
def test_a_second_checkout_reads_only_the_files_that_differ(framework, tmp_path, make):
    snapshot(framework)
    second = tmp_path / "second"
    make(framework, second)
    file = second / "aten/src/ATen/native/Fade.cpp"
    file.write_text(file.read_text().replace("pick(self, 0.5)", "pick(self, 100)"))
    assert answer(second, trace_fade)[1]["Reading"] == 1
    assert snapshot(second) == fresh_snapshot(second)


def test_another_checkouts_damage_is_not_copied(framework, tmp_path, cache):
    snapshot(framework)
    (file,) = cache.glob("*.sqlite")
    file.write_bytes(file.read_bytes().replace(b"blend_kernel", b"bland_kernel"))
    second = shutil.copytree(framework, tmp_path / "second")
    assert snapshot(second) == fresh_snapshot(second)


def test_a_new_file_is_seen_in_a_folder_that_was_trusted_by_its_stamp(framework, monkeypatch):
    monkeypatch.setattr(listing, "_COARSEST_TICK_NS", 0)
    time.sleep(0.02)  # a tick of the file system's clock
    snapshot(framework)
    folder = framework / "aten/src/ATen/native"
    status = folder.stat()
    tiny.write_tree(framework, "//- native/New.cpp\nvoid novel() {}")
    os.utime(folder, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert open_index(framework).show("novel")
