"""Fetches symbols from several indexes, in an order that does not depend on how they were built."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from opwalk.store.database import SYMBOL_TREES, fetch_rows, file_paths
from opwalk.store.packing import unpack_symbols

# Past this many lookups, one scan of the symbols costs less than the queries still to come.
_WORTH_LOADING_ALL = 8_000
_SELECT = "SELECT key, file, value FROM symbols"


class SymbolSource:
    def __init__(self, connections: Sequence[sqlite3.Connection]) -> None:
        self._connections = connections
        self._paths = [file_paths(connection) for connection in connections]
        # An index that is being made cannot be searched yet.
        self._loaded = [None if _is_searchable(each) else _all_rows(each) for each in connections]
        self._lookups = 0

    def __call__(self, key: str) -> Sequence[Any]:
        self._lookups += 1
        if self._lookups == _WORTH_LOADING_ALL:
            pairs = zip(self._connections, self._loaded, strict=True)
            self._loaded = [_all_rows(connection) if rows is None else rows for connection, rows in pairs]
        found: Sequence[Any] = ()
        for tree, loaded in enumerate(self._loaded):
            if loaded is None:
                rows = fetch_rows(self._connections[tree], f"{_SELECT} WHERE key = ?", (key,))
            elif key in loaded:
                rows = loaded[key]
            else:
                continue
            if len(rows) > 1:
                _sort_by_path(rows, self._paths[tree])
            found = [*found, *unpack_symbols(key, [row[2] for row in rows])] if rows else found
        return found


def _sort_by_path(rows: list[Any], paths: dict[int, str]) -> None:
    rows.sort(key=lambda row: paths[row[1]])


def _is_searchable(connection: sqlite3.Connection) -> bool:
    return bool(fetch_rows(connection, "SELECT 1 FROM sqlite_master WHERE name = ?", SYMBOL_TREES[:1]))


def _all_rows(connection: sqlite3.Connection) -> dict[str, list[Any]]:
    by_key: dict[str, list[Any]] = {}
    for row in fetch_rows(connection, _SELECT):
        by_key.setdefault(row[0], []).append(row)
    return by_key
