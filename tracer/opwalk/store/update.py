"""Brings a private copy of an index up to date: macros, reading, linking, and the sites of errors.

Each phase redoes the files that changed and those that asked for a symbol that changed.
"""

import sqlite3
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from opwalk.base.digests import content_digest
from opwalk.base.progress import Progress
from opwalk.files.content import on_disk, read_source
from opwalk.files.listing import HEADER_SUFFIXES, Stamp, module_name, stamp_of
from opwalk.link.cpp.includes import reaching_others
from opwalk.link.symbols import HEADER_PREFIX, MACRO_PREFIX, HeaderSymbol
from opwalk.store.database import GRAPH_TREES, RAISE_TREE, SYMBOL_TREE, State
from opwalk.store.inserting import Inserter
from opwalk.store.jobs import SymbolRows, Task, Worker
from opwalk.store.late import kept_links
from opwalk.store.origins import Origin
from opwalk.store.packing import LinkResult, key_hashes, unpack
from opwalk.store.pool import Pool, Result

_GRAPH_TABLES = ("nodes", "edges", "callers", "gaps", "link_keys", "unfinished")
_RAISE_TABLES = ("raises", "raise_keys")
# Up to this many files take a moment, so nothing of theirs is put off.
_FEW = 400


class Update:
    def __init__(
        self, connection: sqlite3.Connection, pool: Pool, origin: Origin | None, progress: Progress
    ) -> None:
        self._db = connection
        self._inserter = Inserter(connection)
        self._root = pool.setting.source.tree.root
        self._essential = pool.setting.rules.files.essential
        self._pool = pool
        self._origin = origin
        self._progress = progress
        self._tasks: dict[int, Task] = {}
        self._changed_keys: set[str] = set()

    def run(self, stamps: dict[str, Stamp], wanted: State) -> bool:
        """Returns whether the index is whole."""
        self._take_late_links()
        old_headers = self._headers()
        changed = self._register(stamps)
        headers = [file for file in changed if self._tasks[file].path.endswith(HEADER_SUFFIXES)]
        for task, rows in self._phase("Collecting macros", Worker.macros, headers):
            self._replace_symbols(task.file, rows, macros=True)
        changed |= self._dependents("macro_keys")
        self._read(changed)
        self._distrust_edited(headers, stamps)

        keeps_links = self._origin and self._origin.state.linker == wanted.linker
        self._note_includers(old_headers)
        stale = changed | self._dependents("link_keys") if keeps_links else set(self._tasks)
        if wanted.is_whole:
            stale |= self._files("SELECT file FROM unfinished")
        self._link(stale, with_bodies=wanted.is_whole or len(stale) <= _FEW)

        unsearched = self._files("SELECT id FROM files EXCEPT SELECT file FROM raises")
        is_searched = wanted.is_whole or len(unsearched) <= _FEW
        if is_searched:
            self._find_raises(unsearched)
        return is_searched and not self._files("SELECT file FROM unfinished")

    def _files(self, query: str) -> set[int]:
        return {file for (file,) in self._db.execute(query)}

    def _take_late_links(self) -> None:
        """What answers have linked since the last update, so that an edit does not throw it away."""
        if not self._origin or self._origin.state.is_whole:
            return
        index, revision = self._origin.path, self._origin.state.revision
        for file, path in self._db.execute(
            "SELECT id, path FROM unfinished JOIN files ON id = file"
        ).fetchall():
            if result := kept_links(index, revision, file, path):
                self._delete(_GRAPH_TABLES, [file])
                self._insert_links(file, result)
        self._inserter.flush()

    def _register(self, stamps: dict[str, Stamp]) -> set[int]:
        """Records the listing, and returns the files whose content is new."""
        rows = self._db.execute("SELECT path, id, module, stamp, digest FROM files")
        known = {row[0]: row[1:] for row in rows}
        is_borrowed = self._origin and not self._origin.is_own
        changed = set()
        for done, path in enumerate(sorted(stamps), 1):
            module = module_name(path, stamps) if path.endswith(".py") else ""
            stamp = str(stamps[path])
            file, old_module, old_stamp, old_digest = known.pop(path, (None, None, None, None))
            if file is None:
                file = self._db.execute("INSERT INTO files (path) VALUES (?)", (path,)).lastrowid
            self._tasks[file] = Task(file, path, module)
            if is_borrowed or (module, stamp) != (old_module, old_stamp):
                values = (module, stamps[path][0], stamp, file)
                self._db.execute("UPDATE files SET module = ?, size = ?, stamp = ? WHERE id = ?", values)
                if module != old_module or not self._is_same(path, old_digest):
                    changed.add(file)
            if is_borrowed:
                self._progress("Comparing with another checkout", done, len(stamps))
        for file, *_ in known.values():
            self._remove(file)
        return changed

    def _distrust_edited(self, headers: list[int], stamps: dict[str, Stamp]) -> None:
        """A header saved between the two phases has old macros under a current digest."""
        for file in headers:
            path = self._tasks[file].path
            if stamp_of(on_disk(self._root, path)) != stamps[path]:
                self._db.execute("UPDATE files SET digest = NULL WHERE id = ?", (file,))

    def _is_same(self, path: str, old_digest: bytes | None) -> bool:
        with suppress(OSError):
            return old_digest == content_digest(read_source(self._root, path))
        return False

    def _remove(self, file: int) -> None:
        stored = self._db.execute("SELECT key FROM symbols WHERE file = ?", (file,))
        self._changed_keys.update(key for (key,) in stored)
        self._delete((*_GRAPH_TABLES, *_RAISE_TABLES, "symbols", "sources", "facts", "macro_keys"), [file])
        self._db.execute("DELETE FROM files WHERE id = ?", (file,))

    def _delete(self, tables: Iterable[str], files: Collection[int]) -> None:
        for table in tables if self._origin else ():
            self._db.executemany(f"DELETE FROM {table} WHERE file = ?", [(file,) for file in files])

    def _phase(
        self, label: str, job: Callable[[Worker, Task], Result], files: Iterable[int]
    ) -> Iterator[tuple[Task, Result]]:
        # Workers read the file, which stays as it is while this phase's writes wait in memory.
        self._db.commit()
        self._db.execute("BEGIN")  # else making a search tree would commit itself
        # A fault in an essential file is an error. In the first batch, it is met early and in one order.
        tasks = [self._tasks[file] for file in files]
        tasks.sort(key=lambda task: (not task.path.endswith(self._essential), task.path))
        for done, finished in enumerate(self._pool.run(job, tasks), 1):
            yield finished
            self._progress(label, done, len(tasks))
        self._inserter.flush()

    def _read(self, files: set[int]) -> None:
        self._delete(_RAISE_TABLES, files)
        for task, result in self._phase("Reading", Worker.read, files):
            file = task.file
            self._db.execute(
                "UPDATE files SET digest = ?, warnings = ? WHERE id = ?",
                (result.digest, result.warnings, file),
            )
            self._db.execute("REPLACE INTO sources VALUES (?, ?)", (file, result.source))
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", (file, result.facts))
            self._db.execute("REPLACE INTO macro_keys VALUES (?, ?)", (file, result.macro_keys))
            self._replace_symbols(file, result.symbols, macros=False)

    def _replace_symbols(self, file: int, rows: SymbolRows, *, macros: bool) -> None:
        if self._origin:
            stored = self._db.execute("SELECT rowid, key, value FROM symbols WHERE file = ?", (file,))
            for rowid, key, value in stored.fetchall():
                if rows.get(key) == value:
                    del rows[key]
                elif key.startswith(MACRO_PREFIX) == macros:
                    self._db.execute("DELETE FROM symbols WHERE rowid = ?", (rowid,))
                    self._changed_keys.add(key)
            self._changed_keys.update(rows)
        self._inserter.add("symbols", [(file, key, value) for key, value in rows.items()])

    def _headers(self) -> list[HeaderSymbol]:
        rows = self._db.execute("SELECT value FROM symbols WHERE key GLOB ?", (f"{HEADER_PREFIX}*",))
        return [header for (value,) in rows for header in unpack(HeaderSymbol, value)]

    def _note_includers(self, before: list[HeaderSymbol]) -> None:
        """A file asks only for the headers that it names, yet sees all that those include."""
        if any(key.startswith(HEADER_PREFIX) for key in self._changed_keys):
            names = reaching_others(before, self._headers())
            self._changed_keys.update(HEADER_PREFIX + name for name in names)

    def _dependents(self, table: str) -> set[int]:
        changed = set(key_hashes(self._changed_keys))
        rows = self._db.execute(f"SELECT file, hashes FROM {table}") if changed else ()
        return {file for file, hashes in rows if not changed.isdisjoint(array("I", hashes))}

    def _link(self, files: set[int], *, with_bodies: bool) -> None:
        if len(files) > len(self._tasks) / 2:
            for tree in GRAPH_TREES:
                self._db.execute(f'DROP INDEX IF EXISTS "{tree}"')
        self._delete(_GRAPH_TABLES, files)
        label, job = ("Linking", Worker.link) if with_bodies else ("Listing names", Worker.link_declarations)
        for done, (task, result) in enumerate(self._phase(label, job, files)):
            if not done:  # the workers have started, so this does not keep them waiting
                self._make_search_trees(SYMBOL_TREE)
            self._insert_links(task.file, result)
        self._make_search_trees(SYMBOL_TREE, *GRAPH_TREES)

    def _insert_links(self, file: int, result: LinkResult) -> None:
        self._inserter.add("nodes", result.nodes)
        self._inserter.add("edges", result.edges)
        self._inserter.add("callers", result.callers)
        self._inserter.add("link_keys", [(file, result.link_keys)])
        self._inserter.add("gaps", [(file, result.gaps)] if result.gaps else [])
        self._inserter.add("unfinished", [] if result.is_finished else [(file,)])

    def _find_raises(self, files: set[int]) -> None:
        for task, result in self._phase("Finding errors' sites", Worker.raises, files):
            self._inserter.add("raises", [(task.file, result.sites, result.failure)])
            self._inserter.add("raise_keys", [(task.file, *row) for row in result.keys.items()])
        self._make_search_trees(RAISE_TREE)

    def _make_search_trees(self, *trees: str) -> None:
        for tree in trees:
            self._db.execute(f'CREATE INDEX IF NOT EXISTS "{tree}" ON {tree}')
