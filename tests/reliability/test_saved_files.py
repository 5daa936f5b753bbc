"""Files and folders as people really have them give the same graph."""

import json
import os
import shutil

import pytest

import tiny
from opwalk import open_index
from reliability.support import fresh_snapshot, snapshot, source_files, spelled

NATIVE = "aten/src/ATen/native"
STRAY = "namespace at::native { Tensor stray(const Tensor& x) { return x.smooth(); } }"


def commented(text, suffix):
    return text + ("# " if suffix in (".py", ".yaml") else "// ") + "déjà vu\n"


SAVED = {
    "CRLF": lambda text, suffix: text.replace("\n", "\r\n").encode(),
    "CR": lambda text, suffix: text.replace("\n", "\r").encode(),
    "BOM": lambda text, suffix: text.encode("utf-8-sig"),
    "UTF-16": lambda text, suffix: text.encode("utf-16"),
    "Latin-1": lambda text, suffix: commented(text, suffix).encode("latin-1"),
    "tabs": lambda text, suffix: (
        text if suffix == ".yaml" else text.replace("    ", "\t").replace("#define ", "#define\t")
    ).encode(),
    "trailing spaces": lambda text, suffix: text.replace("\n", "  \n").encode(),
    "no final newline": lambda text, suffix: text.rstrip("\n").encode(),
    "form feed": lambda text, suffix: (text if suffix == ".yaml" else "\f" + text).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_file_is_saved(trees, way):
    expected = fresh_snapshot(*trees)
    for file in source_files(*trees):
        file.write_bytes(SAVED[way](file.read_text(), file.suffix))
    assert snapshot(*trees) == expected


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("my tree", "my tree"),
        ("été 木", "été 木"),
        ("a%20#?'b", "a%20#?'b"),
        (os.fsdecode(b"caf\xe9"), "caf\\xe9"),
    ],
    ids=["space", "accents", "punctuation", "undecodable"],
)
def test_odd_names_of_trees_folders_files_and_the_cache(framework, tmp_path, monkeypatch, cli, name, shown):
    expected = spelled(snapshot(framework))
    monkeypatch.setenv("OPWALK_CACHE", str(tmp_path / f"{name} cache"))
    root = framework.rename(tmp_path / name)
    (root / NATIVE / name).mkdir()
    (root / NATIVE / "Fade.cpp").rename(root / NATIVE / name / f"{name}.cpp")
    assert spelled(snapshot(root)) == expected
    with open_index(root) as index:
        (definition,) = index.show("fade")
        assert index._store.refreshed == ()
    assert definition.node.file == f"{NATIVE}/{shown}/{shown}.cpp" and "Chosen chosen;" in definition.text
    assert f"{shown}.cpp:4" in cli("trace", "fade", "--src", root).out
    assert json.loads(cli("check", "--src", root, "--format", "sarif").out)["runs"]


def test_links_add_nothing_twice_and_loops_end(framework, tmp_path):
    expected, native = snapshot(framework), framework / NATIVE
    tiny.write_tree(tmp_path, f"//- neighbour/Stray.cpp\n{STRAY}")
    links = {
        "again": ".",
        "up": "..",
        "above_the_tree": tmp_path,
        "a_cuda": "cuda",
        "Alias.cpp": "Blend.cpp",
        "Self.cpp": "Self.cpp",
        "ping": "pong",
        "pong": "ping",
        "Dangling.h": "absent.h",
    }
    for name, target in links.items():
        (native / name).symlink_to(target)
    os.mkfifo(native / "Pipe.cpp")
    (native / "Folder.cpp").mkdir()
    (tmp_path / "link").symlink_to(framework)
    assert snapshot(framework) == snapshot(tmp_path / "link") == expected


def test_source_that_is_only_reached_through_links(framework, tmp_path):
    expected, native = snapshot(framework), framework / NATIVE
    for name in ("cuda", "Fade.cpp"):
        shutil.move(native / name, tmp_path / name)
        (native / name).symlink_to(tmp_path / name)
    (native / "Twin.cpp").symlink_to(tmp_path / "Fade.cpp")
    assert snapshot(framework) == expected
    (tmp_path / "Fade.cpp").write_text(STRAY)
    assert expected != snapshot(framework) == fresh_snapshot(framework)


def test_ignored_and_build_folders_are_skipped(framework):
    expected = snapshot(framework)
    folders = [".hidden", "third_party", "out/copy", "env", "scratch", "deep/cache"]
    tiny.write_tree(framework, "".join(f"//- native/{folder}/Stray.cpp\n{STRAY}\n" for folder in folders))
    tiny.write_tree(
        framework, "#- native/out/CMakeCache.txt\n#- native/out/CMakeFiles/x\n#- native/env/pyvenv.cfg\n"
    )
    (framework / ".gitignore").write_bytes(b"\xef\xbb\xbfscratch/\r\n!\r\n[z-a]\r\n*.cpp\r\n!*.cpp\r\n")
    (framework / "aten/.gitignore").write_text("**/deep/cache")
    assert snapshot(framework) == expected
    (framework / "aten/.gitignore").write_text("")
    assert {node.file for node in snapshot(framework)[0].values() if node.name == "stray"} == {
        f"{NATIVE}/deep/cache/Stray.cpp"
    }
