"""A C++ type: its aliases, bases, methods, and what it owns."""

import re

from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Place
from opwalk.features.explain.classes import Classes, Declared, takes_rvalue
from opwalk.features.explain.entries import listed, more
from opwalk.features.explain.ownership import ownership_sections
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
_MOST_NAMES = 8
_MOST_DERIVED = 3
_MOST_NAMESAKES = 5


def explain_type(context: Context, text: str) -> Explanation | None:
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


def explain_declared(classes: Classes, start: Declared, asked: str) -> Explanation:
    chain = classes.through_aliases(start)
    found = chain[-1]
    lineage = classes.lineage(found)
    aliases = [link for link in chain if link.type.kind == TypeKind.ALIAS]
    entries = [Entry(alias.qualified, f"alias of {alias.type.bases[0]}", alias.place) for alias in aliases]
    if found.type.kind != TypeKind.ALIAS:
        entries.append(Entry(found.qualified, found.type.kind, found.place))
    entries += [Entry(base.qualified, "base class", base.place, depth=1) for base in lineage[1:]]
    entries += _derived(classes, found) if found.type.kind == TypeKind.CLASS else []
    if found.type.kind == TypeKind.ENUM:
        entries += classes.context.quote(found.place, found.type.end_line, most=12, depth=1)
    sections = [
        Section("Declaration", tuple(entries)),
        Section("Other names for it", tuple(_other_names(classes, chain))),
    ]
    if found.type.kind == TypeKind.CLASS:
        methods = tuple(entry for owner in lineage for entry in _method_entries(classes, owner))
        sections += [Section("Methods", methods), *ownership_sections(classes, found)]
    sections.append(Section("Different types of the same name", tuple(_namesakes(classes, chain))))
    what = f"the {found.type.kind} {found.qualified}"
    if found.type.kind == TypeKind.ALIAS:
        what = found.type.bases[0]
    elif asked == found.qualified:
        what = f"{'a' if found.type.kind == TypeKind.CLASS else 'an'} {found.type.kind}"
    return Explanation(ExplanationKind.TYPE, f"{asked} is {what}", tuple(sections))


def _derived(classes: Classes, base: Declared) -> list[Entry]:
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
    derived = [found for found in candidates[: 4 * _MOST_DERIVED] if base in classes.lineage(found)[1:]]
    entries = [Entry(found.qualified, "derives from it", found.place, depth=1) for found in derived]
    return entries[:_MOST_DERIVED] + [Entry("… and others", depth=1)] * (len(entries) > _MOST_DERIVED)


def _other_names(classes: Classes, chain: list[Declared]) -> list[Entry]:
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
    first: dict[str, Entry] = {}
    for declared in aliases:
        is_new = declared.qualified not in (*first, *(known.qualified for known in chain))
        if is_new and len(first) < _MOST_NAMESAKES and classes.through_aliases(declared)[-1] == found:
            first[declared.qualified] = Entry(declared.qualified, "alias", declared.place)
    return list(first.values())


def _method_entries(classes: Classes, owner: Declared) -> list[Entry]:
    names = list(
        dict.fromkeys(m.name for m in classes.methods(owner) if m.name.lstrip("~") != owner.type.name)
    )
    names.sort(key=lambda name: name.startswith(("_", "operator", "unsafe")))
    entries = []
    if names:
        entries.append(Entry(f"{len(names)} hand-written in {owner.type.name}", "", owner.place))
        entries.append(Entry(listed(names, _MOST_NAMES), depth=1))
    context, last = classes.context, owner.type.end_line
    return entries + context.rules.generated_methods(context, owner.qualified, owner.place, last)


def _namesakes(classes: Classes, chain: list[Declared]) -> list[Entry]:
    known = {link.qualified for link in chain}
    others = {
        join(symbol.scope, symbol.name): symbol
        for name in dict.fromkeys(link.type.name for link in chain)
        for symbol in _prominent_first(classes.context, name)
        if symbol.kind != TypeKind.ALIAS and join(symbol.scope, symbol.name) not in known
    }
    ordered = sorted(others.values(), key=lambda symbol: symbol.scope.count("::"))
    entries = []
    for other in filter(None, map(classes.declared, ordered[:_MOST_NAMESAKES])):
        copies = classes.taking(other, other.type.name, other)
        bases = ", ".join(readable(parse_type(base).name) for base in other.type.bases)
        note = other.type.kind + f", derives from {bases}" * bool(bases and other.type.kind == TypeKind.CLASS)
        note += ", cannot be copied" * any("delete" in c.specifiers and not takes_rvalue(c) for c in copies)
        entries.append(Entry(other.qualified, note, other.place))
    return entries + more(len(others), _MOST_NAMESAKES)
