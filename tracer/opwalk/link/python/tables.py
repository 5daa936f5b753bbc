"""Which Python objects the generator binds each operator on."""

import re

from opwalk import profile
from opwalk.link.table import SymbolTable
from opwalk.read.facts import Operator

_UNBOUND = re.compile(profile.UNBOUND_OPERATORS)


def tables_of(operator: Operator, package: str = profile.PYTORCH.package) -> list[str]:
    """The Python objects, relative to the package, on which the generator binds an operator."""
    is_skipped = package == profile.PYTORCH.package and _UNBOUND.fullmatch(operator.schema.name)
    if not operator.native or operator.generated_from or is_skipped:
        return []
    tables = [profile.METHOD_TABLE] if "method" in operator.variants and not operator.python_module else []
    if "function" in operator.variants:
        tables.append(f"_C._{operator.python_module}" if operator.python_module else profile.FUNCTION_TABLE)
    return tables


def bound_overloads(symbols: SymbolTable, package: str, table: str, name: str) -> list[Operator]:
    return [o for o in symbols.overloads(profile.OPERATOR_NAMESPACE, name) if table in tables_of(o, package)]
