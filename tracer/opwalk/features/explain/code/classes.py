"""Finds a C++ class by name, through its aliases, along with its members."""

from operator import attrgetter
from typing import NamedTuple

from opwalk.base.model import Place
from opwalk.features.explain.rules import Context
from opwalk.link.cpp.scopes import join
from opwalk.link.cpp.types import parse_type
from opwalk.link.symbols import TypeSymbol
from opwalk.read.facts import Function, TypeDeclaration, TypeKind, Variable

_MOST_ALIASES = 12
_IDENTITY = attrgetter("kind", "scope", "name", "bases")


class Declared(NamedTuple):
    """A class, an enumeration or an alias, and where it stands."""

    type: TypeDeclaration
    place: Place

    @property
    def qualified(self) -> str:
        return join(self.type.scope, self.type.name)


class Classes:
    def __init__(self, context: Context) -> None:
        self.context = context

    def declared(self, symbol: TypeSymbol) -> Declared | None:
        """None for a class that the generator writes."""
        for tree in self.context.trees_with(symbol.path):
            for found in self.context.facts(tree, symbol.path).types:
                if _IDENTITY(found) == _IDENTITY(symbol):
                    return Declared(found, Place(tree, symbol.path, found.line))
        return None

    def look_up(self, text: str, place: Place, scope: str) -> Declared | None:
        """What a type's name means where it is written."""
        qualifier, name = self.context.rules.conventions.split_name(parse_type(text).name)
        if qualifier == "std":
            return None
        symbol = self.context.scopes(place.tree, place.file).find_type(qualifier, name, scope)
        return symbol and self.declared(symbol)

    def through_aliases(self, start: Declared) -> list[Declared]:
        """From `start` to what it finally stands for."""
        chain = [start]
        while chain[-1].type.kind == TypeKind.ALIAS and len(chain) < _MOST_ALIASES:
            last = chain[-1]
            target = self.look_up(last.type.bases[0], last.place, last.type.scope)
            if target is None or target in chain:
                break
            chain.append(target)
        return chain

    def resolve(self, text: str, place: Place, scope: str) -> Declared | None:
        found = self.look_up(text, place, scope)
        return found and self.through_aliases(found)[-1]

    def lineage(self, start: Declared) -> list[Declared]:
        """A class and then its ancestors."""
        found = [start]
        for owner in found:
            for base in owner.type.bases if owner.type.kind == TypeKind.CLASS else ():
                resolved = self.resolve(base, owner.place, owner.type.scope)
                if resolved and resolved not in found:
                    found.append(resolved)
        return found

    def methods(self, owner: Declared) -> list[Function]:
        """Those declared inside the class's braces."""
        functions = self.context.facts(owner.place.tree, owner.place.file).functions
        first, last = owner.type.line, owner.type.end_line
        return [f for f in functions if f.scope == owner.qualified and first <= f.line <= last]

    def fields(self, owner: Declared) -> list[Variable]:
        """A type that the class itself names with `using` is spelled out."""
        facts = self.context.facts(owner.place.tree, owner.place.file)
        aliases = [t for t in facts.types if t.kind == TypeKind.ALIAS and t.scope == owner.qualified]
        spelled = {alias.name: alias.bases[0] for alias in aliases}
        enums = [range(t.line, t.end_line + 1) for t in facts.types if t.kind == TypeKind.ENUM]
        own = [v for v in facts.variables if v.scope == owner.qualified]
        return [
            v._replace(type=spelled.get(v.type, v.type)) for v in own if all(v.line not in e for e in enums)
        ]

    def taking(self, owner: Declared, name: str, wanted: Declared) -> list[Function]:
        """The members called `name` whose one required argument is a reference to `wanted`."""
        return [
            method
            for method in self.methods(owner)
            if method.name == name and method.parameters and "&" in method.parameter_text.partition(",")[0]
            if all(parameter.has_default for parameter in method.parameters[1:])
            if self.resolve(method.parameters[0].type, owner.place, owner.qualified) == wanted
        ]


def takes_rvalue(method: Function) -> bool:
    return "&&" in method.parameter_text.partition(",")[0]


def heading(method: Function) -> str:
    explicit = "explicit " if "explicit" in method.specifiers else ""
    return f"{explicit}{method.name}({method.parameter_text})"
