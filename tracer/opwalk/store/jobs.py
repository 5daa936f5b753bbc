"""The work done for each file, in a form that can run in another process."""

import marshal
import pickle
import zlib
from array import array
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from opwalk import limits, profile
from opwalk.errors import InputError
from opwalk.files.trees import SourceTree
from opwalk.link.cpp.includes import IncludeGraph
from opwalk.link.file import link_file
from opwalk.link.symbols import MACRO_PREFIX, MacroSymbol, SymbolTable, exports
from opwalk.link.unit import Unit
from opwalk.read.cpp.reader import header_macros
from opwalk.read.facts import Facts, Macro
from opwalk.read.file import read_file
from opwalk.read.text import decode
from opwalk.store.database import SymbolSource, open_readonly
from opwalk.store.names import simple_name

SymbolRows = dict[str, bytes]


class Task(NamedTuple):
    file: int
    path: str
    module: str


class ReadResult(NamedTuple):
    digest: bytes
    facts: bytes
    warnings: bytes | None
    symbols: SymbolRows
    macro_keys: bytes


class LinkResult(NamedTuple):
    nodes: list[tuple[object, ...]]
    edges: list[tuple[int, str, bytes]]
    gaps: bytes | None
    link_keys: bytes


def key_hashes(keys: Iterable[str]) -> "array[int]":
    return array("I", [zlib.crc32(key.encode(errors="replace")) for key in keys])


def content_digest(data: bytes, module: str) -> bytes:
    return blake2b(data + module.encode(), digest_size=12).digest()


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        data = (
            file.read(limits.FILE_BYTES + 1) if path.stat().st_size > limits.FILE_BYTES // 2 else file.read()
        )
    if len(data) > limits.FILE_BYTES:
        raise OSError(0, f"it is larger than {limits.FILE_BYTES >> 20} MiB")
    return data


class Worker:
    """Sees the index being built, last of `indexes`, as it stood when the phase began."""

    def __init__(self, source: SourceTree, indexes: list[Path]) -> None:
        self._source = source
        self._tree = len(indexes) - 1
        self._connections = [open_readonly(index) for index in indexes]
        self._symbols = SymbolTable(SymbolSource(self._connections))
        self._includes = IncludeGraph(self._symbols)

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def macros(self, task: Task) -> SymbolRows:
        try:
            text = decode(read_bytes(self._source.tree.root / task.path))
        except OSError:
            return {}
        return _rows(
            (MACRO_PREFIX + name, MacroSymbol(task.path, macro))
            for name, macro in header_macros(text).items()
        )

    def read(self, task: Task) -> ReadResult:
        self._symbols.asked.clear()
        try:
            data = read_bytes(self._source.tree.root / task.path)
        except OSError as error:
            if task.path.endswith((profile.SCHEMA_FILE, profile.DERIVATIVES_FILE)):
                raise InputError(f"{task.path}: cannot be read: {error.strerror}") from None
            data, facts = b"\0", Facts(task.path, warnings=[(1, f"skipped: {error.strerror}")])
        else:
            text = decode(data)
            facts = read_file(task.path, text, task.module, lambda name: self._header_macro(name, text))
        return ReadResult(
            content_digest(data, task.module),
            zlib.compress(pickle.dumps(facts), 1),
            pickle.dumps(facts.warnings) if facts.warnings else None,
            _rows(exports(facts, self._tree, self._source.layout)),
            key_hashes(self._symbols.asked).tobytes(),
        )

    def _header_macro(self, name: str, text: str) -> Macro | None:
        """When headers disagree, only one that the file names can be trusted."""
        found = self._symbols.macros(name)
        if len(found) > 1 and len({symbol.macro for symbol in found}) > 1:
            found = [symbol for symbol in found if "/".join(symbol.path.split("/")[-2:]) in text]
        return found[0].macro if found else None

    def link(self, task: Task) -> LinkResult:
        self._symbols.asked.clear()
        (stored,) = (
            self._connections[-1].execute("SELECT value FROM facts WHERE file = ?", (task.file,)).fetchone()
        )
        unit = Unit(pickle.loads(zlib.decompress(stored)), self._symbols, self._tree, self._source.layout)
        link_file(unit, self._includes)
        nodes: list[tuple[object, ...]] = [
            (task.file, *node[:4], *node[6:12], node.traits, simple_name(node))
            for node in unit.nodes.values()
        ]
        return LinkResult(
            nodes,
            [(task.file, source, marshal.dumps(list(rows))) for source, rows in unit.edges.items()],
            pickle.dumps(unit.gaps) if unit.gaps else None,
            key_hashes(self._symbols.asked).tobytes(),
        )


def _rows(symbols: Iterable[tuple[str, object]]) -> SymbolRows:
    grouped: dict[str, list[object]] = {}
    for key, symbol in symbols:
        grouped.setdefault(key, []).append(symbol)
    return {key: pickle.dumps(group) for key, group in grouped.items()}
