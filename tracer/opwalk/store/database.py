"""The index file: where it lives, its tables, and how to tell that it can be trusted."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from msgspec import MsgspecError

from opwalk.base.digests import content_digest, digest
from opwalk.base.errors import InputError
from opwalk.files.cache import cache_folder
from opwalk.files.trees import SourceTree
from opwalk.read import _native
from opwalk.store.notes import is_intact
from opwalk.store.packing import unpack

FORMAT = 1
TABLES = """
CREATE TABLE state (value BLOB);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, module TEXT, size INTEGER, stamp TEXT,
    digest BLOB, warnings BLOB
);
CREATE TABLE unfinished (file INTEGER PRIMARY KEY);
CREATE TABLE facts (file INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE sources (file INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE macro_keys (file INTEGER PRIMARY KEY, hashes BLOB);
CREATE TABLE link_keys (file INTEGER PRIMARY KEY, hashes BLOB);
CREATE TABLE gaps (file INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE symbols (file INTEGER, key TEXT, value BLOB);
CREATE TABLE nodes (
    file INTEGER, id TEXT, kind TEXT, name TEXT, qualified TEXT, line INTEGER, end_line INTEGER,
    generated INTEGER, plumbing INTEGER, signature TEXT, condition TEXT, traits INTEGER, simple_name TEXT
);
CREATE TABLE edges (file INTEGER, source TEXT, value BLOB);
CREATE TABLE callers (file INTEGER, target TEXT, count INTEGER, sources TEXT);
CREATE TABLE raises (file INTEGER PRIMARY KEY, value BLOB, failure TEXT);
CREATE TABLE raise_keys (file INTEGER, key TEXT, numbers BLOB);
CREATE INDEX "raise_keys (file)" ON raise_keys (file);
CREATE INDEX "symbols (file)" ON symbols (file);
CREATE INDEX "nodes (file)" ON nodes (file);
CREATE INDEX "edges (file)" ON edges (file);
CREATE INDEX "callers (file)" ON callers (file);
"""
# Made once their rows are in: sorting those is quicker than keeping them in order.
SYMBOL_TREE, RAISE_TREE = "symbols (key)", "raise_keys (key)"
GRAPH_TREES = ("nodes (id)", "nodes (simple_name)", "edges (source)", "callers (target)")

_PACKAGE = Path(__file__).parent.parent
# Each is looked for in opwalk and in the framework's folder.
_SURVEY_CODE = ("*.py", "base/*.py", "files/*.py")
_READER_CODE = ("read/**/*.py", "store/*.py", "link/symbols.py", "link/table.py", "link/rules.py")
_LINKER_CODE = ("link/**/*.py",)


class WholeIndexNeeded(BaseException):
    """The question must be asked again of a whole index. Not an Exception, so that nothing swallows it."""


class CodeVersions(NamedTuple):
    reader: str
    linker: str
    survey: str


class State(NamedTuple):
    """What an index was built from."""

    reader: str
    linker: str
    layout: str
    parents: tuple[str, ...]  # the revisions of the indexes it was linked against
    listing: str
    is_whole: bool  # nothing has been put off

    @property
    def revision(self) -> str:
        return digest(f"{self.reader}{self.linker}{self.listing}")

    def serves(self, wanted: "State") -> bool:
        return self in (wanted, wanted._replace(is_whole=True))

    def has_facts_for(self, wanted: "State") -> bool:
        """An extension's files may use any macro or symbol of the trees before it."""
        return (self.reader, self.layout, self.parents) == (wanted.reader, wanted.layout, wanted.parents)


def index_path(sources: Sequence[SourceTree]) -> Path:
    """For the last of `sources`, as linked against those before it."""
    identity = digest(repr([(str(source.tree.root), source.layout) for source in sources]))
    return cache_folder() / f"index-{FORMAT}-{identity}.sqlite"


@cache
def code_versions(framework: Path) -> CodeVersions:
    """Digests of our own code: what was made by other rules is out of date."""

    def of(patterns: Sequence[str], *binaries: Path) -> str:
        files = sorted(file for top in (_PACKAGE, framework) for each in patterns for file in top.glob(each))
        return content_digest(b"".join(map(Path.read_bytes, (*files, *binaries)))).hex()

    survey = of(_SURVEY_CODE)
    return CodeVersions(survey + of(_READER_CODE, Path(_native.__file__)), of(_LINKER_CODE), survey)


def open_readonly(path: Path) -> sqlite3.Connection:
    """An index file is replaced, never changed, so readers need no locks."""
    connection = sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True, check_same_thread=False)
    connection.execute("PRAGMA cache_size = -32000")
    return connection


def open_trusted(path: Path) -> tuple[sqlite3.Connection, State] | None:
    """None when the file is missing, damaged or in another form."""
    with suppress(OSError):
        return open_unchecked(path) if is_intact(path) else None
    return None


def open_unchecked(path: Path) -> tuple[sqlite3.Connection, State] | None:
    with suppress(sqlite3.Error, MsgspecError, IndexError, TypeError):
        connection = open_readonly(path)
        return connection, unpack(State, connection.execute("SELECT value FROM state").fetchone()[0])[0]
    return None


def fetch_rows(connection: sqlite3.Connection, query: str, parameters: Sequence[object] = ()) -> list[Any]:
    try:
        return connection.execute(query, parameters).fetchall()
    except sqlite3.DatabaseError as error:
        discard_if_damaged(connection, error)


def discard_if_damaged(connection: sqlite3.Connection, error: sqlite3.DatabaseError) -> NoReturn:
    """An index that proves to be damaged is removed, so that the next opening builds it afresh."""
    if getattr(error, "sqlite_errorcode", 0) & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        raise error
    path = Path(connection.execute("PRAGMA database_list").fetchone()[2])
    # A draft is a copy of the index that it is to replace.
    path.with_suffix(".sqlite").unlink(missing_ok=True)
    raise InputError(f"the index {path} was damaged and has been removed; try again to rebuild it")
