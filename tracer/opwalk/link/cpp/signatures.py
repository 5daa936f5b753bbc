"""The parameter and result types of functions, worked out once for all files."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from opwalk.link.cpp.conventions import Conventions
from opwalk.link.cpp.overloads import Candidate, Generated, choose
from opwalk.link.cpp.scopes import HeaderScopes, Scopes
from opwalk.link.cpp.types import ANY, Type
from opwalk.link.symbols import FunctionSymbol, StubSymbol, TypeSymbol, VariableSymbol
from opwalk.link.table import SymbolTable
from opwalk.read.facts import TypeKind

# Past this many, specializations are a table of dtypes, and not alternatives to show.
_MOST_SPECIALIZATIONS = 12
STAND_IN = "stand-in"  # the specifier of a template that has taken the id of one such specialization


class Named(NamedTuple):
    """Everything that goes by one name."""

    functions: dict[str, list[FunctionSymbol]]  # by scope
    stubs: Sequence[StubSymbol]
    variables: Sequence[VariableSymbol]
    is_generated: bool
    usings: dict[str, list[TypeSymbol]]  # `using other::name`, by the namespace that it stands in


def function_candidate(symbol: FunctionSymbol, scopes: Scopes) -> Candidate:
    deduced = dict.fromkeys(symbol.template_parameters, ANY)
    fixed = [text for text in symbol.parameters if "..." not in text]
    parameters = tuple([scopes.type(text, symbol.scope, deduced) for text in fixed])
    return Candidate(symbol, parameters, symbol.required, len(fixed) < len(symbol.parameters))


def _is_dtype_table(group: list[FunctionSymbol]) -> bool:
    """Not if nothing could stand for them, as when each is for one size."""
    special = [symbol.specialization for symbol in group if symbol.specialization and symbol.id]
    has_stand_in = "float" in special or any(symbol.id and not symbol.specialization for symbol in group)
    return len(special) > _MOST_SPECIALIZATIONS and has_stand_in


def _represented(group: list[FunctionSymbol]) -> list[FunctionSymbol]:
    """Without the specializations. Where the template has no body of its own, float's stands for them all."""
    typical = next((symbol.id for symbol in group if symbol.specialization == "float" and symbol.id), None)
    general = [symbol for symbol in group if not symbol.specialization]
    return [
        s._replace(id=typical, specifiers=(*s.specifiers, STAND_IN))
        if s.template_parameters and not s.id and typical
        else s
        for s in general
    ]


class Signatures:
    """A framework's subclass models the functions that its build generates, in the methods at the end."""

    def __init__(self, symbols: SymbolTable, conventions: Conventions) -> None:
        self.symbols = symbols
        self.headers = HeaderScopes(symbols, conventions)
        self.choose = partial(choose, conventions.types)

    def named(self, name: str) -> Named:
        return self.symbols.shared(("named", name), lambda: self._gather(name))

    def _gather(self, name: str) -> Named:
        symbols, groups = self.symbols, dict[str, list[FunctionSymbol]]()
        for symbol in symbols.functions(name):
            groups.setdefault(symbol.scope, []).append(symbol)
        for scope, group in groups.items():
            if _is_dtype_table(group):
                groups[scope] = _represented(group)
        usings = dict[str, list[TypeSymbol]]()
        for alias in symbols.types(name):
            if alias.kind == TypeKind.ALIAS and alias.bases[0].endswith(f"::{name}"):
                usings.setdefault(alias.scope, []).append(alias)
        return Named(groups, symbols.stubs(name), symbols.variables(name), self.is_generated(name), usings)

    def function(self, symbol: FunctionSymbol) -> Candidate:
        return self.symbols.shared(symbol, lambda: function_candidate(symbol, self.headers))

    def is_generated(self, name: str) -> bool:
        return False

    def generated(self, scope: str, name: str) -> Iterable[Candidate]:
        return ()

    def generates_in(self, scope: str) -> bool:
        return False

    def result(self, symbol: Generated) -> Type | None:
        return None

    def targets(self, symbol: Generated, key: str | None) -> list[str]:
        """The nodes that a call of it leads to."""
        return []

    def generated_prototypes(self, symbol: FunctionSymbol, tree: int) -> list[int]:
        """For each prototype that the build writes for a definition, the fewest arguments that it takes."""
        return []
