"""Fetches symbols from several indexes, in an order that does not depend on how they were built."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from opwalk.store.database import fetch_rows, file_paths
from opwalk.store.packing import unpack_symbols

# Past this many lookups, one scan of the symbols costs less than the queries still to come.
_WORTH_LOADING_ALL = 8_000


class _StoredSymbols:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._paths = file_paths(connection)
        # A new index gets its search trees last, and can only be scanned until then.
        is_searchable = fetch_rows(connection, "SELECT 1 FROM sqlite_master WHERE type = 'index'")
        self._queries_left = _WORTH_LOADING_ALL if is_searchable else 0
        self._all: dict[str, list[tuple[int, str, bytes]]] | None = None

    def values(self, key: str) -> list[bytes]:
        if self._queries_left:
            self._queries_left -= 1
            rows = fetch_rows(self._connection, "SELECT file, key, value FROM symbols WHERE key = ?", (key,))
        else:
            rows = self._loaded().pop(key, [])
        if len(rows) > 1:
            rows.sort(key=lambda row: self._paths[row[0]])
        return [row[2] for row in rows] if rows else []

    def _loaded(self) -> dict[str, list[tuple[int, str, bytes]]]:
        if self._all is None:
            self._all = {}
            for row in fetch_rows(self._connection, "SELECT file, key, value FROM symbols"):
                self._all.setdefault(row[1], []).append(row)
        return self._all


class SymbolSource:
    """Gives each key's symbols once: the table that asks must keep them."""

    def __init__(self, connections: Sequence[sqlite3.Connection]) -> None:
        self._indexes = [_StoredSymbols(connection) for connection in connections]

    def __call__(self, key: str) -> Sequence[Any]:
        values: list[bytes] = []
        for index in self._indexes:
            values += index.values(key)
        return unpack_symbols(key, values) if values else ()
