"""Finds what a C++ name, written in some scope, can call."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opwalk.base.model import Confidence, EdgeKind
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.link.cpp.overloads import Candidate
from opwalk.link.cpp.scopes import enclosing
from opwalk.link.cpp.signatures import Named, Signatures, function_candidate
from opwalk.link.cpp.types import POINTER, Type
from opwalk.link.symbols import FunctionSymbol, VariableSymbol, stub_id
from opwalk.link.unit import Unit
from opwalk.read.facts import DEPENDENT, made_by

QUEUEING = frozenset({"enqueue", "Enqueue", "submit", "schedule", "post"})
_MOST_OVERRIDES = 8
_NOT_CALLABLE = frozenset({"delete", "using"})
# Penalties that order candidates of equal fit. A generated function has 1.
_DECLARED_ELSEWHERE, _NOT_INCLUDED = 2, 3


class Meaning(NamedTuple):
    """What lookup found in the nearest scope that has the name."""

    candidates: tuple[Candidate, ...] = ()
    stub: str | None = None  # a node id
    is_variable: bool = False
    type: Type | None = None  # the variable's


class Link(NamedTuple):
    target: str
    kind: EdgeKind
    confidence: Confidence


_NOTHING = Meaning()
_WORK_METHODS = ("run", "Run", "execute")


class Callees:
    def __init__(self, unit: Unit, signatures: Signatures, usings: Sequence[str] = ()) -> None:
        facts = unit.facts
        inner = [using for function in facts.functions if function.body for using in function.body.usings]
        self.scopes = signatures.headers.within(facts, [*dict.fromkeys([*facts.usings, *inner, *usings])])
        self.signatures = signatures
        self._unit = unit
        self._symbols = unit.symbols
        self._conventions = self.scopes.conventions
        self._device = self._conventions.device_of_file(unit.path)
        self._meanings: dict[tuple[str, str], Meaning] = {}
        self._members: dict[tuple[str, str], tuple[Candidate, ...]] = {}
        self._declared: dict[tuple[str, str], tuple[Candidate, ...]] = {}
        # For `BodyLinker`: what each call it has seen in this file led to, and what it returned.
        self.calls: dict[object, tuple[tuple[Link, ...], Type | None, str]] = {}
        self._named = self.signatures.named

    def meaning(self, written: str, scope: str) -> Meaning:
        found = self._meanings.get((written, scope))
        if found is None:
            self._meanings[written, scope] = _NOTHING  # a variable may be made from itself
            found = self._meanings[written, scope] = self._look_up(written, scope)
        return found

    def _look_up(self, written: str, scope: str) -> Meaning:
        qualifier, name = self._conventions.split_name(written)
        if qualifier == "std":
            return _NOTHING
        owners, stubs, variables, is_generated, usings = self._named(name)
        if not (stubs or variables or owners or is_generated):
            return _NOTHING
        fallback = _NOTHING
        for searched in self.scopes.levels(scope, qualifier, name):
            level = self._with_usings(searched, name) if usings else searched
            candidates: tuple[Candidate, ...] = ()
            for owner in level:
                if owner in owners or (is_generated and self.signatures.generates_in(owner)):
                    candidates += self.declared_in(owner, name)
            stub = next((found for found in stubs if found.scope in level), None) if stubs else None
            if stub and not any(self._is_local(candidate) for candidate in candidates):
                return Meaning(stub=stub_id(stub.scope, name))
            for candidate in candidates:
                if candidate.penalty < _NOT_INCLUDED:
                    return Meaning(candidates)
            for variable in sorted(variables, key=lambda each: each.path != self._unit.path):
                if variable.scope in level and (
                    variable.scope == scope or self.scopes.can_see(variable.path)
                ):
                    return Meaning(is_variable=True, type=self._type_of(variable, self.own_class(scope)))
            if candidates and not fallback.candidates:
                fallback = Meaning(candidates)
        return fallback if fallback.candidates or qualifier is not None else self._through_header_using(name)

    def _with_usings(self, level: Iterable[str], name: str) -> Sequence[str]:
        """The scopes, and those whose `name` a using-declaration in one of them brings in as an equal."""
        scopes, named = list(level), self._named(name)
        for scope in scopes:  # it grows
            for using in named.usings.get(scope, ()):
                if using.path in self.scopes.included:
                    qualifier = self._conventions.split_name(using.bases[0])[0]
                    sources = (each for level in self.scopes.levels(scope, qualifier, "") for each in level)
                    source = next((each for each in sources if self._declares(each, named)), scope)
                    scopes += [source] * (source not in scopes)
        return scopes

    def _declares(self, scope: str, named: Named) -> bool:
        return (
            scope in named.functions
            or scope in named.usings
            or any(variable.scope == scope for variable in named.variables)
            or any(stub.scope == scope for stub in named.stubs)
            or (named.is_generated and self.signatures.generates_in(scope))
        )

    def launched(self, written: str, found: tuple[Candidate, ...]) -> tuple[Candidate, ...]:
        """Only a kernel can be launched, so another function of its name does not hide it."""
        name = self._conventions.split_name(written)[1]
        groups = self._named(name).functions
        if any("__global__" in getattr(candidate.symbol, "specifiers", ()) for candidate in found):
            return found
        owners = [owner for owner in groups if any("__global__" in s.specifiers for s in groups[owner])]
        return tuple(candidate for owner in owners for candidate in self.declared_in(owner, name)) or found

    def stub(self, written: str, scope: str) -> str | None:
        """Where only a stub can be meant, a function of the same name does not hide it."""
        qualifier, name = self._conventions.split_name(written)
        stubs = self._symbols.stubs(name)
        levels = self.scopes.levels(scope, qualifier, name) if stubs else ()
        return next((stub_id(s.scope, name) for level in levels for s in stubs if s.scope in level), None)

    def _through_header_using(self, name: str) -> Meaning:
        """A header's own using-directives are not tracked, but an included free function is a safe match."""
        owners = [
            owner
            for owner, symbols in self._named(name).functions.items()
            if any(s.path in self.scopes.included and "member" not in s.specifiers for s in symbols)
            and not self.scopes.declaration(owner)
        ]
        return Meaning(self.declared_in(owners[0], name)) if len(owners) == 1 else _NOTHING

    def by_arguments(self, name: str, arguments: Iterable[Type | None]) -> tuple[Candidate, ...]:
        """Argument-dependent lookup."""
        owners: dict[str, None] = {}
        for argument in arguments:
            while argument is not None and "::" not in argument.name:
                argument = argument.item
            if argument is not None:
                owners[argument.name.rpartition("::")[0]] = None
        scopes = self._with_usings(owners, name) if owners else ()
        return tuple(candidate for owner in scopes for candidate in self.declared_in(owner, name))

    def members(self, class_name: str, name: str) -> tuple[Candidate, ...]:
        found = self._members.get((class_name, name))
        if found is None:
            found = ()
            groups = self._named(name).functions
            for ancestor in self.scopes.lineage(class_name):
                found += self.declared_in(ancestor, name)
                if found and not any("using" in s.specifiers for s in groups.get(ancestor, ())):
                    break
            self._members[class_name, name] = found
        return found

    def overrides(self, method: FunctionSymbol) -> list[FunctionSymbol]:
        """What a virtual call may run instead, unless there are too many to be an answer."""
        if not any("virtual" in s.specifiers for s in self._named(method.name).functions[method.scope]):
            return []
        others = [
            s
            for s in self._symbols.functions(method.name)
            if s.id and len(s.parameters) == len(method.parameters)
        ]
        if len(others) > _MOST_OVERRIDES * 4:
            return []
        found = [symbol for symbol in others if method.scope in self.scopes.lineage(symbol.scope)[1:]]
        return found if len(found) <= _MOST_OVERRIDES else []

    def declared_in(self, owner: str, name: str) -> tuple[Candidate, ...]:
        found = self._declared.get((owner, name))
        if found is None:
            found = self._declared[owner, name] = self._reachable(owner, name)
        return found

    def _reachable(self, owner: str, name: str) -> tuple[Candidate, ...]:
        named = self._named(name)
        group = named.functions.get(owner, ())
        if not (group or named.is_generated):
            return ()

        def work_out() -> tuple[Candidate, ...]:
            return (*self._written(group), *self.signatures.generated(owner, name))

        paths = {symbol.path for symbol in group}
        if self._unit.path in paths:
            return work_out()
        # Files of one device that include the same of its headers can reach the same functions.
        seen = frozenset(paths & self.scopes.included) if paths else None
        return self._symbols.shared((owner, name, self._device, seen), work_out)

    def _candidate(self, symbol: FunctionSymbol, required: int, penalty: int) -> Candidate:
        is_own = symbol.path == self._unit.path
        found = function_candidate(symbol, self.scopes) if is_own else self.signatures.function(symbol)
        is_plain = required == found.required and not penalty
        return (
            found
            if is_plain
            else Candidate(symbol, found.parameters, required, found.variadic, None, penalty)
        )

    def _is_local(self, candidate: Candidate) -> bool:
        return isinstance(candidate.symbol, FunctionSymbol) and candidate.symbol.path == self._unit.path

    def _written(self, symbols: Sequence[FunctionSymbol]) -> Iterable[Candidate]:
        """Definitions that this file can reach. A prototype lends its defaults, or stands in for them."""
        prototypes = [s for s in symbols if s.id is None and self.scopes.can_see(s.path)]
        defined_arities = set()
        for symbol in symbols:
            if symbol.id is not None:
                twins = [p for p in prototypes if len(p.parameters) == len(symbol.parameters)]
                twins = [p for p in twins if p.parameters == symbol.parameters] or twins
                penalty = self._distance(symbol, twins or prototypes)
                if penalty is not None:
                    defined_arities.add(len(symbol.parameters))
                    required = min(other.required for other in (symbol, *twins))
                    if not twins:
                        required = min(
                            [required, *self.signatures.generated_prototypes(symbol, self._unit.tree)]
                        )
                    yield self._candidate(symbol, required, penalty)
        for symbol in prototypes:
            if len(symbol.parameters) not in defined_arities and _NOT_CALLABLE.isdisjoint(symbol.specifiers):
                penalty = _DECLARED_ELSEWHERE if symbol.path in self.scopes.included else _NOT_INCLUDED
                yield self._candidate(symbol, symbol.required, penalty)

    def _distance(self, symbol: FunctionSymbol, prototypes: Sequence[FunctionSymbol]) -> int | None:
        """A penalty for how far away a definition is, or None when this file cannot reach it."""
        if symbol.path == self._unit.path:
            return 0
        if symbol.scope.rpartition("::")[2] in self._conventions.opaque_types:
            return None
        is_header = symbol.path.endswith(HEADER_SUFFIXES)
        if is_header and ("member" in symbol.specifiers or symbol.path in self.scopes.included):
            return 0
        if not is_header and ("static" in symbol.specifiers or "anonymous" in symbol.specifiers):
            return None
        if any(prototype.path in self.scopes.included for prototype in prototypes):
            return 0
        if self.signatures.generated_prototypes(symbol, self._unit.tree):
            return _DECLARED_ELSEWHERE
        is_foreign = self._conventions.device_of_file(symbol.path) not in (None, self._device)
        return _NOT_INCLUDED if prototypes or (is_header and not is_foreign) else None

    def own_class(self, scope: str) -> Type | None:
        return next((Type(name) for name in enclosing(scope) if name and self.scopes.declaration(name)), None)

    def field(self, instance: Type, name: str) -> Type | None:
        lineage = self.scopes.lineage(instance.name)
        found = next(
            (variable for variable in self._symbols.variables(name) if variable.scope in lineage), None
        )
        return found and self._type_of(found, instance)

    def _type_of(self, variable: VariableSymbol, instance: Type | None) -> Type | None:
        if maker := made_by(variable.type):
            symbols = [each.symbol for each in self.meaning(maker, variable.scope).candidates]
            first = next((each for each in symbols if isinstance(each, FunctionSymbol)), None)
            return first and self.scopes.type(first.returns, first.scope)
        is_inherited = instance and (instance.arguments or instance.name != variable.scope)
        bindings = self.scopes.bindings(instance, variable.scope) if instance and is_inherited else None
        written = variable.type.removeprefix(DEPENDENT) if bindings else variable.type
        return self.scopes.type(written, variable.scope, bindings)

    def held(self, holder: Type) -> Type | None:
        """What an object that acts as a pointer points to."""
        for candidate in self.members(holder.name, "operator->")[:1]:
            if isinstance(symbol := candidate.symbol, FunctionSymbol):
                pointer = self.scopes.type(
                    symbol.returns, symbol.scope, self.scopes.bindings(holder, symbol.scope)
                )
                return pointer.item if pointer and pointer.name == POINTER else None
        return None

    def queued_work(self, made: Type) -> tuple[Candidate, ...]:
        """The method by which a queue's worker runs the object."""
        for name in _WORK_METHODS:
            declaring = self._named(name).functions
            bases = self.scopes.lineage(made.name)[1:]
            if any("virtual" in each.specifiers for base in bases for each in declaring.get(base, ())):
                return tuple(each for each in self.members(made.name, name) if not each.required)
        return ()

    def constructors(self, class_name: str) -> tuple[Candidate, ...]:
        return self.declared_in(class_name, self._conventions.split_name(class_name)[1])
