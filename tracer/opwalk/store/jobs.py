"""The work done for each file, in a form that can run in another process."""

import zlib
from array import array
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.model import Node
from opwalk.base.names import last_part
from opwalk.base.text import decode
from opwalk.files.content import content_digest, read_source
from opwalk.files.listing import is_build_script
from opwalk.files.trees import SourceTree
from opwalk.link.symbols import MACRO_PREFIX, MacroSymbol
from opwalk.link.table import subject_of
from opwalk.link.unit import UNLINKED, Gap, Unit
from opwalk.read.builds.reader import read_build_script
from opwalk.read.cpp.reader import header_macros
from opwalk.read.facts import Facts, Macro
from opwalk.read.raises.files import read_raises
from opwalk.read.raises.sites import Raise, keys_of
from opwalk.store.containment import contained
from opwalk.store.database import open_readonly
from opwalk.store.packing import compress, pack, pack_facts, pack_symbols, unpack_facts
from opwalk.store.rules import IndexRules
from opwalk.store.symbols import symbol_table

SymbolRows = dict[str, bytes]


class Setting(NamedTuple):
    """What a worker is told once. The last of the indexes is the one being built."""

    source: SourceTree
    rules: IndexRules
    indexes: list[Path]


class Task(NamedTuple):
    file: int
    path: str
    module: str


class ReadResult(NamedTuple):
    digest: bytes | None
    source: bytes
    facts: bytes
    warnings: bytes | None
    symbols: SymbolRows
    macro_keys: bytes
    raises: bytes
    raise_keys: dict[str, bytes]  # for each key, the numbers of the sites that have it


class LinkResult(NamedTuple):
    nodes: list[tuple[object, ...]]
    edges: list[tuple[int, str, bytes]]
    callers: list[tuple[int, str, int, str]]
    gaps: bytes | None
    link_keys: bytes


def key_hashes(keys: Iterable[str]) -> "array[int]":
    return array("I", set(map(_key_hash, keys)))


@lru_cache(maxsize=65536)
def _key_hash(key: str) -> int:
    return zlib.crc32(subject_of(key).encode(errors="replace"))


class Worker:
    """Sees the index being built as it stood when the phase began."""

    def __init__(self, setting: Setting) -> None:
        self._source = setting.source
        self._reading, self._linking = setting.rules.read, setting.rules.link
        self._essential = setting.rules.files.essential
        self._reads_builds = setting.rules.files.reads_builds(setting.source.layout)
        self._tree = len(setting.indexes) - 1
        self._connections = [open_readonly(index) for index in setting.indexes]
        self._symbols = symbol_table(self._connections, self._linking)
        self._signatures = self._linking.signatures(self._symbols)

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def _bytes(self, task: Task) -> bytes:
        return read_source(self._source.tree.root, task.path)

    def macros(self, task: Task) -> SymbolRows:
        def collect() -> SymbolRows:
            found = header_macros(decode(self._bytes(task)), self._reading.dialect)
            symbols = ((MACRO_PREFIX + name, MacroSymbol(task.path, macro)) for name, macro in found.items())
            return pack_symbols(symbols)

        # Reading the file will fail in the same way, and say why.
        return contained(collect, lambda reason: {})

    def read(self, task: Task) -> ReadResult:
        self._symbols.asked.clear()

        def analyse() -> ReadResult:
            text = decode(data := self._bytes(task))
            if self._reads_builds and is_build_script(task.path):
                facts = self._linking.facts(task.path)
                facts.build, facts.warnings = read_build_script(task.path, text)
            else:
                facts = self._reading.read(task.path, text, task.module, partial(self._header_macro, text))
            return self._read_result(data, facts, read_raises(task.path, text))

        def skip(reason: str) -> ReadResult:
            self._refuse_if_essential(task.path, reason)
            facts = self._linking.facts(task.path)
            facts.warnings.append((1, f"skipped: {reason}"))
            return self._read_result(None, facts, [])

        return contained(analyse, skip)

    def _read_result(self, data: bytes | None, facts: Facts, raises: list[Raise]) -> ReadResult:
        return ReadResult(
            None if data is None else content_digest(data),
            compress(data or b""),
            pack_facts(facts),
            pack(facts.warnings) if facts.warnings else None,
            pack_symbols(self._linking.exports(facts, self._tree, self._source.layout)),
            key_hashes(self._symbols.asked).tobytes(),
            pack(raises),
            pack_symbols((key, number) for number, site in enumerate(raises) for key in keys_of(site)),
        )

    def _header_macro(self, text: str, name: str) -> Macro | None:
        """When headers disagree, only one that the file names can be trusted."""
        found = self._symbols.macros(name)
        if len(found) > 1 and len({symbol.macro for symbol in found}) > 1:
            found = [symbol for symbol in found if "/".join(symbol.path.split("/")[-2:]) in text]
        return found[0].macro if found else None

    def link(self, task: Task) -> LinkResult:
        self._symbols.asked.clear()
        ((stored,),) = self._connections[-1].execute("SELECT value FROM facts WHERE file = ?", (task.file,))
        unit = Unit(unpack_facts(self._linking.facts, stored), self._symbols, self._tree, self._source.layout)

        def give_up(reason: str) -> None:
            self._refuse_if_essential(task.path, reason)
            unit.gaps.append(Gap(UNLINKED, f"only partly linked: {reason}", 1))

        contained(lambda: self._linking.link(unit, self._signatures), give_up)
        return LinkResult(
            [_node_row(task.file, node) for node in unit.nodes.values()],
            [(task.file, source, pack(list(rows))) for source, rows in unit.edges.items()],
            [(task.file, target, len(ids), " ".join(ids)) for target, ids in _callers(unit).items()],
            pack(unit.gaps) if unit.gaps else None,
            key_hashes(self._symbols.asked).tobytes(),
        )

    def _refuse_if_essential(self, path: str, reason: str) -> None:
        if path.endswith(self._essential):
            raise InputError(f"{path}: cannot be read: {reason}")


def _node_row(file: int, node: Node) -> tuple[object, ...]:
    """sqlite3 is slow to take None, bool and enums."""
    named = (file, node.id, str(node.kind), node.name, node.qualified, node.line, node.end_line)
    flags = (int(node.generated), int(node.plumbing))
    return (*named, *flags, node.signature, node.condition or "", node.traits, last_part(node.name))


def _callers(unit: Unit) -> dict[str, list[str]]:
    callers: dict[str, list[str]] = {}
    for source, rows in unit.edges.items():
        for target in {row.target for row in rows}:
            callers.setdefault(target, []).append(source)
    return callers
