"""Whatever happens to the index or to the process that writes it, the next answer is right."""

import errno
import fcntl
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

import tiny
from opwalk import open_index
from opwalk.files.cache import locked
from opwalk.files.listing import stamp_of
from opwalk.store import database, notes
from opwalk.store.packing import pack
from opwalk.store.update import Update
from reliability.support import finish, fresh_snapshot, snapshot, start

EDIT = "//- native/New.cpp\nnamespace at::native { Tensor novel(const Tensor& x) { return x.smooth(); } }"


def on_phase(label, action):
    """A prelude that does `action` when that phase of indexing reports progress."""
    return (
        "import contextlib, opwalk.cli.common as common\n"
        "common.progress_display = lambda: contextlib.nullcontext("
        f"lambda label, *_: label == {label!r} and {action})"
    )


def index_file(cache):
    (file,) = cache.glob("*.sqlite")
    return file


@pytest.mark.parametrize(("phase", "jobs", "is_warm"), [("Reading", "2", False), ("Linking", "1", True)])
def test_a_kill_during_indexing(framework, cache, phase, jobs, is_warm):
    if is_warm:
        snapshot(framework)
        before = index_file(cache).read_bytes()
    tiny.write_tree(framework, EDIT)
    kill = on_phase(phase, "os.kill(os.getpid(), signal.SIGKILL)")
    # This also waits for the workers, which hold the pipes open until they exit.
    assert (
        finish(start("index", "--src", framework, prelude=kill, environment={"OPWALK_JOBS": jobs}))[0] == -9
    )
    assert not is_warm or index_file(cache).read_bytes() == before
    assert snapshot(framework) == fresh_snapshot(framework)
    assert not list(cache.glob("*draft*"))


def test_ctrl_c_ends_quietly(framework, cache):
    interrupt = on_phase("Reading", "os.killpg(0, signal.SIGINT)")
    restore = "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = start(
        "index", "--src", framework, prelude=restore + interrupt, environment={"OPWALK_JOBS": "2"}
    )
    assert finish(process) == (128 + signal.SIGINT, "", "")
    assert not list(cache.glob("*draft*"))


def test_a_closed_pipe_ends_quietly(framework):
    reading, writing = os.pipe()
    os.close(reading)
    process = start("export", "--src", framework, stdout=writing)
    os.close(writing)
    assert finish(process) == (128 + signal.SIGPIPE, None, "")


def test_output_that_cannot_be_written_is_an_error(framework, tmp_path):
    snapshot(framework)
    with (tmp_path / "out.json").open("w") as out:
        options = {"prelude": size_cap(100), "stdout": out, "environment": {"PYTHONUNBUFFERED": ""}}
        code, _, err = finish(start("export", "--src", framework, **options))
    assert code == 2 and "File too large" in err


def test_a_terminal_that_is_not_utf8_gets_its_answer(framework):
    process = start("trace", "Tensor.blend", "--src", framework, environment={"PYTHONIOENCODING": "ascii"})
    code, out, _ = finish(process)
    assert code == 0 and "blend_kernel" in out


