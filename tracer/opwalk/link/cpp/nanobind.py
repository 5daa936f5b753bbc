"""From each Python name that nanobind binds to the C++ that a call of it runs."""

from collections.abc import Callable

from opwalk.base.model import Confidence, EdgeKind, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.link.cpp.callees import Callees
from opwalk.link.symbols import FunctionSymbol, function_ids, python_id
from opwalk.link.unit import Unit
from opwalk.read.facts import LAMBDA, Binding, BindingKind, Facts

_CALLED = (BindingKind.FUNCTION, BindingKind.PROPERTY)


def link_bindings(unit: Unit, callees: Callees, shown: Callable[[str], str], traits: int = 0) -> None:
    """`shown` gives the name under which users know a dotted path."""
    for binding in unit.facts.bindings:
        if binding.kind == BindingKind.ALIAS and _is_function(unit, binding.target):
            source = _define(unit, binding, shown(binding.qualified), traits)
            unit.connect(source, python_id(binding.target), EdgeKind.ALIAS, binding.line)
        elif binding.kind in _CALLED:
            source = _define(unit, binding, shown(binding.qualified), traits)
            targets = bound_functions(unit.facts, unit.tree, callees, binding)
            confidence = Confidence.AMBIGUOUS if len(targets) > 1 else Confidence.EXACT
            for target in targets:
                unit.connect(source, target, EdgeKind.BIND, binding.line, confidence=confidence)


def _is_function(unit: Unit, qualified: str) -> bool:
    return any(each.qualified == qualified and each.kind in _CALLED for each in unit.facts.bindings)


def _define(unit: Unit, binding: Binding, name: str, traits: int) -> str:
    simple = binding.qualified.rpartition(".")[2]
    is_public = not simple.startswith("_") or simple.endswith("__")
    return unit.define(
        python_id(binding.qualified),
        NodeKind.PYTHON,
        name,
        binding.qualified.lstrip("*."),
        (binding.line, binding.end_line),
        signature=binding.signature[binding.signature.find("(") :],
        traits=NodeTrait.PUBLIC * is_public | traits,
    )


def bound_functions(facts: Facts, tree: int, callees: Callees, binding: Binding) -> list[str]:
    """Node ids: its lambda, or the overloads that have as many parameters as it names."""
    lambdas = [
        (function.line, at)
        for at, function in enumerate(facts.functions)
        if function.name == binding.target and function.body and LAMBDA in function.specifiers
        if function.line <= binding.end_line
    ]
    if lambdas and (identifier := function_ids(facts, tree)[max(lambdas)[1]]):
        return [identifier]
    candidates = callees.meaning(binding.target, binding.scope).candidates if binding.target else ()
    symbols = [each.symbol for each in candidates if isinstance(each.symbol, FunctionSymbol)]
    fitting = [symbol for symbol in symbols if len(symbol.parameters) == len(binding.parameters)]
    return [symbol.id for symbol in fitting or symbols if symbol.id]
