"""Finds the functions that native_functions.yaml names as an operator's kernels."""

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.link.cpp.callees import Callees
from opwalk.link.cpp.overloads import choose
from opwalk.link.symbols import FunctionSymbol, node_id
from opwalk.link.table import SymbolTable
from opwalk.read.facts import Operator

UFUNC_KEYS = ("CPU", "CUDA")
# Sparse and other layouts keep plain functions even on a structured operator.
_STRUCTURED_KEYS = frozenset(DEVICE_KEYS.values()) - {"Meta"}


def wrapper_id(operator: Operator, key: str) -> str:
    return node_id("wrapper", operator.schema.qualified, key)


def structured_source(symbols: SymbolTable, operator: Operator) -> Operator | None:
    """The out operator whose meta and impl functions serve this one."""
    if operator.structured_delegate:
        source = symbols.operator(f"{operator.schema.namespace}::{operator.structured_delegate}")
        return source if source and source.structured else None
    return operator if operator.structured else None


def structured_kernels(source: Operator) -> dict[str, str | None]:
    """For each key, the name given to TORCH_IMPL_FUNC; None where a ufunc generates it."""
    named = {key: kernel for key, kernel, _ in source.dispatch if key in _STRUCTURED_KEYS}
    return {**dict.fromkeys(UFUNC_KEYS if source.ufunc else ()), **named}


def definitions(symbols: SymbolTable, scope: str, name: str) -> list[FunctionSymbol]:
    return [symbol for symbol in symbols.functions(name) if symbol.scope == scope and symbol.id]


def plain_kernels(
    callees: Callees, symbols: SymbolTable, operator: Operator, written: str
) -> list[FunctionSymbol]:
    """Several when builds differ, as with a real kernel and its "not compiled with" twin."""
    qualifier, _, name = written.rpartition("::")
    scope = f"{qualifier}::native" if qualifier else terms.NATIVE_SCOPE
    visible = [
        s for s in definitions(symbols, scope, name) if not {"static", "anonymous"} & set(s.specifiers)
    ]
    if len(visible) < 2:
        return visible
    candidates = [callees.signatures.function(symbol) for symbol in visible]
    arguments = [
        callees.signatures.schema_type(argument.type) for argument in operator.schema.arguments or ()
    ]
    choice = choose(candidates, arguments)
    chosen = choice.candidates or choose(candidates, [None] * len(arguments)).candidates
    return [candidate.symbol for candidate in chosen if isinstance(candidate.symbol, FunctionSymbol)]


def kernel_ids(callees: Callees, symbols: SymbolTable, operator: Operator, key: str) -> list[str]:
    """Where `at::cpu::op` and its like lead."""
    source = structured_source(symbols, operator)
    if source and (key == "Meta" or key in structured_kernels(source)):
        return [wrapper_id(operator, key)]
    names = [kernel for listed, kernel, _ in operator.dispatch if listed == key]
    return [
        symbol.id for name in names for symbol in plain_kernels(callees, symbols, operator, name) if symbol.id
    ]
