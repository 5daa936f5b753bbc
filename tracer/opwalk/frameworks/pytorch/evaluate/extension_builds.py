"""How an extension is taken to be built: for the traced device, with none of its options turned on."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from opwalk.evaluate.rules import Machine
from opwalk.read.facts import Macro

if TYPE_CHECKING:
    from opwalk.base.logic import Condition
    from opwalk.link.builds.module import Module

# Extensions' own names for "this build has that device", in their macros and their scripts' tests.
_PLATFORMS = {"cuda": "CUDA|NVCC", "hip": "ROCM|HIP", "xpu": "XPU|SYCL", "mps": "MPS|METAL"}
_HAS_PLATFORM = r"(?:\w+_)?(?:WITH|USE|BUILD|HAVE|HAS|ENABLE)_(?:{})"


class ExtensionBuilds:
    def __init__(self, machine: Machine) -> None:
        self._store = store = machine.store
        self._trees = [tree for tree, source in enumerate(store.sources) if not source.layout.marker]
        device = "hip" if machine.assumptions["USE_ROCM"] else machine.device
        self._own = _PLATFORMS.get(device)
        others = "|".join(names for platform, names in _PLATFORMS.items() if platform != device)
        self._foreign = rf"(?i)(?<![a-z])({others})(?![a-z])"

    def _is_foreign(self, name: str) -> bool:
        return re.search(self._foreign, name) is not None

    def macro(self, name: str) -> Macro | None:
        if self._trees and self._own and re.fullmatch(_HAS_PLATFORM.format(self._own), name):
            return Macro(None, "1")
        return self._defined.get(name)

    def compiles(self, path: str) -> bool:
        """False for a file that is only built for another platform."""
        if not self._modules or self._store.tree_of(path) not in self._trees:
            return True
        from opwalk.base.logic import NEVER

        conditions = [when for module in self._modules if (when := module.compiles(path)) is not NEVER]
        return not conditions or any(map(self._may_hold, conditions))

    @cached_property
    def _modules(self) -> list["Module"]:
        if not self._trees or not self._store.symbols.build_scripts():
            return []
        from opwalk.link.builds.modules import builds

        return [module for tree in self._trees for module in builds(self._store.symbols, tree).modules]

    @cached_property
    def _defined(self) -> dict[str, Macro]:
        """Those that a module defines whenever it is built."""
        if not self._modules:
            return {}
        from opwalk.base.logic import NEVER

        always = (
            each.text.partition("=")
            for module in self._modules
            for each in module.defines
            if self._may_hold(module.condition) and module.condition & ~each.condition is NEVER
        )
        return {name: Macro(None, value or "1") for name, _, value in always if not self._is_foreign(name)}

    def _may_hold(self, condition: "Condition") -> bool:
        from opwalk.base.logic import NEVER, all_of, switch

        is_ours = all_of(~switch(name) for name in condition.switches() if self._is_foreign(name))
        return condition & is_ours is not NEVER
