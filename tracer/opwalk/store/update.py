"""Brings a private copy of an index up to date: macros, then reading, then linking.

Each phase redoes the files that changed and those that asked for a symbol that changed.
"""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from opwalk.base.progress import Progress
from opwalk.files.content import content_digest, on_disk, read_source
from opwalk.files.listing import HEADER_SUFFIXES, module_name, stamp_of
from opwalk.link.symbols import HEADER_PREFIX, MACRO_PREFIX, TYPE_PREFIX, is_shared_source
from opwalk.store.database import GRAPH_TREES, RAISE_TREE, SYMBOL_TREE
from opwalk.store.inserting import Inserter
from opwalk.store.jobs import SymbolRows, Task, Worker, key_hashes
from opwalk.store.pool import Pool, Result

_GRAPH_TABLES = ("nodes", "edges", "callers", "gaps", "link_keys")


class Update:
    def __init__(self, connection: sqlite3.Connection, pool: Pool, progress: Progress) -> None:
        self._db = connection
        self._inserter = Inserter(connection)
        self._root = pool.setting.source.tree.root
        self._essential = pool.setting.rules.files.essential
        self._pool = pool
        self._progress = progress
        self._tasks: dict[int, Task] = {}
        self._changed_keys: set[str] = set()
        # Linking remembers includes and headers' types across files, without tracking who used them.
        self._shared_changed = False
        self._is_new = not connection.execute("SELECT 1 FROM files").fetchone()

    def run(self, stamps: dict[str, str], *, relink_all: bool) -> None:
        changed = self._register(stamps)
        headers = [file for file in changed if self._tasks[file].path.endswith(HEADER_SUFFIXES)]
        for task, rows in self._phase("Collecting macros", Worker.macros, headers):
            self._replace_symbols(task.file, rows, macros=True)
        changed |= self._dependents("macro_keys")
        self._read(changed)
        self._distrust_edited(headers, stamps)
        relink_all |= self._is_new or self._shared_changed
        self._link(set(self._tasks) if relink_all else changed | self._dependents("link_keys"))
        self._make_search_trees(SYMBOL_TREE, RAISE_TREE, *GRAPH_TREES)

    def _register(self, stamps: dict[str, str]) -> set[int]:
        """Records the listing, and returns the files whose content is new."""
        known = {row[0]: row[1:] for row in self._db.execute("SELECT path, id, stamp, digest FROM files")}
        changed = set()
        for path in sorted(stamps):
            module = module_name(path, stamps) if path.endswith(".py") else ""
            stamp = f"{stamps[path]}/{module}"
            file, old_stamp, old_digest = known.pop(path, (None, None, None))
            if file is None:
                file = self._db.execute("INSERT INTO files (path) VALUES (?)", (path,)).lastrowid
            self._tasks[file] = Task(file, path, module)
            if stamp != old_stamp:
                self._db.execute("UPDATE files SET stamp = ? WHERE id = ?", (stamp, file))
                if not (old_stamp and old_stamp.endswith(f"/{module}") and self._is_same(path, old_digest)):
                    changed.add(file)
        for path, (file, _, _) in known.items():
            self._remove(file, path)
        return changed

    def _distrust_edited(self, headers: list[int], stamps: dict[str, str]) -> None:
        """A header saved between the two phases has old macros under a current digest."""
        for file in headers:
            path = self._tasks[file].path
            if stamp_of(on_disk(self._root, path)) != stamps[path]:
                self._db.execute("UPDATE files SET digest = NULL WHERE id = ?", (file,))

    def _is_same(self, path: str, old_digest: bytes | None) -> bool:
        with suppress(OSError):
            return old_digest == content_digest(read_source(self._root, path))
        return False

    def _note_changes(self, path: str, keys: Iterable[str]) -> None:
        for key in keys:
            self._changed_keys.add(key)
            self._shared_changed |= key.startswith((HEADER_PREFIX, TYPE_PREFIX)) and is_shared_source(path)

    def _remove(self, file: int, path: str) -> None:
        stored = self._db.execute("SELECT key FROM symbols WHERE file = ?", (file,))
        self._note_changes(path, (key for (key,) in stored))
        self._unlink(file)
        for table in ("symbols", "sources", "facts", "macro_keys", "raises", "raise_keys"):
            self._db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))
        self._db.execute("DELETE FROM files WHERE id = ?", (file,))

    def _phase(
        self, label: str, job: Callable[[Worker, Task], Result], files: Iterable[int]
    ) -> Iterator[tuple[Task, Result]]:
        # Workers read the main file, which stays as it is while this phase's writes go to the log.
        self._db.commit()
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        # A fault in an essential file is an error. In the first batch, it is met early and in one order.
        tasks = [self._tasks[file] for file in files]
        tasks.sort(key=lambda task: (not task.path.endswith(self._essential), task.path))
        for done, finished in enumerate(self._pool.run(job, tasks), 1):
            yield finished
            self._progress(label, done, len(tasks))
        self._inserter.flush()

    def _read(self, files: set[int]) -> None:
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
            self._db.execute("REPLACE INTO raises VALUES (?, ?)", (file, result.raises))
            if not self._is_new:
                self._db.execute("DELETE FROM raise_keys WHERE file = ?", (file,))
            self._inserter.add("raise_keys", [(file, *row) for row in result.raise_keys.items()])

    def _replace_symbols(self, file: int, rows: SymbolRows, *, macros: bool) -> None:
        if not self._is_new:
            path = self._tasks[file].path
            stored = self._db.execute(
                "SELECT rowid, key, value FROM symbols WHERE file = ?", (file,)
            ).fetchall()
            for rowid, key, value in stored:
                if rows.get(key) == value:
                    del rows[key]
                elif key.startswith(MACRO_PREFIX) == macros:
                    self._db.execute("DELETE FROM symbols WHERE rowid = ?", (rowid,))
                    self._note_changes(path, [key])
            self._note_changes(path, rows)
        self._inserter.add("symbols", [(file, key, value) for key, value in rows.items()])

    def _dependents(self, table: str) -> set[int]:
        changed = set(key_hashes(self._changed_keys))
        rows = self._db.execute(f"SELECT file, hashes FROM {table}") if changed else ()
        return {file for file, hashes in rows if not changed.isdisjoint(array("I", hashes))}

    def _link(self, files: set[int]) -> None:
        if len(files) == len(self._tasks):
            for table in _GRAPH_TABLES:
                self._db.execute(f"DELETE FROM {table}")
        else:
            for file in files:
                self._unlink(file)
        for done, (task, result) in enumerate(self._phase("Linking", Worker.link, files)):
            if not done:  # the workers have started, so this does not keep them waiting
                self._make_search_trees(SYMBOL_TREE, RAISE_TREE)
            self._inserter.add("nodes", result.nodes)
            self._inserter.add("edges", result.edges)
            self._inserter.add("callers", result.callers)
            self._inserter.add("link_keys", [(task.file, result.link_keys)])
            self._inserter.add("gaps", [(task.file, result.gaps)] if result.gaps else [])

    def _make_search_trees(self, *trees: str) -> None:
        for tree in trees:
            self._db.execute(f'CREATE INDEX IF NOT EXISTS "{tree}" ON {tree}')

    def _unlink(self, file: int) -> None:
        for table in _GRAPH_TABLES:
            self._db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))
