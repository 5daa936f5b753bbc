"""A refreshed index equals a fresh one, and output does not depend on how it was made."""

import gc
import os
import random
import re
import shutil

import pytest

import tiny
from opwalk import InputError, open_index
from opwalk.api.index import open_sources
from opwalk.api.workspace import Workspace
from opwalk.link.table import SymbolTable
from opwalk.store import update
from reliability.support import finish, fresh_snapshot, snapshot, source_files, start

WORD = re.compile(r"[A-Za-z_]\w{3,}")


def change(chance, roots, originals):
    """One edit, rename or deletion, or the return of a file as it first was."""
    file = chance.choice(source_files(*roots))
    headers = [path for path in source_files(*roots) if path.suffix in (".h", ".yaml")]
    file = chance.choice(headers) if chance.random() < 0.4 else file
    text = file.read_text()
    lines, words = text.splitlines(keepends=True) or [""], WORD.findall(text) or ["none"]
    at = chance.randrange(len(lines))
    kind = chance.choice(
        ["word", "word", "word", "drop", "blank", "copy", "rename", "delete", "ignore", "back"]
    )
    if file.name == "native_functions.yaml" and kind in ("rename", "delete", "copy"):
        kind = "word"
    if kind == "word":
        old = chance.choice(words)
        # The same length and the same time, so that only the change time tells.
        status = file.stat()
        file.write_text(
            text.replace(old, chance.choice([old[:-1] + "q", *words[:3]]), chance.choice([1, -1]))
        )
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif kind in ("drop", "blank"):
        lines[at] = "" if kind == "drop" else "\n" + lines[at]
        file.write_text("".join(lines))
    elif kind in ("copy", "rename"):
        folder = chance.choice([other.parent for other in source_files(*roots)])
        target = folder / chance.choice([file.name, f"A{file.name}"])
        if target != file:
            (shutil.copy if kind == "copy" else os.rename)(file, target)
    elif kind == "delete":
        file.unlink()
    elif kind == "ignore":
        root = next(root for root in roots if file.is_relative_to(root))
        folder = chance.choice([parent for parent in file.parents if parent.is_relative_to(root)])
        (folder / ".gitignore").write_text(file.name)
    else:
        for file in chance.sample(sorted(originals), 5):
            file.write_text(originals[file])
    return kind, file


def outcome(take, roots):
    try:
        return take(*roots)
    except InputError as error:
        return str(error)


SEEDS = range(int(os.environ.get("OPWALK_TEST_SEEDS", "3")))


def mend(trees, originals):
    for file in source_files(*trees):
        if file.name == ".gitignore" or (file.suffix == ".yaml" and file not in originals):
            file.unlink()
    for file in (file for file in originals if file.suffix == ".yaml"):
        file.write_text(originals[file])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_refreshed_graph_equals_a_fresh_one(trees, seed):
    chance, history = random.Random(seed), []
    originals = {file: file.read_text() for file in source_files(*trees)}
    snapshot(*trees)
    for _ in range(10):
        history += [change(chance, trees, originals) for _ in range(chance.choice([1, 1, 3]))]
        refreshed = outcome(snapshot, trees)
        assert refreshed == outcome(fresh_snapshot, trees), history
        if isinstance(refreshed, str):
            mend(trees, originals)


@pytest.mark.parametrize("seed", SEEDS)
def test_so_does_one_that_puts_work_off_between_the_edits(trees, seed, monkeypatch):
    chance, history = random.Random(f"late {seed}"), []
    originals = {file: file.read_text() for file in source_files(*trees)}
    for _ in range(8):
        monkeypatch.setattr(update, "_FEW", chance.choice([0, 0, 2]))
        history.append(change(chance, trees, originals))
        if isinstance(fresh := outcome(fresh_snapshot, trees), str):
            mend(trees, originals)
            continue
        nodes, edges, *_ = fresh
        asked = chance.sample(sorted(node.id for node in nodes.values() if node.file), 25)
        with open_sources(Workspace.of(*trees).sources, whole=False) as index:
            found = [edge for each in sorted(asked) for edge in index.edges_from(index.node(each))]
            assert [e for e in found if e.target in nodes] == [e for e in edges if e.source in asked], history
            assert all(index.node(e.target) == nodes[e.target] for e in found if e.target in nodes), history
        if chance.random() < 0.4:
            assert snapshot(*trees) == fresh, history


