"""The symbols that PyTorch's schemas and registrations add, and the gaps that linking them can leave."""

from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from typing import cast

from opwalk.files.rules import Layout
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.modules import binding_exports
from opwalk.frameworks.pytorch.read.facts import Operator, TorchFacts
from opwalk.link.symbols import FRAMEWORK_KEY, TypeSymbol
from opwalk.link.table import SymbolTable
from opwalk.link.unit import Unit
from opwalk.read.facts import Registry, TypeKind

# An operator node that stands for every operator of a namespace; "_" is every namespace.
FALLBACK_NAME = "{}::*"


class Missing(StrEnum):
    """The kinds of `Gap`."""

    KERNEL = auto()
    STRUCTURED_IMPL = "structured-impl"
    STRUCTURED_META = "structured-meta"
    DELEGATE = auto()
    FORMULA = auto()
    DERIVATIVE = auto()
    STUB = auto()
    STUB_KERNEL = "stub-kernel"
    SCHEMA = auto()
    REGISTERED_KERNEL = "registered-kernel"
    PYTHON_OPERATOR = "python-operator"
    NAMESPACE = auto()
    OPEN_NAMESPACE = "open-namespace"
    RIVAL_SCHEMA = "rival-schema"  # each of an operator's several definitions


class TorchSymbols(SymbolTable):
    KINDS = SymbolTable.KINDS | {
        "operator": Operator,
        "namespace": bool,
        "flat": str,
        "kernel": tuple[int, str],
    }
    KINDS |= {"registered": str | None, "list": tuple[str, ...]}

    def overloads(self, namespace: str, name: str) -> Sequence[Operator]:
        return self._get(f"operator:{namespace}::{name}")

    def operator(self, qualified: str) -> Operator | None:
        found: Sequence[Operator] = self._get(f"operator:{qualified.partition('.')[0]}")
        return next((operator for operator in found if operator.schema.qualified == qualified), None)

    def flat_operator(self, flat_name: str) -> Operator | None:
        return next((self.operator(qualified) for qualified in self._get(f"flat:{flat_name}")), None)

    def registered_keys(self, qualified: str) -> Sequence[str | None]:
        """The keys for which C++ registers the operator by hand."""
        return self._get(f"registered:{qualified}")

    def listed(self, name: str) -> frozenset[str] | None:
        """One of the framework's own lists; None if this version has no such list."""
        found: Sequence[tuple[str, ...]] = self._get(f"list:{name}")
        return self.shared(("list", name), lambda: frozenset(found[0]) if found else None)

    def is_kernel_name(self, name: str) -> bool:
        return bool(self._get(f"kernel:{name}"))

    def kernel_users(self, name: str, *, before: int) -> list[Operator]:
        """The operators whose YAML, in a tree earlier than `before`, names the kernel."""
        users = (self.operator(qualified) for tree, qualified in self._get(f"kernel:{name}") if tree < before)
        return [operator for operator in users if operator]

    def defines_namespace(self, namespace: str) -> bool:
        return bool(self._get(f"namespace:{namespace}"))


def torch_symbols(symbols: SymbolTable) -> TorchSymbols:
    """The table of any index that these rules made is one."""
    return cast(TorchSymbols, symbols)


class TorchUnit(Unit):
    facts: TorchFacts
    symbols: TorchSymbols


def bound_name(name: str, layout: Layout) -> str:
    """A Python registration's full name. It starts with "." when it is relative to the framework."""
    if not layout.marker and name.startswith("._C."):
        return "*.*" + name.removeprefix("._C")  # an extension's helper fills the extension's own module
    return layout.package + name if name.startswith(".") else name


def torch_exports(facts: TorchFacts, tree: int, layout: Layout) -> Iterator[tuple[str, object]]:
    for operator in facts.operators:
        yield from _operator_exports(operator, tree, facts.path)
    if facts.path.endswith(terms.SCHEMA_FILE):
        yield FRAMEWORK_KEY, facts.path
    for name, texts in facts.lists.items() if layout.marker else ():
        yield f"list:{name}", texts
    bound = [f"{layout.package}.{terms.FUNCTION_TABLE}.{name}" for name, _, _ in facts.binding_aliases]
    for holder in (*facts.blocks, *facts.functions):
        for registration in holder.registrations:
            if registration.table == Registry.PYTHON:
                bound.append(bound_name(registration.name, layout))
            elif registration.table == Registry.OPERATOR:
                yield f"registered:{registration.name}", registration.key
    yield from dict.fromkeys(pair for name in bound for pair in binding_exports(name, tree, facts.path))


def _operator_exports(operator: Operator, tree: int, path: str) -> Iterator[tuple[str, object]]:
    schema = operator.schema
    dispatch = tuple((key, kernel, 0) for key, kernel, _ in operator.dispatch)
    ufunc = operator.ufunc and (operator.ufunc[0], 0)
    symbol = operator._replace(line=0, end_line=0, dispatch=dispatch, ufunc=ufunc)
    yield f"operator:{schema.namespace}::{schema.name}", symbol
    yield f"namespace:{schema.namespace}", True
    if not operator.native:
        return
    yield f"flat:{schema.flat_name}", schema.qualified
    kernels = dict.fromkeys(kernel for _, kernel, _ in dispatch)
    for kernel in kernels:
        yield f"kernel:{kernel}", (tree, schema.qualified)
    if operator.structured_delegate and not schema.is_inplace:
        name = f"structured_{schema.flat_name}"
        base = "structured_" + operator.structured_delegate.replace(".", "_")
        yield f"type:{name}", TypeSymbol(TypeKind.CLASS, terms.META_SCOPE, name, path, (base,))
    if operator.structured:
        # The generator declares these classes; their base gives `this` its methods.
        bases = (operator.structured_inherits or "at::impl::MetaBase",)
        classes = [(terms.META_SCOPE, schema.flat_name), *((terms.NATIVE_SCOPE, k) for k in kernels)]
        for scope, name in classes:
            yield (
                f"type:structured_{name}",
                TypeSymbol(TypeKind.CLASS, scope, f"structured_{name}", path, bases),
            )
