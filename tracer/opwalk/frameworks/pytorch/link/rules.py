"""PyTorch's linking. Every query comes here for the symbols, so the rules themselves are imported late."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from opwalk.files.rules import Layout
from opwalk.frameworks.pytorch.link.table import TorchSymbols, TorchUnit, torch_exports, torch_symbols
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.link.rules import LinkRules
from opwalk.link.table import SymbolTable
from opwalk.link.unit import Unit
from opwalk.read.facts import Facts

if TYPE_CHECKING:
    from opwalk.frameworks.pytorch.link.generated import TorchSignatures
    from opwalk.link.cpp.signatures import Signatures


class TorchLinking(LinkRules):
    facts = TorchFacts
    symbols = TorchSymbols

    def exports(self, facts: Facts, tree: int, layout: Layout) -> Iterable[tuple[str, object]]:
        return (*super().exports(facts, tree, layout), *torch_exports(cast(TorchFacts, facts), tree, layout))

    def other_names(self, qualified: str) -> list[str]:
        """A structured kernel goes by the name in its macro, not by `impl`."""
        owner = qualified.rpartition("::")[0].rpartition("::")[2]
        return [owner.removeprefix("structured_")] if owner.startswith("structured_") else []

    def signatures(self, symbols: SymbolTable) -> "Signatures":
        from opwalk.frameworks.pytorch.link.generated import TorchSignatures

        return TorchSignatures(torch_symbols(symbols))

    def link(self, unit: Unit, signatures: "Signatures") -> None:
        from opwalk.frameworks.pytorch.link.file import link_file

        link_file(cast(TorchUnit, unit), cast("TorchSignatures", signatures))


RULES = TorchLinking()
