"""C++ name lookup from a place in one file: namespaces, using-declarations, classes and aliases."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial

from opwalk.link.cpp.conventions import Conventions
from opwalk.link.cpp.includes import IncludeGraph
from opwalk.link.cpp.types import POINTER, SIMD, Type, parse_type, pointer_to
from opwalk.link.symbols import TypeSymbol, is_shared_source
from opwalk.link.table import SymbolTable
from opwalk.read.facts import Facts, TypeKind

# Scopes to search, nearest first; those in one level compete as equals.
Levels = tuple[tuple[str, ...], ...]
Bindings = Mapping[str, Type | None]
_ALIAS_DEPTH = 12
_UNIVERSAL_DEPTH = 5


def join(scope: str, name: str) -> str:
    return f"{scope}::{name}" if scope and name else scope or name


@cache
def enclosing(scope: str) -> tuple[str, ...]:
    return (scope, *enclosing(scope.rpartition("::")[0])) if scope else ("",)


@lru_cache(maxsize=65536)
def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


@lru_cache(maxsize=16384)
def _used(outer: tuple[str, ...], namespaces: tuple[str, ...]) -> tuple[str, ...]:
    """Where `using namespace` may lead from any of the enclosing scopes."""
    return tuple(join(prefix, namespace) for namespace in namespaces for prefix in outer)


@lru_cache(maxsize=16384)
def _global_level(
    conventions: Conventions, outer: tuple[str, ...], namespaces: tuple[str, ...]
) -> tuple[str, ...]:
    used = _used(outer, namespaces)
    reexported = [other for prefix in (*outer, *used) for other in conventions.reexports.get(prefix, ())]
    return tuple(dict.fromkeys(("", *used, *reexported)))


@lru_cache(maxsize=16384)
def _namespace_levels(
    conventions: Conventions, outer: tuple[str, ...], namespaces: tuple[str, ...], qualifier: str
) -> Levels:
    found = []
    for prefix in (*outer, *_used(outer, namespaces)):
        candidate = join(prefix, qualifier)
        top, separator, below = candidate.partition("::")
        reexports = conventions.reexports.get(candidate) or [
            other + separator + below for other in conventions.reexports.get(top, ())
        ]
        found += [candidate, *reexports]
    return tuple((namespace,) for namespace in dict.fromkeys(found))


class Scopes:
    """One file's view. It leaves to `headers` what means the same in every file."""

    def __init__(
        self,
        symbols: SymbolTable,
        conventions: Conventions,
        facts: Facts,
        usings: Sequence[str],
        headers: "HeaderScopes",
    ) -> None:
        self.path = facts.path
        self.conventions = conventions
        self._facts = facts
        self._symbols = symbols
        self._system = conventions.types
        self._headers = headers
        self._namespaces = tuple(using[:-3] for using in usings if using.endswith("*"))
        self._imported = {name: scope for scope, _, name in (using.rpartition("::") for using in usings)}
        self._levels: dict[tuple[str, str | None], Levels] = {}
        self._types: dict[tuple[str, str], Type | None] = {}
        self._lineages: dict[str, tuple[str, ...]] = {}
        self._declarations: dict[str, TypeSymbol | None] = {}
        self._included: set[str] | None = None
        self._depth = 0
        self._own_names = {declared.name for declared in self._facts.types} | self._imported.keys()
        self._own_names |= self._facts.namespace_aliases.keys()
        # Most types mean here what they mean in any file.
        self._is_ordinary = bool(self.path) and conventions.ordinary_namespaces.issuperset(self._namespaces)

    def within(self, facts: Facts, usings: Sequence[str]) -> "Scopes":
        return Scopes(self._symbols, self.conventions, facts, usings, self._headers)

    @property
    def included(self) -> set[str]:
        if self._included is None:
            self._included = self._headers.includes.closure(self.path, self._facts.includes)
        return self._included

    def can_see(self, path: str) -> bool:
        """Whether a type or variable declared in `path` could be visible here."""
        return path == self.path or is_shared_source(path)

    def levels(self, scope: str, qualifier: str | None, name: str) -> Levels:
        found = self._levels.get((scope, qualifier))
        if found is None:
            self._levels[scope, qualifier] = ()
            found = self._levels[scope, qualifier] = self._search_order(scope, qualifier)
        if qualifier is None and name in self._imported:
            return (*found[:1], *self.levels(scope, self._imported[name], ""), *found[1:])
        return found

    def _search_order(self, scope: str, qualifier: str | None) -> Levels:
        outer, namespaces = enclosing(scope), self._namespaces
        if qualifier is None:
            nearer = [(ancestor,) for prefix in outer[:-1] for ancestor in self.lineage(prefix)]
            return (*nearer, _global_level(self.conventions, outer, namespaces))
        first, separator, rest = qualifier.partition("::")
        if first in self._facts.namespace_aliases:
            qualifier = self._facts.namespace_aliases[first] + separator + rest
        elif not first:
            outer, namespaces, qualifier = ("",), (), rest
        named = self.type(qualifier, scope) if qualifier.rpartition("::")[2][:1].isupper() else None
        classes = tuple((ancestor,) for ancestor in self.lineage(named.name)) if named else ()
        return classes + _namespace_levels(self.conventions, outer, namespaces, qualifier)

    def declaration(self, qualified: str) -> TypeSymbol | None:
        if qualified not in self._declarations:
            scope, _, name = qualified.rpartition("::")
            found = [t for t in self._symbols.types_by_scope(name).get(scope, ()) if t.kind != TypeKind.ALIAS]
            if not self.path:
                found = [declared for declared in found if self.can_see(declared.path)]
            own = [declared for declared in found if declared.path == self.path]
            self._declarations[qualified] = (own or found)[0] if found else None
        return self._declarations[qualified]

    def lineage(self, qualified: str) -> tuple[str, ...]:
        """A class followed by its ancestors; a namespace alone."""
        found = self._lineages.get(qualified)
        if found is None:
            found = self._lineages[qualified] = (qualified,)
            declared = self.declaration(qualified)
            for base in declared.bases if declared else ():
                resolved = self.type(base, qualified.rpartition("::")[0])
                found += self.lineage(resolved.name) if resolved else ()
            found = self._lineages[qualified] = tuple(dict.fromkeys(found))
        return found

    def bindings(self, instance: Type, owner: str) -> Bindings:
        """What the template parameters of `owner` are in an instance of it, or of a class below it."""
        for _ in range(_ALIAS_DEPTH):
            if (declared := self.declaration(instance.name)) is None:
                break
            names = declared.template_parameters
            bound = dict.fromkeys(names) | dict(zip(names, instance.arguments, strict=False))
            if instance.name == owner:
                return bound
            bases = (self.type(base, declared.scope, bound) for base in declared.bases)
            if (toward := next((b for b in bases if b and owner in self.lineage(b.name)), None)) is None:
                break
            instance = toward
        return {}

    def type(self, text: str, scope: str, bindings: Bindings | None = None) -> Type | None:
        """`bindings` gives values to template parameters."""
        if bindings and any(name in text for name in bindings):
            return self._resolve(text, scope, bindings)
        key = (text, scope)
        if key in self._types:
            return self._types[key]
        headers = self._headers
        if (self.path or scope) and headers.is_universal(text):
            found = headers.type(text, "")
            if self.path:
                self._types[key] = found
            return found
        if self._depth:
            return self._resolve(text, scope, {})  # partial while an outer type is unfinished, so not kept
        self._types[key] = None
        is_shared = self._is_ordinary and self._own_names.isdisjoint(_words(text) + _words(scope))
        shared = headers.type(text, scope) if is_shared else None
        # Only this file's includes can say what a pointer to an unknown class points to.
        is_whole = shared and (shared.name != POINTER or shared.item)
        found = self._types[key] = shared if is_whole else self._resolve(text, scope, {})
        return found

    def _resolve(self, text: str, scope: str, bindings: Bindings) -> Type | None:
        written = parse_type(text)
        if text == "char*":
            return self._system.plain_type(text)
        if self._depth > _ALIAS_DEPTH:
            return None
        self._depth += 1
        try:
            arguments = tuple([self.type(argument, scope, bindings) for argument in written.arguments])
            is_dependent = bindings and written.name.partition("::")[0] in bindings
            found = (
                bindings.get(written.name) if is_dependent else self._named(written.name, arguments, scope)
            )
        finally:
            self._depth -= 1
        return pointer_to(found, written.pointers)

    def _named(self, name: str, arguments: tuple[Type | None, ...], scope: str) -> Type | None:
        qualifier, simple = self.conventions.split_name(name)
        if (
            builtin := self._system.template_type(simple, arguments)
            if arguments
            else self._system.plain_type(simple)
        ):
            return builtin
        if not simple.isidentifier() or qualifier == "std":
            return None
        if simple in self.conventions.opaque_types:
            return SIMD
        declared = self.find_type(qualifier, simple, scope)
        if declared is None:
            return (
                Type(name)
                if qualifier and self.conventions.library_of(name)
                else self._system.assumed(simple)
            )
        if declared.kind != TypeKind.ALIAS:
            return Type(join(declared.scope, declared.name), arguments)
        bindings = dict.fromkeys(declared.template_parameters) | dict(
            zip(declared.template_parameters[::-1], arguments[::-1], strict=False)
        )
        return self.type(declared.bases[0], declared.scope, bindings) or self._system.assumed(simple)

    def find_type(self, qualifier: str | None, name: str, scope: str) -> TypeSymbol | None:
        by_scope = self._symbols.types_by_scope(name)
        if not by_scope:
            return None
        is_at_hand = (
            qualifier is None and len(by_scope) == 1 and not by_scope.keys().isdisjoint(enclosing(scope))
        )
        for level in (enclosing(scope),) if is_at_hand else self.levels(scope, qualifier, name):
            if not by_scope.keys().isdisjoint(level):
                found = [
                    declared
                    for owner, group in by_scope.items()
                    if owner in level
                    for declared in group
                    # `using a::B;` inside `a` names nothing new.
                    if self.can_see(declared.path) and declared.bases != (join(owner, name),)
                ]
                if found:
                    return found[0] if len(found) == 1 else min(found, key=self._distance)
        if len(name) <= 3 or not self.path:
            return None
        # A using-directive in some header is the likeliest way to have got here.
        classes = [
            found
            for found in self._symbols.types(name)
            if found.kind != TypeKind.ALIAS
            and found.scope.endswith(qualifier or "")
            and self.can_see(found.path)
        ]
        is_unique = len({found.scope for found in classes}) == 1
        return classes[0] if is_unique and classes[0].path in self.included else None

    def _distance(self, declared: TypeSymbol) -> tuple[bool, bool, bool]:
        return declared.path != self.path, declared.path not in self.included, declared.kind == TypeKind.ALIAS


