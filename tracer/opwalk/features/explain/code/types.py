"""A C++ type: its aliases, bases, methods, and what it owns."""

import re

from opwalk.base import explained
from opwalk.base.explained import Methods, Type
from opwalk.base.model import Place
from opwalk.features.explain.code.classes import Classes, Declared, takes_rvalue
from opwalk.features.explain.code.ownership import ownership
from opwalk.features.explain.rules import Context
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.link.cpp.scopes import join
from opwalk.link.cpp.types import parse_type
from opwalk.link.symbols import TypeSymbol
from opwalk.read.cpp.lexical import readable
from opwalk.read.facts import TypeKind

_TYPE = re.compile(
    r"(?:(?:const|class|struct)\s+)*((?:::)?\w++(?:::\w++)*)\s*+(?:<.*>)?(?:\s*+(?:const|[&*]))*"
)
_MOST_DERIVED = 12
_MOST_ALIASES, _MOST_NAMESAKES = 5, 20


def explain_type(context: Context, text: str) -> Type | None:
    written = _TYPE.fullmatch(text)
    if not written:
        return None
    classes = Classes(context)
    qualifier, name = context.rules.conventions.split_name(written[1].removeprefix("::"))
    symbols = _prominent_first(context, name)
    # Exact, then re-exported, then as the end of a longer scope. None is any scope.
    reexported = context.rules.conventions.reexports.get(qualifier or "", ())
    for scope in [None] if qualifier is None else [qualifier, *reexported, f"::{qualifier}"]:
        for symbol in symbols:
            is_meant = scope is None or symbol.scope == scope or f"::{symbol.scope}".endswith(scope)
            if is_meant and (found := classes.declared(symbol)):
                return explain_declared(classes, found, written[1])
    return None


def _is_home(name: str, path: str) -> bool:
    return f"/{name.lower()}." in path.lower()


def _prominent_first(context: Context, name: str) -> list[TypeSymbol]:
    def obscurity(symbol: TypeSymbol) -> tuple[int, ...]:
        is_header, depth = symbol.path.endswith(HEADER_SUFFIXES), symbol.scope.count("::")
        is_core = symbol.scope.partition("::")[0] in context.rules.own_scopes
        is_own = symbol.kind != TypeKind.ALIAS and not depth
        return not is_header, not is_core, not is_own, depth, not _is_home(name, symbol.path)

    return sorted(context.store.symbols.types(name), key=obscurity)


def _as_answer(found: Declared) -> explained.Declared:
    is_alias = found.type.kind == TypeKind.ALIAS
    bases = found.type.bases if is_alias else tuple(readable(parse_type(b).name) for b in found.type.bases)
    return explained.Declared(found.qualified, found.place, found.type.kind, bases)


def explain_declared(classes: Classes, start: Declared, asked: str) -> Type:
    chain = classes.through_aliases(start)
    found = chain[-1]
    lineage = classes.lineage(found)
    answer = Type(
        asked,
        tuple(map(_as_answer, chain)),
        tuple(map(_as_answer, lineage[1:])),
        other_names=tuple(map(_as_answer, _other_names(classes, chain))),
        namesakes=tuple(_namesakes(classes, chain)),
    )
    if found.type.kind == TypeKind.ENUM:
        return answer._replace(enumerators=classes.context.quote(found.place, found.type.end_line, most=12))
    if found.type.kind == TypeKind.ALIAS:
        return answer
    return answer._replace(
        derived=tuple(map(_as_answer, _derived(classes, found))),
        methods=tuple(methods for owner in lineage for methods in _methods(classes, owner)),
        ownership=ownership(classes, found),
    )


def _derived(classes: Classes, base: Declared) -> list[Declared]:
    context, name = classes.context, base.type.name
    candidates = [
        Declared(found, Place(tree, path, found.line))
        for tree, path in context.holding([f"public {name}", f"public {base.qualified}", f": {name} {{"])
        for found in context.facts(tree, path).types
        if found.kind == TypeKind.CLASS
        and any(
            context.rules.conventions.split_name(parse_type(text).name)[1] == name for text in found.bases
        )
    ]
    candidates.sort(key=lambda found: found.qualified.count("::"))
    return [found for found in candidates[:_MOST_DERIVED] if base in classes.lineage(found)[1:]]


def _other_names(classes: Classes, chain: list[Declared]) -> list[Declared]:
    """Aliases in headers that give it a new name, or bring it into a top namespace."""
    found, context = chain[-1], classes.context
    name = found.type.name
    aliases = []
    for tree, path in context.holding([f"{name};", f"typedef {name} ", f"::{name} {name}"]):
        for alias in context.facts(tree, path).types if path.endswith(HEADER_SUFFIXES) else ():
            if (
                alias.kind != TypeKind.ALIAS
                or context.rules.conventions.split_name(alias.bases[0])[1] != name
            ):
                continue
            in_namespace = not any(part[:1].isupper() or "_" in part for part in alias.scope.split("::"))
            is_shallow = alias.scope.count("::") < (1 if alias.name == name else 2)
            if in_namespace and is_shallow and alias.scope != "std":
                aliases.append(Declared(alias, Place(tree, path, alias.line)))
    aliases.sort(key=lambda alias: not _is_home(alias.type.name, alias.place.file))
    first: dict[str, Declared] = {}
    for declared in aliases:
        is_new = declared.qualified not in (*first, *(known.qualified for known in chain))
        if is_new and len(first) < _MOST_ALIASES and classes.through_aliases(declared)[-1] == found:
            first[declared.qualified] = declared
    return list(first.values())


def _methods(classes: Classes, owner: Declared) -> list[Methods]:
    names = list(
        dict.fromkeys(m.name for m in classes.methods(owner) if m.name.lstrip("~") != owner.type.name)
    )
    names.sort(key=lambda name: name.startswith(("_", "operator", "unsafe")))
    written = [Methods(owner.type.name, tuple(names), owner.place)] if names else []
    context, last = classes.context, owner.type.end_line
    return written + context.rules.generated_methods(context, owner.qualified, owner.place, last)


def _namesakes(classes: Classes, chain: list[Declared]) -> list[explained.Declared]:
    known = {link.qualified for link in chain}
    others = {
        join(symbol.scope, symbol.name): symbol
        for name in dict.fromkeys(link.type.name for link in chain)
        for symbol in _prominent_first(classes.context, name)
        if symbol.kind != TypeKind.ALIAS and join(symbol.scope, symbol.name) not in known
    }
    ordered = sorted(others.values(), key=lambda symbol: symbol.scope.count("::"))
    found = []
    for other in filter(None, map(classes.declared, ordered[:_MOST_NAMESAKES])):
        copies = [each for each in classes.taking(other, other.type.name, other) if not takes_rvalue(each)]
        found.append(_as_answer(other)._replace(is_uncopyable=any("delete" in c.specifiers for c in copies)))
    return found
