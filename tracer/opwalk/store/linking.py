"""Links one file of an index, and packs what it contributes as rows."""

import sqlite3
from collections.abc import Sequence

from opwalk.base.errors import InputError
from opwalk.base.model import Node
from opwalk.base.names import last_part
from opwalk.files.rules import Layout
from opwalk.link.unit import UNLINKED, Gap, Unit
from opwalk.store.containment import contained
from opwalk.store.database import fetch_rows
from opwalk.store.packing import LinkResult, key_hashes, pack, unpack_facts
from opwalk.store.rules import IndexRules
from opwalk.store.symbols import symbol_table


class Linker:
    """For the files of the last index, which is linked against those before it."""

    def __init__(self, connections: Sequence[sqlite3.Connection], rules: IndexRules, layout: Layout) -> None:
        self._index = connections[-1]
        self._tree = len(connections) - 1
        self._rules = rules
        self._layout = layout
        self._symbols = symbol_table(connections, rules.link)
        self._signatures = rules.link.signatures(self._symbols)

    def link(self, file: int, *, with_bodies: bool) -> LinkResult:
        self._symbols.asked.clear()
        ((stored,),) = fetch_rows(self._index, "SELECT value FROM facts WHERE file = ?", (file,))
        unit = Unit(unpack_facts(self._rules.link.facts, stored), self._symbols, self._tree, self._layout)

        def run_rules() -> None:
            self._rules.link.link(unit, self._signatures)
            for work in unit.postponed if with_bodies else ():
                work()

        def give_up(reason: str) -> None:
            refuse_if_essential(self._rules, unit.path, reason)
            unit.gaps.append(Gap(UNLINKED, f"only partly linked: {reason}", 1))

        contained(run_rules, give_up)
        has_failed = any(gap.kind == UNLINKED for gap in unit.gaps[-1:])
        is_finished = with_bodies or not unit.postponed
        unit.postponed.clear()  # they refer to the unit, and workers collect no cycles
        return LinkResult(
            [_node_row(file, node) for node in unit.nodes.values()],
            [(file, source, pack(list(rows))) for source, rows in unit.edges.items()],
            [(file, target, len(ids), " ".join(ids)) for target, ids in _callers(unit).items()],
            pack(unit.gaps) if unit.gaps else None,
            key_hashes(self._symbols.asked).tobytes(),
            is_finished,
            has_failed,
        )


def refuse_if_essential(rules: IndexRules, path: str, reason: str) -> None:
    if path.endswith(rules.files.essential):
        raise InputError(f"{path}: cannot be read: {reason}")


def _node_row(file: int, node: Node) -> tuple[object, ...]:
    """sqlite3 is slow to take None, bool and enums."""
    named = (file, node.id, str(node.kind), node.name, node.qualified, node.line or 0, node.end_line or 0)
    flags = (int(node.generated), int(node.plumbing))
    return (*named, *flags, node.signature, node.condition or "", int(node.traits), last_part(node.name))


def _callers(unit: Unit) -> dict[str, list[str]]:
    callers: dict[str, list[str]] = {}
    for source, rows in unit.edges.items():
        for target in {row.target for row in rows}:
            callers.setdefault(target, []).append(source)
    return callers
