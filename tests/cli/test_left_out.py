"""Which files are source, in a checkout and outside one, and what `index` and `check` make of the rest."""

import subprocess

import pytest

import tiny
from opwalk import open_index

SCHEMA = '//- csrc/ops.cpp\nTORCH_LIBRARY(paint, m) { m.def("mix() -> ()"); }\n'
KERNEL = "void mix_cpu() {}\n"


def registration(operator="mix"):
    return f'TORCH_LIBRARY_IMPL(paint, CPU, m) {{ m.impl("{operator}", &mix_cpu); }}\n'


@pytest.fixture
def root(tmp_path):
    return tiny.write_tree(tmp_path / "paint", SCHEMA)


def read(root):
    with open_index(root) as index:
        return {path for _, path in index._store.files()} - {"csrc/ops.cpp"}


def add(root, *paths):
    tiny.write_tree(root, "".join(f"//- {path}\n" for path in paths))
    return set(paths)


@pytest.mark.parametrize("is_checkout", [False, True])
def test_source_is_read_whatever_its_folder_and_suffix(root, commit, is_checkout):
    expected = add(
        root,
        *(f"csrc/{folder}/a.cpp" for folder in ("dist", "benchmark", "build", "configured")),
        *(f"csrc/a.{suffix}" for suffix in ("sycl", "hxx", "tpp", "c++", "ipp", "h++", "tcc", "c", "C")),
        *("csrc/hit_test.cu", "paint/benchmark/timer.py", "dist/reduce.cpp"),
    )
    if is_checkout:
        commit(root)
    add(root, "csrc/configured/CMakeCache.txt")
    add(root, "build/lib/csrc/ops.cpp", "out/CMakeCache.txt", "out/CMakeFiles/id.cpp", "out/gen/ops.cpp")
    add(root, "env/pyvenv.cfg", "env/lib/a.py", "csrc/configured/CMakeFiles/id.cpp")
    tiny.write_tree(root, "//- csrc/mix_test.cpp\n#include <gtest/gtest.h>")
    assert read(root) == expected


def test_git_says_what_is_source_and_each_change_of_its_mind_is_seen(root, git, commit, tmp_path):
    (root / ".gitignore").write_text("*.gen.cpp\nscratch/\nkept/*\n!kept/a.cpp\n")
    commit(root)
    add(root, "a.gen.cpp", "only/b.gen.cpp", "scratch/c.cpp", "kept/b.cpp")
    assert read(root) == set()
    expected = add(root, "only/new.cpp", "kept/a.cpp")
    assert read(root) == expected
    git(root, "add", "--force", "a.gen.cpp", "scratch/c.cpp")
    expected |= {"a.gen.cpp", "scratch/c.cpp"}
    assert read(root) == expected
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/exclude").write_text("new.cpp")
    assert read(root) == expected - {"only/new.cpp"}
    git(root, "config", "core.excludesFile", str(tmp_path / "personal"))
    (root / ".git/info/exclude").unlink()
    assert read(root) == expected
    (tmp_path / "personal").write_text("only")
    assert read(root) == expected - {"only/new.cpp"}


def test_an_edit_or_a_repeated_question_runs_no_git(root, commit, monkeypatch):
    commit(root)
    read(root)
    monkeypatch.setattr(subprocess, "Popen", None)
    tiny.write_tree(root, SCHEMA + KERNEL)
    with open_index(root) as index:
        assert index.show("mix_cpu")


def test_a_submodules_own_git_is_asked_and_no_setting_runs_a_program(root, git, commit, tmp_path):
    add(root, "inner/kept.cpp")
    commit(root / "inner")
    (root / "inner/.gitignore").write_text("*.cpp")
    add(root, "inner/dropped.cpp")
    commit(root)
    for folder in (root, root / "inner"):
        git(folder, "config", "core.fsmonitor", f"touch {tmp_path}/ran #")
    assert read(root) == {"inner/kept.cpp"}
    assert not (tmp_path / "ran").exists()


def test_a_tree_in_a_folder_that_some_repository_ignores_is_read(root, commit):
    (root.parent / ".gitignore").write_text("paint")
    commit(root.parent)
    assert add(root, "a.cpp") == read(root)


def test_index_says_what_it_left_out_and_why(root, cli, commit):
    (root / ".gitignore").write_text("scratch")
    commit(root)
    add(root, "scratch/a.cpp", "tests/a.cpp", "third_party/a.cpp", "build/lib/a.cpp")
    answer = cli("index", "--src", root, "--format", "json").json()
    assert {(entry["path"], entry["reason"]) for entry in answer["left_out"]} == {
        ("build/", "made by a tool"),
        ("scratch/", "ignored by git"),
        ("tests/", "tests or benchmarks"),
        ("third_party/", "third-party code"),
    }
    assert "left out of paint, ignored by git: scratch/\n" in cli("index", "--src", root).out


def test_a_pattern_or_a_repository_that_cannot_be_used_is_reported(root, cli):
    (root / ".gitignore").write_text("# * * * * *\n*a*a*a*a*b\n")
    (root / ".git").write_text("gitdir: absent")
    warnings = cli("index", "--src", root, "--format", "json").json()["warnings"]
    assert [(warning["file"], warning["line"]) for warning in warnings] == [(".git", 1), (".gitignore", 2)]
    assert "not a git repository" in warnings[0]["message"]


def test_a_broken_tree_fails_where_git_cannot_be_run(root, cli, commit, monkeypatch):
    tiny.write_tree(root, SCHEMA + registration())
    commit(root)
    monkeypatch.setenv("PATH", str(root))
    code, out, _ = cli("check", "--src", root)
    assert code == 1 and "git is needed" in out


@pytest.mark.parametrize("folder", ["third_party/lib", "csrc/test", "named"])
def test_check_reads_a_left_out_file_that_registers_for_the_project(root, cli, folder):
    (root / ".gitignore").write_text("named")
    tiny.write_tree(root, f"//- {folder}/mix.cpp\n{KERNEL}{registration()}")
    assert cli("check", "--src", root, "--format", "json").json()["findings"] == []
    tiny.write_tree(root, f"//- {folder}/mix.cpp\n{KERNEL}{registration('mux')}")
    code, out, _ = cli("check", "--src", root)
    assert code == 1 and f"{folder}/mix.cpp:2" in out


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        ("third_party/mix.cpp", KERNEL, 0),
        ("tests/mix.cpp", KERNEL, 0),
        ("tests/mix.cpp", "void use() { mix_cpu(); }", 1),
        ("tests/mix.cpp", f"#include <gtest/gtest.h>\n{KERNEL}", 1),
        ("build/lib/mix.cpp", KERNEL, 1),
    ],
)
def test_only_a_definition_that_may_be_built_excuses_a_missing_name(root, cli, path, text, code):
    tiny.write_tree(root, f"{SCHEMA}{registration()}//- {path}\n{text}")
    outcome = cli("check", "--src", root)
    assert outcome.code == code and (path in outcome.out) == (code == 0)
