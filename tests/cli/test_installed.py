"""`--installed` and `source get`, on a made-up wheel and a remote that is a local folder."""

import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import opwalk
import tiny
from opwalk.frameworks.pytorch import terms

WHEEL = f"""
#- torchgen/packaged/ATen/native/native_functions.yaml
{tiny.split(tiny.BLEND)[terms.PYTORCH.marker]}
#- torch/__init__.py
raise SystemExit("torch must not be imported")
//- torch/include/ATen/native/Helper.h
#if {terms.INSTALLED_HEADER_GUARD}
#pragma once
inline void helper() {{ }}
#else
#error "not for the stable ABI"
#endif
//- torch/include/ATen/ops/blend.h
inline void generated_entry_point() {{ }}
//- torch/include/ATen/RedispatchFunctions.h
inline void generated_entry_point() {{ }}
#- unrelated/__init__.py
def unrelated_function(): pass
"""


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """An empty virtual environment's interpreter and site-packages."""
    monkeypatch.setenv("OPWALK_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "env ü"
    venv.create(folder, symlinks=True)
    return folder / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": folder}))


@pytest.fixture
def install(environment):
    def make(commit="a" * 40, version="1.2.3+cpu"):
        build = f"#- torch/version.py\n__version__ = '{version}'\ngit_version = '{commit}'\n"
        tiny.write_tree(environment[1], WHEEL + build)
        return environment[0]

    return make


def names(answer):
    return [node["name"] for node in answer["nodes"]]


def test_a_wheel_goes_as_far_as_the_kernels_name_and_says_how_to_get_the_rest(cli, install):
    question = ("trace", "torch.blend", "--device", "cpu", "--installed", "--python", install())
    answer = cli(*question, "--format", "json").json()
    assert names(answer) == ["torch.blend", "THPVariable_blend", "aten::blend", "blend"]
    assert answer["nodes"][-1]["file"] is None
    assert answer["trees"][0]["version"] == "1.2.3+cpu"
    assert "`opwalk source get`" in cli(*question).out
    assert "`opwalk source get`" in cli("trace", "blend_elements", *question[2:]).err


def test_table_and_callers_know_a_kernel_by_name(cli, install):
    where = ("--installed", "--python", install())
    table = cli("table", "blend", *where).out
    assert ["CUDA", "blend", "direct"] in [line.split()[:3] for line in table.splitlines()]
    assert "`opwalk source get`" in table
    assert "torch.smooth" in names(cli("callers", "at::native::smooth", *where, "--format", "json").json())


def test_only_pytorchs_hand_written_files_are_read(install):
    with opwalk.open_index(opwalk.installed_source(install())) as index:
        assert [path for _, path in index._store.files()] == [
            "torch/__init__.py",
            "torch/include/ATen/native/Helper.h",
            "torch/version.py",
            terms.WHEEL.marker,
        ]
        assert index.show("helper")[0].node.condition is None
        assert sorted(index._store.listings[0].left_out) == [
            "torch/include/ATen/RedispatchFunctions.h",
            "torch/include/ATen/ops/",
        ]


def test_an_extension_joins_the_wheel(cli, install, tmp_path):
    source = "#- ext/__init__.py\nimport torch\ndef twice(x):\n    return torch.blend(x, x)\n"
    extension = tiny.write_tree(tmp_path / "extension", source)
    words = (
        "trace",
        "ext.twice",
        "--installed",
        "--python",
        install(),
        "--src",
        extension,
        "--format",
        "json",
    )
    assert "aten::blend" in names(cli(*words).json())


def test_naming_an_interpreter_with_pytorch_is_enough(cli, install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("index", "--python", install()).out.startswith("pytorch wheel 1.2.3+cpu")


def test_the_shells_interpreter_is_tried_when_ours_has_no_pytorch(
    install, environment, tmp_path, monkeypatch
):
    venv.create(tmp_path / "ours", symlinks=True)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "ours/bin/python"))
    monkeypatch.setenv("PATH", str(install().parent))
    assert opwalk.installed_source() == environment[1].resolve()


