"""MLX's linking. Every query comes here for the symbols, so the rules themselves are imported late."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from opwalk.files.rules import Layout
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.read.facts import MlxFacts
from opwalk.link.rules import LinkRules
from opwalk.link.symbols import FRAMEWORK_KEY, PythonSymbol
from opwalk.link.table import SymbolTable
from opwalk.link.unit import Unit
from opwalk.read.facts import Facts, PythonKind

if TYPE_CHECKING:
    from opwalk.link.cpp.signatures import Signatures


class MlxLinking(LinkRules):
    facts = MlxFacts

    def exports(self, facts: Facts, tree: int, layout: Layout) -> Iterable[tuple[str, object]]:
        yield from super().exports(facts, tree, layout)
        if facts.path == layout.marker:
            yield FRAMEWORK_KEY, terms.TITLE
            # It is a namespace package, which no Python file stands for.
            yield f"python:{terms.PACKAGE}", PythonSymbol(PythonKind.MODULE, terms.PACKAGE)

    def signatures(self, symbols: SymbolTable) -> "Signatures":
        from opwalk.frameworks.mlx.link.conventions import CONVENTIONS
        from opwalk.link.cpp.signatures import Signatures

        return Signatures(symbols, CONVENTIONS)

    def link(self, unit: Unit, signatures: "Signatures") -> None:
        from opwalk.frameworks.mlx.link.file import link_file

        link_file(unit, signatures)


RULES = MlxLinking()
