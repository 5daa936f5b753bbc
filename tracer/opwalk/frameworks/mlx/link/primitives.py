"""A primitive is an operator: it leads to its evaluation on each backend, and to its derivative."""

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import DEVICE_KEYS, devices_served
from opwalk.link.cpp.scopes import Scopes, join
from opwalk.link.symbols import function_ids, operator_id
from opwalk.link.table import SymbolTable
from opwalk.link.unit import Unit
from opwalk.read.facts import TypeKind

EVALUATIONS = (terms.EVAL_CPU, terms.EVAL_GPU)


def is_primitive(symbols: SymbolTable, scopes: Scopes, qualified: str) -> bool:
    """Not a base that only groups others: one that says how it is evaluated."""
    if terms.PRIMITIVE not in scopes.lineage(qualified) or qualified in terms.ABSTRACT_PRIMITIVES:
        return False
    return any(each.scope == qualified for name in (*EVALUATIONS, "name") for each in symbols.functions(name))


def link_primitives(unit: Unit, scopes: Scopes) -> None:
    for declared in unit.facts.types:
        qualified = join(declared.scope, declared.name)
        if (
            declared.kind == TypeKind.CLASS
            and declared.bases
            and is_primitive(unit.symbols, scopes, qualified)
        ):
            lines, traits = (
                (declared.line, declared.end_line),
                NodeTrait.VIEW * (declared.name in terms.VIEWS),
            )
            unit.define(
                operator_id(qualified), NodeKind.OPERATOR, declared.name, qualified, lines, traits=traits
            )
            _link_inherited_derivative(unit, scopes, qualified, declared.line)
    for function, identifier in zip(unit.facts.functions, function_ids(unit.facts, unit.tree), strict=True):
        is_method = identifier and function.name in (*EVALUATIONS, terms.VJP)
        if not (identifier and is_method and is_primitive(unit.symbols, scopes, function.scope)):
            continue
        source = operator_id(function.scope)
        if function.name == terms.VJP:
            unit.connect(source, identifier, EdgeKind.BACKWARD, function.line)
            continue
        for device in devices_served(function.name, unit.path):
            unit.connect(source, identifier, EdgeKind.DISPATCH, function.line, key=DEVICE_KEYS[device])


def _link_inherited_derivative(unit: Unit, scopes: Scopes, qualified: str, line: int) -> None:
    """The root class's own only says that there is none."""
    derivatives = unit.symbols.functions(terms.VJP)
    owner = next((c for c in scopes.lineage(qualified) if any(each.scope == c for each in derivatives)), None)
    for each in derivatives if owner not in (qualified, terms.PRIMITIVE) else ():
        if each.id and each.scope == owner:
            unit.connect(operator_id(qualified), each.id, EdgeKind.BACKWARD, line)
