"""What several of PyTorch's rules need to know."""

from collections.abc import Iterator
from functools import cache
from typing import cast

from opwalk.features.check.context import Context
from opwalk.features.check.options import Options
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_key
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.read.facts import Facts
from opwalk.store.graph import Store

FRAMEWORK_NAMESPACES = frozenset({"aten", "prim", "prims", "quantized", "_quantized", "c10d", "symm_mem"})
OUT_OF_TREE_DEVICES = frozenset({"xpu", "hpu", "mtia", "privateuse1"})


class TorchContext(Context):
    def __init__(self, store: Store, options: Options) -> None:
        super().__init__(store, options)
        self.symbols = torch_symbols(store.symbols)
        self.facts = cache(store.facts)
        # Namespaces that are used here and defined by a package that is not indexed.
        self.foreign_namespaces: set[str] = set()

    def defines(self, namespace: str) -> bool:
        """An extension may add to the framework's namespaces, but only the framework defines them."""
        is_whole = self.has_framework if namespace == terms.OPERATOR_NAMESPACE else self.has_kernels
        is_borrowed = namespace in FRAMEWORK_NAMESPACES and not is_whole
        return self.symbols.defines_namespace(namespace) and not is_borrowed

    def is_built_here(self, key: str | None) -> bool:
        """False for a backend whose kernels usually live in a tree of their own."""
        device = device_of_key(key or "")
        return device not in OUT_OF_TREE_DEVICES or device in self.options.devices

    def defined_in(self, facts: Facts) -> Iterator[str]:
        yield from super().defined_in(facts)
        facts = cast(TorchFacts, facts)
        yield from (operator.schema.name for operator in facts.operators)
        for added in facts.python_registrations:
            if isinstance(added.operator, str):
                yield added.operator.rpartition("::")[2].partition(".")[0]

    def is_derivative_name(self, name: str) -> bool:
        return "Backward" in name

    def notes(self) -> list[str]:
        foreign = ", ".join(sorted(self.foreign_namespaces))
        note = f"not checked, as they are defined elsewhere or at run time: unknown operators in {foreign}"
        return [note] if foreign else []
