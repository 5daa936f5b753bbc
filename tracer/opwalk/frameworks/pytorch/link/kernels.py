"""Which functions serve an operator: those that native_functions.yaml names, and C's shims."""

import re

from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.link.table import TorchSymbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.symbols import FunctionSymbol, node_id

UFUNC_KEYS = ("CPU", "CUDA")
# Sparse and other layouts keep plain functions even on a structured operator.
_STRUCTURED_KEYS = frozenset(DEVICE_KEYS.values()) - {"Meta"}
_SHIM = re.compile(r"aoti_torch_(?:(?:aten|cpu|cuda|xpu|mps)_)?(\w+)")


def wrapper_id(operator: Operator, key: str) -> str:
    return node_id("wrapper", operator.schema.qualified, key)


def structured_source(symbols: TorchSymbols, operator: Operator) -> Operator | None:
    """The out operator whose meta and impl functions serve this one."""
    if operator.structured_delegate:
        source = symbols.operator(f"{operator.schema.namespace}::{operator.structured_delegate}")
        return source if source and source.structured else None
    return operator if operator.structured else None


def structured_kernels(source: Operator) -> dict[str, str | None]:
    """For each key, the name given to TORCH_IMPL_FUNC; None where a ufunc generates it."""
    named = {key: kernel for key, kernel, _ in source.dispatch if key in _STRUCTURED_KEYS}
    return {**dict.fromkeys(UFUNC_KEYS if source.ufunc else ()), **named}


def definitions(symbols: TorchSymbols, scope: str, name: str) -> list[FunctionSymbol]:
    return [symbol for symbol in symbols.functions(name) if symbol.scope == scope and symbol.id]


def shimmed_operator(symbols: TorchSymbols, name: str) -> Operator | None:
    """`aoti_torch_aten_fill__Scalar`, or a shim that is written by hand in source that a wheel lacks."""
    shim = _SHIM.fullmatch(name) if name.startswith("aoti_") else None
    if shim is None or any(each.id for each in symbols.functions(name)):
        return None
    return symbols.flat_operator(shim[1]) or symbols.flat_operator(shim[1].removesuffix("_v2"))
