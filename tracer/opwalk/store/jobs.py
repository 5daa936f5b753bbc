"""The work done for each file, in a form that can run in another process."""

from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from opwalk.base.digests import content_digest
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.files.listing import is_build_script
from opwalk.files.trees import SourceTree
from opwalk.link.symbols import MACRO_PREFIX, MacroSymbol
from opwalk.link.table import SymbolTable
from opwalk.read.builds.reader import read_build_script
from opwalk.read.cpp.reader import header_macros
from opwalk.read.facts import Facts, Macro
from opwalk.read.raises.files import read_raises
from opwalk.read.raises.sites import keys_of
from opwalk.store.containment import contained
from opwalk.store.database import open_readonly
from opwalk.store.linking import Linker, refuse_if_essential
from opwalk.store.packing import LinkResult, compress, decompress, key_hashes, pack, pack_facts, pack_symbols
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


class RaisesResult(NamedTuple):
    sites: bytes
    keys: dict[str, bytes]  # for each key, the numbers of the sites that have it
    failure: str | None = None


class Worker:
    """Sees the index being built as it stood when the phase began."""

    def __init__(self, setting: Setting) -> None:
        self._source = setting.source
        self._rules = setting.rules
        self._reading, self._linking = setting.rules.read, setting.rules.link
        self._reads_builds = setting.rules.files.reads_builds(setting.source.layout)
        self._tree = len(setting.indexes) - 1
        self._connections = [open_readonly(index) for index in setting.indexes]

    @cached_property
    def _symbols(self) -> SymbolTable:
        return symbol_table(self._connections, self._linking)

    @cached_property
    def _linker(self) -> Linker:
        return Linker(self._connections, self._rules, self._source.layout)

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
            return self._read_result(data, facts)

        def skip(reason: str) -> ReadResult:
            refuse_if_essential(self._rules, task.path, reason)
            facts = self._linking.facts(task.path)
            facts.warnings.append((1, f"skipped: {reason}"))
            return self._read_result(None, facts)

        return contained(analyse, skip)

    def _read_result(self, data: bytes | None, facts: Facts) -> ReadResult:
        return ReadResult(
            None if data is None else content_digest(data),
            compress(data or b""),
            pack_facts(facts),
            pack(facts.warnings) if facts.warnings else None,
            pack_symbols(self._linking.exports(facts, self._tree, self._source.layout)),
            key_hashes(self._symbols.asked).tobytes(),
        )

    def _header_macro(self, text: str, name: str) -> Macro | None:
        """When headers disagree, only one that the file names can be trusted."""
        found = self._symbols.macros(name)
        if len(found) > 1 and len({symbol.macro for symbol in found}) > 1:
            found = [symbol for symbol in found if "/".join(symbol.path.split("/")[-2:]) in text]
        return found[0].macro if found else None

    def link(self, task: Task) -> LinkResult:
        return self._linker.link(task.file, with_bodies=True)

    def link_declarations(self, task: Task) -> LinkResult:
        return self._linker.link(task.file, with_bodies=False)

    def raises(self, task: Task) -> RaisesResult:
        """From the index's own copy, since the file may have changed since it was read."""
        query = "SELECT value FROM sources WHERE file = ?"
        ((stored,),) = self._connections[-1].execute(query, (task.file,))

        def search() -> RaisesResult:
            sites = read_raises(task.path, decode(decompress(stored)))
            keys = ((key, number) for number, site in enumerate(sites) for key in keys_of(site))
            return RaisesResult(pack(sites), pack_symbols(keys))

        return contained(search, lambda reason: RaisesResult(pack([]), {}, reason))