@pytest.mark.parametrize("seed", SEEDS)
def test_so_does_one_that_starts_from_another_checkouts(trees, tmp_path, seed):
    chance = random.Random(f"other {seed}")
    snapshot(*trees)
    copies = [shutil.copytree(tree, tmp_path / "second" / tree.name) for tree in trees]
    originals = {file: file.read_text() for file in source_files(*copies)}
    history = [change(chance, copies, originals) for _ in range(4)]
    assert outcome(snapshot, copies) == outcome(fresh_snapshot, copies), history


HEADER_EDITS = {
    "an alias": ("Deep.h", "using Chosen = First;", "using Chosen = Second;"),
    "a base": ("Deep.h", "struct Child : First", "struct Child : Second"),
    "an include": ("Middle.h", "#include <ATen/native/Left.h>", "#include <ATen/native/Right.h>"),
}
THROUGH_HEADERS = """
//- native/Deep.h
namespace at::native {
struct First { void run() {} void walk() {} };
struct Second { void run() {} void walk() {} };
using Chosen = First;
using Outer = Chosen;
struct Child : First {};
Outer make();
}
//- native/Left.h
namespace at::native { inline void helper() {} }
//- native/Right.h
namespace at::native { inline void helper() {} }
//- native/Middle.h
#include <ATen/native/Deep.h>
#include <ATen/native/Left.h>
//- native/Top.h
#include <ATen/native/Middle.h>
"""
USER = """
//- native/User{0}.cpp
#include <ATen/native/Top.h>
namespace at::native {{ void user{0}(Child child) {{ make().run(); child.walk(); helper(); }} }}
"""


@pytest.mark.parametrize("edit", HEADER_EDITS)
def test_a_headers_change_relinks_those_that_it_reaches_and_no_others(framework, edit):
    tiny.write_tree(framework, THROUGH_HEADERS + USER.format(1) + USER.format(2))
    before = snapshot(framework)
    name, old, new = HEADER_EDITS[edit]
    header = framework / "aten/src/ATen/native" / name
    header.write_text(header.read_text().replace(old, new))
    totals = {}
    open_index(framework, progress=lambda label, _, total: totals.update({label: total})).close()
    assert before != snapshot(framework) == fresh_snapshot(framework)
    assert 3 <= totals["Linking"] <= 4


def test_an_include_that_adds_nothing_to_what_is_reached_relinks_no_more_than_its_includers(framework):
    tiny.write_tree(framework, THROUGH_HEADERS + USER.format(1) + USER.format(2))
    snapshot(framework)
    header = framework / "aten/src/ATen/native/Left.h"
    header.write_text(f"#include <ATen/native/Deep.h>\n{header.read_text()}")
    totals = {}
    open_index(framework, progress=lambda label, _, total: totals.update({label: total})).close()
    assert totals["Linking"] <= 2
    assert snapshot(framework) == fresh_snapshot(framework)


def test_output_is_the_same_for_any_hash_seed_and_number_of_workers(trees, tmp_path):
    (trees[1] / "csrc/cpu/mix.cpp").write_text('TORCH_LIBRARY_IMPL(paint, CPU, m) { m.impl("mux", &f); }')
    sources = [word for root in trees for word in ("--src", str(root))]
    questions = [
        ["export"],
        ["trace", "fade"],
        ["callers", "blend_elements"],
        ["search", "blnd"],
        ["table", "blend"],
    ]
    prelude = f"from opwalk.cli import main\nfor words in {questions}: assert main(words + {sources}) == 0"
    processes = [
        start(
            "check",
            *sources,
            prelude=prelude,
            environment={"PYTHONHASHSEED": n, "OPWALK_JOBS": n, "OPWALK_CACHE": str(tmp_path / n)},
        )
        for n in "123"
    ]
    first, *others = map(finish, processes)
    assert first[0] == 1 and "blend_elements" in first[1]
    assert others == [first, first]


def test_a_leaf_that_two_files_describe_differently_is_the_same_after_an_edit(framework):
    tiny.write_tree(framework, '//- native/B.cpp\nvoid b(Library l) { l.getMTLFunction("cublasSgemm"); }')
    for argument in "1", "20":
        tiny.write_tree(framework, f"//- native/A.cpp\nvoid a() {{ cublasSgemm({argument}); }}")
        assert snapshot(framework) == fresh_snapshot(framework)


def test_refreshing_leaves_no_symbol_tables_behind(framework):
    def tables_after_an_edit(number):
        tiny.write_tree(framework, f"//- native/New.cpp\nvoid added{number}(Runner r) {{ r.run(); }}")
        snapshot(framework)
        gc.collect()
        return sum(type(held) is SymbolTable for held in gc.get_objects())

    first, *_, last = map(tables_after_an_edit, range(4))
    assert last <= first
