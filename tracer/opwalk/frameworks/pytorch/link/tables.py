"""Which Python objects the generator binds each operator on, by the generator's own lists."""

import re
from contextlib import suppress
from itertools import filterfalse

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.table import TorchSymbols
from opwalk.frameworks.pytorch.read.facts import (
    BOUND_NAMES,
    DOCUMENTED_FUNCTIONS,
    DOCUMENTED_METHODS,
    UNBOUND_NAMES,
    UNBOUND_SIGNATURES,
    UNEXPORTED_FUNCTIONS,
    Operator,
)

_DOCUMENTED = {
    terms.FUNCTION_TABLE: DOCUMENTED_FUNCTIONS,
    terms.METHOD_TABLE: DOCUMENTED_METHODS,
}


def declared_tables(operator: Operator) -> list[str]:
    """The Python objects, relative to the package, that an operator's entry asks to be bound on."""
    if not operator.native or (operator.generated_from and "view_copy" not in operator.tags):
        return []
    if operator.python_module:
        return [f"_C._{operator.python_module}"]
    tables = {"method": terms.METHOD_TABLE, "function": terms.FUNCTION_TABLE}
    return [table for variant, table in tables.items() if variant in operator.variants]


def is_skipped(symbols: TorchSymbols, operator: Operator) -> bool:
    schema = operator.schema
    if (unbound := symbols.listed(UNBOUND_NAMES)) is None:
        return _is_unrecorded(symbols, operator)
    patterns = symbols.shared(UNBOUND_NAMES, lambda: _patterns(symbols))
    name = schema.name + "_out" * schema.is_out
    signatures = symbols.listed(UNBOUND_SIGNATURES) or ()
    is_listed = name in unbound or schema.local_name + schema.text in signatures
    return is_listed or any(p.fullmatch(name) for p in patterns)


def _is_unrecorded(symbols: TorchSymbols, operator: Operator) -> bool:
    """An old wheel lacks the generator, but has a record of the names that it bound on most tables."""
    bound = symbols.listed(BOUND_NAMES) or frozenset()
    covered = symbols.shared(BOUND_NAMES, lambda: {name.rpartition(".")[0] for name in bound})
    owners = {"Tensor" if table == terms.METHOD_TABLE else table for table in declared_tables(operator)}
    return owners <= covered and not any(f"{owner}.{operator.schema.name}" in bound for owner in owners)


def _patterns(symbols: TorchSymbols) -> list[re.Pattern[str]]:
    """Most of the list are plain names, which need no compiling."""
    patterns = []
    for text in filterfalse(str.isidentifier, symbols.listed(UNBOUND_NAMES) or ()):
        with suppress(re.error):  # such a tree cannot be built, so it has no right answer
            patterns.append(re.compile(text))
    return patterns


def is_documented(symbols: TorchSymbols, table: str, name: str) -> bool:
    """The package gives it a docstring on import, so it exists."""
    return table in _DOCUMENTED and name in (symbols.listed(_DOCUMENTED[table]) or ())


def is_exported(symbols: TorchSymbols, name: str) -> bool:
    """Whether the package copies this entry of the function table into itself."""
    return not name.startswith("__") and name not in (symbols.listed(UNEXPORTED_FUNCTIONS) or ())


def bound_overloads(symbols: TorchSymbols, table: str, name: str) -> list[Operator]:
    """Those that the generator binds or, for a name that is surely bound by hand instead, all of them."""
    declared = [o for o in symbols.overloads(terms.OPERATOR_NAMESPACE, name) if table in declared_tables(o)]
    generated = [operator for operator in declared if not is_skipped(symbols, operator)]
    return generated or (declared if declared and is_documented(symbols, table, name) else [])
