"""A tree's Python tests. They are read when first asked for, and kept beside its index."""

import inspect
from contextlib import suppress
from pathlib import Path

import msgspec

from opwalk.base.digests import digest
from opwalk.base.progress import Progress
from opwalk.base.text import decode
from opwalk.features.changes.reading_tests import ReadTests, SuiteReader
from opwalk.features.changes.rules import ChangeRules
from opwalk.files import survey
from opwalk.files.cache import open_private
from opwalk.files.content import read_source, storable
from opwalk.files.listing import stamp_of
from opwalk.store.containment import contained
from opwalk.store.database import index_path
from opwalk.store.graph import Store
from opwalk.store.notes import TESTS

_USUAL_FOLDERS = ("test", "tests")
_Kept = dict[str, tuple[str, ReadTests]]  # by path, with the stamp of the file and of its reader


def is_test_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith("test") or name.endswith("_test.py")


def read_suite(store: Store, rules: ChangeRules, tree: int, progress: Progress) -> dict[str, ReadTests]:
    """By path."""
    root, note = store.trees[tree].root, index_path(store.sources[: tree + 1]).with_suffix(TESTS)
    version = _reader_version(rules.suite_reader)
    stamps = {storable(path): f"{stamp_of(root / path)} {version}" for path in _files(store, rules, tree)}
    kept = _load(note)
    stale = [path for path, stamp in stamps.items() if path not in kept or kept[path][0] != stamp]
    for done, path in enumerate(stale, 1):
        kept[path] = (stamps[path], _read(rules, root, path))
        progress("Reading tests", done, len(stale))
    kept = {path: kept[path] for path in stamps}
    if stale:
        with suppress(OSError), open_private(note) as file:
            file.write(msgspec.msgpack.encode(kept))
    return {path: read for path, (_, read) in kept.items()}


def _files(store: Store, rules: ChangeRules, tree: int) -> list[str]:
    source = store.sources[tree]
    left_out = [path for path, reason in store.listings[tree].left_out.items() if reason == survey.TESTS]
    tables = rules.test_tables if source.layout.marker else ()
    likely = (*_USUAL_FOLDERS, *rules.test_folders, *left_out, *tables)
    places = [place for place in likely if (source.tree.root / place).exists()]
    # As an extension's, so that every Python file counts.
    layout = source.layout._replace(marker=None, excluded=())
    found = survey.files_under(source.tree.root, layout, store.rules.files, places) if places else []
    beside_source = [
        path for path in store.listings[tree].files if path.rpartition("/")[2].startswith("test_")
    ]
    return sorted(
        path
        for path in {*found, *(() if source.layout.marker else beside_source)}
        if path.endswith(".py") and (is_test_file(path) or path.startswith(tables))
    )


def _read(rules: ChangeRules, root: Path, path: str) -> ReadTests:
    return contained(
        lambda: rules.suite_reader(decode(read_source(root, path))).read(), lambda reason: ReadTests()
    )


def _reader_version(reader: type[SuiteReader]) -> str:
    return digest("".join(Path(inspect.getfile(each)).read_text("utf-8") for each in (reader, SuiteReader)))


def _load(note: Path) -> _Kept:
    """Empty for one that is missing, damaged or half written."""
    with suppress(OSError, msgspec.MsgspecError, UnicodeError):
        return msgspec.msgpack.decode(note.read_bytes(), type=_Kept)
    return {}
