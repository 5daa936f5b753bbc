"""What several of PyTorch's rules need to know."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import cast

from opwalk.base.names import last_part, without_overload
from opwalk.base.text import counted
from opwalk.features.check.context import Context
from opwalk.features.check.options import Options
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.compiled_uses import CompiledUses
from opwalk.frameworks.pytorch.check.custom_ops import Made, made_by
from opwalk.frameworks.pytorch.check.kernels import Kernels
from opwalk.frameworks.pytorch.devices import device_of_file, device_of_key
from opwalk.frameworks.pytorch.link.table import Missing, torch_symbols
from opwalk.frameworks.pytorch.read.facts import CUSTOM_OP, Operator, TorchFacts
from opwalk.frameworks.pytorch.read.schema import Schema
from opwalk.link.symbols import operator_id
from opwalk.read.facts import Facts
from opwalk.store.graph import Store

FRAMEWORK_NAMESPACES = frozenset({"aten", "prim", "prims", "quantized", "_quantized", "c10d", "symm_mem"})
OUT_OF_TREE_DEVICES = frozenset({"xpu", "hpu", "mtia", "privateuse1"})


class TorchContext(Context):
    def __init__(self, store: Store, options: Options) -> None:
        super().__init__(store, options)
        self.symbols = torch_symbols(store.symbols)
        self.registry = Kernels(self)
        self.custom_op = cache(self._custom_op)
        self.open_namespaces = {gap.symbol: place for place, gap in self.gaps(Missing.OPEN_NAMESPACE)}
        # Namespaces that are used here and defined by a package that is not indexed.
        self.foreign_namespaces: set[str] = set()

    def _custom_op(self, qualified: str) -> Made | None:
        operator = self.symbols.operator(qualified)
        if not operator or CUSTOM_OP not in operator.tags:
            return None
        node = self.store.node(operator_id(qualified))
        function = self.python_file(node.tree, node.file or "").definition_at(node.line or 1)
        return made_by(function, node.line or 1, operator.schema) if function else None

    def schema_of(self, operator: Operator) -> Schema:
        """With the arguments that `custom_op` infers."""
        made = self.custom_op(operator.qualified) if operator.schema.arguments is None else None
        return made.schema if made else operator.schema

    def is_for_accelerator(self, path: str) -> bool:
        return path.endswith(".mm") or device_of_file(path) not in (None, "cpu")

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
                yield last_part(without_overload(added.operator))

    @cached_property
    def compiled(self) -> CompiledUses:
        return CompiledUses(self)

    def bindings(self) -> int:
        return self.compiled.count

    def is_derivative_name(self, name: str) -> bool:
        return "Backward" in name

    def notes(self) -> list[str]:
        foreign = ", ".join(sorted(self.foreign_namespaces))
        note = f"not checked, as they are defined elsewhere or at run time: unknown operators in {foreign}"
        count = len(self.templates)
        unread = f"not checked: the code that is generated from {counted(count, 'template')}"
        return super().notes() + [note] * bool(foreign) + [unread] * bool(count)
