"""Kernels that the framework's YAML names and a separate backend's tree defines."""

from opwalk.base.model import EdgeKind
from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_key
from opwalk.frameworks.pytorch.link.generated import TorchSignatures
from opwalk.frameworks.pytorch.link.kernels import structured_kernels, wrapper_id
from opwalk.frameworks.pytorch.link.table import TorchUnit
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.symbols import function_ids, operator_id

_STRUCTURED_SCOPE = f"{terms.NATIVE_SCOPE}::structured_"


def link_backend_kernels(unit: TorchUnit, signatures: TorchSignatures) -> None:
    """The framework's index is made without its extensions, so these edges belong to the backend's file."""
    if not unit.tree:
        return
    for function, identifier in zip(unit.facts.functions, function_ids(unit.facts, unit.tree), strict=True):
        if identifier and function.scope == terms.NATIVE_SCOPE:
            for operator in unit.symbols.kernel_users(function.name, before=unit.tree):
                if any(s.id == identifier for s in signatures.plain_kernels(operator, function.name)):
                    source = operator_id(operator.schema.qualified)
                    for key in _outside_keys(operator, function.name):
                        unit.connect(source, identifier, EdgeKind.DISPATCH, function.line, key=key)
        elif identifier and function.name == "impl" and function.scope.startswith(_STRUCTURED_SCOPE):
            for wrapper in _wrappers(unit, function.scope.removeprefix(_STRUCTURED_SCOPE)):
                traits = EdgeTrait.STATEMENT | EdgeTrait.RESULT
                unit.connect(wrapper, identifier, EdgeKind.CALL, function.line, traits=traits)


def _outside_keys(operator: Operator, kernel: str) -> list[str]:
    """A backend may have its own function of the name that the framework's CUDA kernel has."""
    keys = (key for key, named, _ in operator.dispatch if named == kernel)
    return [key for key in keys if device_of_key(key) not in (None, *terms.IN_TREE_DEVICES)]


def _wrappers(unit: TorchUnit, kernel: str) -> list[str]:
    """The generated wrappers that run a structured kernel."""
    return [
        wrapper_id(operator, key)
        for source in unit.symbols.kernel_users(kernel, before=unit.tree)
        for key in _outside_keys(source, kernel)
        if source.structured and key in structured_kernels(source)
        for operator in (source, *_delegating(unit, source))
    ]


def _delegating(unit: TorchUnit, source: Operator) -> list[Operator]:
    schema = source.schema
    return [
        operator
        for name in (schema.name, f"{schema.name}_")
        for operator in unit.symbols.overloads(schema.namespace, name)
        if operator.structured_delegate == schema.local_name
    ]
