"""What linking needs to know about a framework."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

from opwalk.files.rules import Layout
from opwalk.link.symbols import exports
from opwalk.link.table import SymbolTable
from opwalk.link.unit import Unit
from opwalk.read.facts import Facts

if TYPE_CHECKING:
    from opwalk.link.cpp.signatures import Signatures


class LinkRules(ABC):
    facts: type[Facts] = Facts  # what its reader returns
    symbols: type[SymbolTable] = SymbolTable

    def exports(self, facts: Facts, tree: int, layout: Layout) -> Iterable[tuple[str, object]]:
        """What a file offers to the others, under keys that `symbols` knows."""
        return exports(facts, tree)

    def other_names(self, qualified: str) -> list[str]:
        """What a node may be called, where that is not the end of its qualified name."""
        return []

    @abstractmethod
    def signatures(self, symbols: SymbolTable) -> "Signatures":
        """Made once for all the files that use one table."""

    @abstractmethod
    def link(self, unit: Unit, signatures: "Signatures") -> None:
        """Runs every rule over one file."""