@pytest.mark.parametrize("search_path", ["", ".", ":", "{here}"])
def test_nothing_in_the_current_folder_is_run(install, environment, tmp_path, monkeypatch, search_path):
    here = tmp_path / "untrusted"
    files = ("torch/__init__.py", "sitecustomize.py", "importlib/__init__.py", "os.py")
    tiny.write_tree(here, "".join(f"#- {file}\nopen('ran', 'w')\n" for file in files))
    monkeypatch.chdir(here)
    monkeypatch.setenv("PYTHONPATH", search_path.format(here=here))
    assert opwalk.installed_source(install()) == environment[1].resolve()
    assert not (here / "ran").exists()


def test_an_editable_install_is_its_checkout(cli, environment, blend_tree, git):
    (environment[1] / "torch.pth").write_text(str(blend_tree))
    assert opwalk.installed_source(environment[0]) == blend_tree
    assert "already uses" in cli("source", "get", "--python", environment[0], "--remote", blend_tree).err


def test_an_interpreter_that_will_not_do_is_named(cli, environment, tmp_path):
    def complaint(python):
        code, out, err = cli("trace", "x", "--installed", "--python", python)
        assert (code, out, err.count("\n")) == (2, "", 1)
        return err

    assert f"PyTorch is not installed for {environment[0]}" in complaint(environment[0])
    assert "cannot be run: No such file" in complaint(tmp_path / "absent")
    assert "is not a working Python" in complaint(shutil.which("true"))
    tiny.write_tree(environment[1], "#- torch/__init__.py\n")
    assert f"has no {terms.WHEEL.marker}" in complaint(environment[0])


def test_a_wheels_locations_link_to_the_repository(cli, install):
    where = ("--installed", "--python", install(), "--links")
    base = f"https://github.com/pytorch/pytorch/blob/{'a' * 40}/aten/src/ATen/native"
    assert f"{base}/native_functions.yaml#L5\n" in cli("show", "aten::smooth", *where).out
    assert f"{base}/Helper.h#L2\n" in cli("show", "helper", *where).out  # line 3 in the wheel


def test_source_get_checks_out_the_wheels_commit_and_installed_then_uses_it(
    cli, install, repository, git, commit
):
    built_from = commit(repository)
    tiny.write_tree(repository, "//- native/cuda/BlendKernel.cu\n")
    commit(repository)
    python = install(built_from)
    got = cli("source", "get", "--python", python, "--remote", repository)
    folder = Path(got.out.strip())
    assert got.code == 0
    assert git(folder, "log", "--format=%H") == built_from  # and no history
    assert opwalk.installed_source(python) == folder
    traced = cli("trace", "torch.blend", "--device", "cuda", "--installed", "--python", python, "--links")
    assert f"/pytorch/pytorch/blob/{built_from}/aten/src/ATen/native/cuda/BlendKernel.cu#L3" in traced.out
    assert "source get" not in traced.out

    shutil.rmtree(repository)
    again = cli("source", "get", "--python", python, "--remote", repository, "--format", "json").json()
    assert (again["fetched"], again["revision"], again["trees"][0]["root"]) == (
        False,
        built_from,
        str(folder),
    )


@pytest.mark.parametrize("version", ["1.2.0", "v1.2.0", "1.2", "1.2.0+cu124"])
def test_source_get_takes_a_release(cli, environment, repository, git, commit, version):
    git(repository, "tag", "--annotate", "--message", "Release", "v1.2.0")
    commit(repository)
    got = cli("source", "get", "--version", version, "--remote", repository.as_uri())
    assert git(got.out.strip(), "rev-parse", "HEAD") == git(repository, "rev-parse", "HEAD~")


def test_a_wheel_that_names_no_commit_gets_its_release(cli, install, repository, git):
    git(repository, "tag", "v1.2.3")
    python = install("Unknown")
    got = cli("source", "get", "--python", python, "--remote", repository)
    assert opwalk.installed_source(python) == Path(got.out.strip())
    nightly = install("Unknown", "1.3.0.dev20260101")
    assert "--version" in cli("source", "get", "--python", nightly, "--remote", repository).err


