"""Which of PyTorch's Python implementations the dispatcher runs for meta tensors."""

from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, IMPLICIT
from opwalk.frameworks.pytorch.link.table import TorchSymbols
from opwalk.frameworks.pytorch.read.facts import KEPT_META_KERNELS, MetaRole, Operator, PythonRegistration


def serves_meta(symbols: TorchSymbols, registration: PythonRegistration, operator: Operator | None) -> bool:
    if registration.meta != MetaRole.ACTIVATED or operator is None:
        return registration.meta == MetaRole.REGISTERED
    keys = {*(key for key, _, _ in operator.dispatch), *symbols.registered_keys(operator.schema.qualified)}
    kept = symbols.listed(KEPT_META_KERNELS)
    if kept is None:
        # Before `activate_meta`, a decomposition only filled a gap.
        is_generated = bool(operator.structured or operator.structured_delegate or operator.generated_from)
        is_generated |= operator.schema.is_inplace and len(operator.schema.returns) == 1
        return registration.key == "Fake" or not (is_generated or keys & {"Meta", *ALIAS_KEYS})
    aliased = [argument for argument in operator.schema.arguments or () if argument.alias]
    is_view = bool(aliased) and not any(argument.is_mutable for argument in aliased)
    return not (IMPLICIT in keys or is_view or operator.schema.qualified in kept)