class HeaderScopes(Scopes):
    """The lookup among the headers' types, from no file in particular.

    Files share its answers, so each is kept with the names that it took.
    """

    def __init__(self, symbols: SymbolTable, conventions: Conventions) -> None:
        super().__init__(symbols, conventions, Facts(""), (), self)
        self.includes = IncludeGraph(symbols.headers)
        self._shared = symbols.shared

    def levels(self, scope: str, qualifier: str | None, name: str) -> Levels:
        return self._shared(("levels", scope, qualifier), partial(super().levels, scope, qualifier, name))

    def declaration(self, qualified: str) -> TypeSymbol | None:
        return self._shared(("declaration", qualified), partial(super().declaration, qualified))

    def lineage(self, qualified: str) -> tuple[str, ...]:
        return self._shared(("lineage", qualified), partial(super().lineage, qualified))

    def type(self, text: str, scope: str, bindings: Bindings | None = None) -> Type | None:
        is_partial = self._depth and (text, scope) not in self._types
        if is_partial or (bindings and any(name in text for name in bindings)):
            return super().type(text, scope, bindings)
        return self._shared(("type", text, scope), partial(super().type, text, scope))

    def is_universal(self, text: str) -> bool:
        """Whether a type means the same anywhere, as `std::vector<int>` and `T*` do: no lookup can matter."""
        return self._shared(("universal", text), partial(self._needs_no_lookup, text))

    def _needs_no_lookup(self, text: str) -> bool:
        written = parse_type(text)
        qualifier, simple = self.conventions.split_name(written.name)
        if written.arguments:
            is_builtin = simple in self._system.templates
        else:
            is_builtin = self._system.plain_type(simple) is not None
        return (
            (is_builtin or qualifier == "std" or not self._symbols.types(simple))
            and text.count("<") < _UNIVERSAL_DEPTH
            and all(map(self.is_universal, written.arguments))
        )
