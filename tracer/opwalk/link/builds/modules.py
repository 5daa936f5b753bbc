"""What a tree's build scripts make."""

from collections.abc import Iterable, Sequence

from opwalk.base.logic import NEVER, Condition, bounded, from_cases
from opwalk.link.builds.cmake import run_cmake
from opwalk.link.builds.module import Listed, Module
from opwalk.link.table import SymbolTable
from opwalk.read.builds.facts import BuildScript, Item, ModuleKind


class Builds:
    def __init__(self, scripts: Sequence[BuildScript]) -> None:
        self.modules: list[Module] = []
        self.refused: list[Condition] = []  # the configurations in which a script stops
        for script in scripts:
            self.refused += map(from_cases, script.refused)
            for name, cases, sources, defines in script.extensions:
                module = Module(name, ModuleKind.PYTHON, script.path, script.path, from_cases(cases))
                module.sources, module.defines = _listed(sources), _listed(defines)
                self.modules.append(module)
        modules, refused = run_cmake({script.path: script.commands for script in scripts})
        self.modules += modules
        self.refused += refused
        self.is_past_limit = False  # so nothing is known
        self._holding: dict[str, list[Module]] = {}

    def holding(self, path: str) -> list[Module]:
        """The libraries and Python modules that a source file may be compiled into. None for a header."""
        if path not in self._holding:
            own = {module for module in self.modules if module.compiles(path) is not NEVER}
            loaded = (m for m in self.modules if m.kind in (ModuleKind.PYTHON, ModuleKind.SHARED))
            self._holding[path] = [m for m in loaded if not own.isdisjoint(m.reached(parts_only=True))]
        return self._holding[path]


def builds(symbols: SymbolTable, tree: int) -> Builds:
    """Worked out once. A file that asks while it is linked is linked again when a script changes."""

    def work_out() -> Builds:
        try:
            with bounded():
                return Builds([script for script in symbols.build_scripts() if script.tree == tree])
        except (TimeoutError, RecursionError):
            nothing = Builds([])
            nothing.is_past_limit = True
            return nothing

    return symbols.shared(("builds", tree), work_out)


def _listed(items: Iterable[Item]) -> list[Listed]:
    return [Listed(item.text, from_cases(item.cases), item.is_removed) for item in items]
