"""A refreshed index equals a fresh one, and output does not depend on how it was made."""

import gc
import os
import random
import re
import shutil

import pytest

import tiny
from opwalk import InputError
from opwalk.link.table import SymbolTable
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


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPWALK_TEST_SEEDS", "3"))))
def test_a_refreshed_graph_equals_a_fresh_one(trees, seed):
    chance, history = random.Random(seed), []
    originals = {file: file.read_text() for file in source_files(*trees)}
    snapshot(*trees)
    for _ in range(10):
        history += [change(chance, trees, originals) for _ in range(chance.choice([1, 1, 3]))]
        refreshed = outcome(snapshot, trees)
        assert refreshed == outcome(fresh_snapshot, trees), history
        if isinstance(refreshed, str):
            for file in source_files(*trees):
                if file.name == ".gitignore" or (file.suffix == ".yaml" and file not in originals):
                    file.unlink()
            for file in (file for file in originals if file.suffix == ".yaml"):
                file.write_text(originals[file])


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