def size_cap(size):
    """Past it, writes fail as they do on a full disk."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_full_disk(framework, cache, is_warm):
    if is_warm:
        snapshot(framework)
    before = {file: file.read_bytes() for file in cache.glob("*.sqlite")}
    tiny.write_tree(framework, EDIT)
    code, out, err = finish(start("trace", "novel", "--src", framework, prelude=size_cap(60_000)))
    assert (code, out) == (2, "") and "cannot write the index" in err and "OPWALK_CACHE" in err
    assert {file: file.read_bytes() for file in (*cache.glob("*.sqlite"), *cache.glob("*draft*"))} == before
    assert snapshot(framework) == fresh_snapshot(framework)


def test_a_cache_folder_that_cannot_be_made(framework, cache, cli):
    cache.write_text("a file")
    outcome = cli("index", "--src", framework)
    assert outcome.code == 2 and "OPWALK_CACHE picks another folder" in outcome.err


def test_several_processes_at_once(trees):
    slow = on_phase("Linking", "__import__('time').sleep(0.01)")
    words = ["export", "--src", trees[0], "--src", trees[1]]
    answers = [finish(process) for process in [start(*words, prelude=slow) for _ in range(3)]]
    assert answers[0][0] == 0 and answers[0] == answers[1] == answers[2]
    assert snapshot(*trees) == fresh_snapshot(*trees)


def test_an_open_index_is_not_disturbed_by_a_refresh(framework):
    expected = fresh_snapshot(framework)[1]
    with open_index(framework) as index:
        (framework / "aten/src/ATen/native/Fade.cpp").unlink()
        assert snapshot(framework)[1] != expected
        assert index.export().edges == expected


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "one byte short": lambda data: data[:-1],
    "not a database": lambda data: b"junk" * (len(data) // 4),
    "pages zeroed": lambda data: data[:8192] + bytes(len(data) - 8192),
    "a name changed": lambda data: data.replace(b"blend_kernel", b"bland_kernel"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_rebuilt(framework, cache, damage):
    expected, file = snapshot(framework), index_file(cache)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert snapshot(framework) == expected


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_that_keeps_the_files_time_gives_no_wrong_answer(framework, cache, damage, is_edited):
    snapshot(framework)
    file = index_file(cache)
    status = file.stat()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    if is_edited:
        tiny.write_tree(framework, EDIT)
    assert snapshot(framework) == fresh_snapshot(framework)


@pytest.mark.parametrize("older", ["reader", "linker"])
def test_an_index_from_an_older_opwalk_is_rebuilt(framework, cache, older):
    expected, file = snapshot(framework), index_file(cache)
    connection, state = database.open_trusted(file)
    connection.close()
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("DELETE FROM edges")
        stale = pack([state._replace(**{older: "older"})])
        connection.execute("UPDATE state SET value = ?", (stale,))
    with file.open("rb+") as opened:
        notes.write_checksum(opened)
    assert snapshot(framework) == expected


def test_a_header_saved_in_the_middle_of_indexing(framework, monkeypatch):
    header, read = framework / "aten/src/ATen/native/Macros.h", Update._read

    def save_and_read(*arguments):
        header.write_text(header.read_text().replace("self.smooth()", "self.blend(self)"))
        read(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Update, "_read", save_and_read)
        snapshot(framework)
    assert snapshot(framework) == fresh_snapshot(framework)


def test_a_read_only_tree_works_and_is_never_written_to(framework, cli):
    def state():
        return {path: path.stat().st_ctime_ns for path in (framework, *framework.rglob("*"))}

    expected = fresh_snapshot(framework)
    for path in state():
        path.chmod(0o555 if path.is_dir() else 0o444)
    before = state()  # root may write whatever the modes say, so look for changes too
    try:
        assert snapshot(framework) == expected
        assert cli("check", "--src", framework).code == 0
        assert state() == before
    finally:
        for path in before:
            path.chmod(0o755)


def test_a_deleted_trees_index_goes_when_another_is_made(framework, cache, tmp_path):
    snapshot(framework)
    kept = index_file(cache)
    snapshot(tiny.write_framework(tmp_path / "passing"))
    shutil.rmtree(tmp_path / "passing")
    before = set(cache.glob("*.sqlite"))
    snapshot(tiny.write_framework(tmp_path / "next"))
    assert (len(before), before & set(cache.glob("*.sqlite"))) == (2, {kept})


def test_a_bit_that_the_disk_flips_is_found_within_the_hour(framework, cache, monkeypatch):
    expected, file = snapshot(framework), index_file(cache)
    file.write_bytes(file.read_bytes().replace(b"blend_kernel", b"blend_kernem"))
    notes.seal(file, stamp_of(file))
    monkeypatch.setattr(notes, "_NOTE_SECONDS", 0)
    assert snapshot(framework) == expected


def test_a_damaged_note_is_made_again(framework, cache):
    expected = snapshot(framework)
    (note,) = cache.glob("*.listing")
    note.write_bytes(note.read_bytes().replace(b"native/Fade.cpp", b"native/Fadd.cpp"))
    assert snapshot(framework) == expected


def test_an_abandoned_draft_goes_and_one_in_use_stays(framework, cache):
    snapshot(framework)
    abandoned, in_use = (cache / f"index-1-{digit * 20}.draft" for digit in "01")
    for file in (abandoned, in_use):
        file.touch()
    with locked(in_use.with_suffix(".lock")):
        snapshot(framework)
    assert list(cache.glob("*draft*")) == [in_use]


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_lock_holds_on_a_file_system_without_flock(framework, cache, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", mock.Mock(side_effect=OSError(errno.ENOSYS, "no flock")))
    assert snapshot(framework)[0]
    lock = cache / "left by a failed attempt"
    lock.touch()
    os.utime(lock, (0, 0))
    with locked(lock, lambda: True), pytest.raises(TimeoutError), locked(lock, lambda: True):
        pass


def open_to_others(folder):
    return {path for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077}


def test_the_cache_is_its_owners_alone(framework, cache):
    seen = set()
    open_index(framework, progress=lambda *_: seen.update(open_to_others(cache))).close()
    assert seen == open_to_others(cache) == set()
    for path in (cache, *cache.iterdir()):
        path.chmod(0o755)
    snapshot(framework)
    assert open_to_others(cache) == set()


def test_a_folder_that_the_cache_shares_with_the_user_keeps_its_modes(framework, cache):
    tiny.write_tree(cache, "#- notes.txt\n#- sources/mine.txt\n")
    own = {cache, *cache.iterdir()}
    for path in own:
        path.chmod(0o755)
    snapshot(framework)
    index_file(cache).chmod(0o644)
    snapshot(framework)
    assert open_to_others(cache) == own
