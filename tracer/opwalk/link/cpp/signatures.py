"""The parameter and result types of functions and operators, worked out once for all files."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.schema_types import cpp_type
from opwalk.link.cpp.overloads import Candidate, operator_spellings
from opwalk.link.cpp.scopes import Scopes, header_scopes
from opwalk.link.cpp.types import ANY, TUPLE, Type
from opwalk.link.symbols import FunctionSymbol, StubSymbol, VariableSymbol
from opwalk.link.table import SymbolTable
from opwalk.read.facts import Operator

# Past this many, specializations are a table of dtypes, like `data_ptr<T>`'s, and not alternatives to show.
_MOST_SPECIALIZATIONS = 12


class Named(NamedTuple):
    """Everything that goes by one name."""

    functions: dict[str, list[FunctionSymbol]]  # by scope
    stubs: Sequence[StubSymbol]
    variables: Sequence[VariableSymbol]
    is_operator: bool


def function_candidate(symbol: FunctionSymbol, scopes: Scopes) -> Candidate:
    deduced = dict.fromkeys(symbol.template_parameters, ANY)
    fixed = [text for text in symbol.parameters if "..." not in text]
    parameters = tuple([scopes.type(text, symbol.scope, deduced) for text in fixed])
    return Candidate(symbol, parameters, symbol.required, len(fixed) < len(symbol.parameters))


def _is_dtype_table(group: list[FunctionSymbol]) -> bool:
    return sum(bool(symbol.specialization and symbol.id) for symbol in group) > _MOST_SPECIALIZATIONS


def _represented(group: list[FunctionSymbol]) -> list[FunctionSymbol]:
    """Without the specializations. Where the template has no body of its own, float's stands for them all."""
    typical = next((symbol.id for symbol in group if symbol.specialization == "float" and symbol.id), None)
    general = [symbol for symbol in group if not symbol.specialization]
    return [s._replace(id=typical) if s.template_parameters and not s.id and typical else s for s in general]


class Signatures:
    def __init__(self, symbols: SymbolTable) -> None:
        self._symbols = symbols
        self._scopes = header_scopes(symbols)
        self._functions: dict[FunctionSymbol, Candidate] = {}
        self._operators: dict[tuple[str, str], list[Candidate]] = {}

    def named(self, name: str) -> Named:
        return self._symbols.shared(("named", name), lambda: self._gather(name))

    def _gather(self, name: str) -> Named:
        symbols, groups = self._symbols, dict[str, list[FunctionSymbol]]()
        for symbol in symbols.functions(name):
            groups.setdefault(symbol.scope, []).append(symbol)
        for scope, group in groups.items():
            if _is_dtype_table(group):
                groups[scope] = _represented(group)
        spellings = operator_spellings(name)
        overloads = [symbols.overloads(terms.OPERATOR_NAMESPACE, spelled) for spelled, _ in spellings]
        return Named(groups, symbols.stubs(name), symbols.variables(name), any(overloads))

    def function(self, symbol: FunctionSymbol) -> Candidate:
        found = self._functions.get(symbol)
        if found is None:
            found = self._functions[symbol] = function_candidate(symbol, self._scopes)
        return found

    def schema_type(self, text: str) -> Type | None:
        return self._scopes.type(cpp_type(text), "at")

    def result(self, operator: Operator) -> Type | None:
        results = tuple(self.schema_type(result.type) for result in operator.schema.returns)
        return Type(TUPLE, results) if len(results) > 1 else results[0] if results else None

    def operator(self, operator: Operator, form: str) -> Sequence[Candidate]:
        """`form` is "function", "method", "out" (outputs first) or "outf" (outputs last)."""
        key = (operator.schema.qualified, form)
        if key not in self._operators:
            self._operators[key] = self._entry_points(operator, form)
        return self._operators[key]

    def _entry_points(self, operator: Operator, form: str) -> list[Candidate]:
        schema = operator.schema
        if schema.is_out != form.startswith("out") or schema.arguments is None:
            return []
        typed = [(self.schema_type(a.type), a.default is not None, a) for a in schema.arguments]
        spellings = [typed]
        if (start := schema.options_position) is not None:
            options = (self.schema_type("TensorOptions"), *typed[start][1:])
            spelled_out = [(type_, False, argument) for type_, _, argument in typed]
            spellings = [[*typed[:start], options, *typed[start + 4 :]], spelled_out]
        candidates = []
        for spelling in spellings:
            if form == "method":
                spelling = [entry for entry in spelling if entry[2].name != "self"]
            elif form == "out":
                spelling = sorted(spelling, key=lambda entry: not entry[2].is_output)
            required = max((at + 1 for at, entry in enumerate(spelling) if not entry[1]), default=0)
            candidates.append(Candidate(operator, tuple(entry[0] for entry in spelling), required, penalty=1))
        return candidates


@lru_cache(maxsize=1)
def signatures_of(symbols: SymbolTable) -> Signatures:
    return Signatures(symbols)
