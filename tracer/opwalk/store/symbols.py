"""Fetches symbols from several indexes, in an order that does not depend on how they were built."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from opwalk.link.rules import LinkRules
from opwalk.link.table import SymbolTable
from opwalk.store.database import SYMBOL_TREE, discard_if_damaged, fetch_rows
from opwalk.store.packing import unpack

# Past this many lookups, one scan of the symbols costs less than the queries still to come.
_WORTH_LOADING_ALL = 8_000
_ONE_KEY = "SELECT value FROM symbols CROSS JOIN files ON id = file WHERE key = ? ORDER BY path"
_ALL_KEYS = "SELECT key, value FROM files CROSS JOIN symbols ON file = id ORDER BY path"

# Most keys have one value, and a list for each would take a quarter more memory.
_Loaded = dict[str, bytes | list[bytes]]


class SymbolSource:
    """Gives each key's symbols once, to free their bytes: the table that asks must keep them."""

    def __init__(self, connections: Sequence[sqlite3.Connection], kinds: Mapping[str, Any]) -> None:
        self._kinds = kinds
        self._connections = connections
        # An index that is being made cannot be searched yet.
        self._loaded = [None if _is_searchable(each) else _load_all(each) for each in connections]
        self._lookups = 0

    def __call__(self, key: str) -> Sequence[Any]:
        self._lookups += 1
        if self._lookups == _WORTH_LOADING_ALL:
            pairs = zip(self._connections, self._loaded, strict=True)
            self._loaded = [_load_all(connection) if rows is None else rows for connection, rows in pairs]
        values: list[bytes] = []
        for tree, loaded in enumerate(self._loaded):
            if loaded is None:
                values += [row[0] for row in fetch_rows(self._connections[tree], _ONE_KEY, (key,))]
            elif stored := loaded.get(key):
                values += stored if isinstance(stored, list) else [stored]
        if not values:
            return ()
        kind = self._kinds[key.partition(":")[0]]
        symbols = [symbol for value in values for symbol in unpack(kind, value)]
        # Only now, since a file that runs into a limit above must not cost the others this key.
        for loaded in filter(None, self._loaded):
            loaded.pop(key, None)
        return symbols


def _is_searchable(connection: sqlite3.Connection) -> bool:
    return bool(fetch_rows(connection, "SELECT 1 FROM sqlite_master WHERE name = ?", (SYMBOL_TREE,)))


def _load_all(connection: sqlite3.Connection) -> _Loaded:
    loaded: _Loaded = {}
    try:
        for key, value in connection.execute(_ALL_KEYS):
            earlier = loaded.get(key)
            if isinstance(earlier, list):
                earlier.append(value)
            else:
                loaded[key] = value if earlier is None else [earlier, value]
    except sqlite3.DatabaseError as error:
        discard_if_damaged(connection, error)
    return loaded


def symbol_table(connections: Sequence[sqlite3.Connection], rules: LinkRules) -> SymbolTable:
    return rules.symbols(SymbolSource(connections, rules.symbols.KINDS))