def test_a_failed_fetch_says_why_and_leaves_nothing(cli, environment, repository, commit, tmp_path):
    other = tiny.write_tree(tmp_path / "other", "#- README\n")
    for version, remote, expected in [
        ("9.9.9", repository, "could not get v9.9.9"),
        ("b" * 40, repository, f"could not get {'b' * 40}"),
        ("1.2.3", tmp_path / "absent", "could not get v1.2.3"),
        ("1.2.3", "--not-a-remote", "could not get v1.2.3"),
        (commit(other), other, "is not PyTorch"),
        ("../main", repository, "neither a release"),
        ("", repository, "neither a release"),
    ]:
        code, out, err = cli("source", "get", "--version", version, f"--remote={remote}")
        assert (code, out) == (2, "")
        assert expected in err.splitlines()[-1]
    assert not [path for path in (tmp_path / "cache/sources").iterdir() if path.is_dir()]


def test_a_damaged_checkout_is_not_overwritten(cli, environment, repository, commit):
    words = ("source", "get", "--version", commit(repository), "--remote", repository)
    folder = Path(cli(*words).out.strip())
    (folder / terms.PYTORCH.marker).unlink()
    assert "move or delete it" in cli(*words).err
    assert (folder / "version.txt").exists()


def get(cli, *words):
    return Path(cli("source", "get", *words, "--format", "json").json()["trees"][0]["root"])


def test_a_release_serves_only_the_wheel_that_was_built_from_it(cli, install, environment, repository, git):
    git(repository, "tag", "v1.2.3")
    release = get(cli, "--version", "1.2.3", "--remote", repository)
    wheel = environment[1].resolve()
    assert opwalk.installed_source(install(git(repository, "rev-parse", "HEAD"))) == release
    assert opwalk.installed_source(install("b" * 40)) == wheel
    assert opwalk.installed_source(install("Unknown", "1.2.3+fork")) == wheel


def test_a_forks_release_is_kept_beside_upstreams(cli, install, repository, git, commit, tmp_path):
    fork = tiny.write_framework(tmp_path / "fork", f"{tiny.BLEND}//- native/Fork.cpp\n")
    head = commit(fork)
    for remote in (repository, fork):
        git(remote, "tag", "v1.2.3")
    first, second = (get(cli, "--version", "1.2.3", "--remote", remote) for remote in (repository, fork))
    assert git(second, "rev-parse", "HEAD") == head != git(first, "rev-parse", "HEAD")
    assert "already here" in cli("source", "get", "--version", "1.2.3", "--remote", fork).err
    python = install("Unknown", "1.2.3+fork")
    assert get(cli, "--python", python, "--remote", fork) == second == opwalk.installed_source(python)


def test_source_get_under_any_hash_and_language(cli, environment, repository, git, commit, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("LANGUAGE", "de")
    newer = tiny.write_framework(repository.with_name("newer"), tiny.BLEND)
    commit(newer)
    for remote in (repository, newer):
        head = git(remote, "rev-parse", "HEAD")
        git(remote, "tag", "v1.2.3")
        assert git(get(cli, "--version", "1.2.3", "--remote", remote), "rev-parse", "HEAD") == head
    assert "couldn't find remote ref" in cli("source", "get", "--version", "9.9", "--remote", newer).err


@pytest.mark.parametrize("remote", ["https://me:s3cret@example.org/a", "https://example.org/a?token=s3cret"])
def test_a_token_is_neither_kept_nor_shown(cli, environment, repository, git, monkeypatch, tmp_path, remote):
    def files_with_it():
        files = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
        return [file for file in files if b"s3cret" in file.read_bytes()]

    git(repository, "tag", "v1.2.3")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{repository}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", remote)
    failed, got = (cli("source", "get", "--version", v, "--remote", remote) for v in ("9.9", "1.2.3"))
    assert (failed.code, got.code, files_with_it()) == (2, 0, [])
    assert "s3cret" not in failed.err + got.err and "couldn't find remote ref" in failed.err

    folder = Path(got.out.strip())
    git(folder, "config", "remote.origin.url", remote)  # as release 0.1.0 left it
    folder.chmod(0o755)
    assert cli("index", "--src", repository).code == 0
    assert files_with_it() == [] and folder.stat().st_mode & 0o077 == 0
    assert git(folder, "config", "remote.origin.url") == "https://example.org/a"
