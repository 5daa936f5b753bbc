"""A C++ type: its aliases, bases, methods, and what it owns."""

import re

from opwalk.base.model import Place
from opwalk.features.explain.classes import Classes, Declared, takes_rvalue
from opwalk.features.explain.model import Entry, Explanation, Section, listed, more
from opwalk.features.explain.ownership import ownership_sections
from opwalk.features.explain.sources import Sources
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.conventions import CONVENTIONS
from opwalk.link.cpp.scopes import join
from opwalk.link.cpp.types import parse_type
from opwalk.link.symbols import TypeSymbol
from opwalk.read.cpp.lexical import readable
from opwalk.read.facts import TypeKind

_TYPE = re.compile(r"(?:(?:const|class|struct)\s+)*((?:::)?\w+(?:::\w+)*)\s*(?:<.*>)?(?:\s*(?:const|[&*]))*")
_PLACEHOLDER = re.compile(r"\s*\$\{\w+\}\s*")
_MOST_NAMES = 8
_MOST_DERIVED = 3
_MOST_NAMESAKES = 5


def explain_type(sources: Sources, text: str) -> Explanation | None:
    written = _TYPE.fullmatch(text)
    if not written:
        return None
    classes = Classes(sources)
    qualifier, name = CONVENTIONS.split_name(written[1].removeprefix("::"))
    symbols = sorted(sources.store.symbols.types(name), key=_prominence)
    for scope in _scopes_meant(qualifier):
        for symbol in symbols:
            is_meant = scope is None or symbol.scope == scope or f"::{symbol.scope}".endswith(scope)
            if is_meant and (found := classes.declared(symbol)):
                return explain_declared(classes, found, written[1])
    return None


def _scopes_meant(qualifier: str | None) -> list[str | None]:
    """Exact, then re-exported, then as the end of a longer scope. None is any scope."""
    if qualifier is None:
        return [None]
    return [f"{qualifier}", *terms.REEXPORTS.get(qualifier, ()), f"::{qualifier}"]


def _is_home(name: str, path: str) -> bool:
    return f"/{name.lower()}." in path.lower()


def _prominence(symbol: TypeSymbol) -> tuple[bool, bool, bool, int, bool]:
    is_core = symbol.scope.partition("::")[0] in ("at", "c10", "torch")
    is_home = _is_home(symbol.name, symbol.path)
    is_own = symbol.kind != TypeKind.ALIAS and symbol.scope.count("::") == 0
    return (
        not symbol.path.endswith(HEADER_SUFFIXES),
        not is_core,
        not is_own,
        symbol.scope.count("::"),
        not is_home,
    )


def explain_declared(classes: Classes, start: Declared, asked: str) -> Explanation:
    chain = classes.through_aliases(start)
    found = chain[-1]
    lineage = classes.lineage(found)
    entries = [
        Entry(a.qualified, f"alias of {a.type.bases[0]}", a.place)
        for a in chain
        if a.type.kind == TypeKind.ALIAS
    ]
    if found.type.kind != TypeKind.ALIAS:
        entries.append(Entry(found.qualified, found.type.kind, found.place))
    entries += [Entry(base.qualified, "base class", base.place, depth=1) for base in lineage[1:]]
    entries += _derived(classes, found) if found.type.kind == TypeKind.CLASS else []
    if found.type.kind == "enum":
        entries += classes.sources.quote(found.place, found.type.end_line, most=12, depth=1)
    sections = [
        Section("Declaration", tuple(entries)),
        Section("Other names for it", tuple(_other_names(classes, chain))),
    ]
    if found.type.kind == TypeKind.CLASS:
        methods = tuple(entry for owner in lineage for entry in _method_entries(classes, owner))
        sections += [Section("Methods", methods), *ownership_sections(classes, found)]
    sections.append(Section("Different types of the same name", tuple(_namesakes(classes, chain))))
    what = (
        found.type.bases[0]
        if found.type.kind == TypeKind.ALIAS
        else f"the {found.type.kind} {found.qualified}"
    )
    what = (
        f"{'a' if found.type.kind == 'class' else 'an'} {found.type.kind}"
        if asked == found.qualified and found.type.kind != TypeKind.ALIAS
        else what
    )
    return Explanation("type", f"{asked} is {what}", tuple(s for s in sections if s.entries))


def _derived(classes: Classes, base: Declared) -> list[Entry]:
    sources, name = classes.sources, base.type.name
    candidates = [
        Declared(found, Place(tree, path, found.line))
        for tree, path in sources.holding([f"public {name}", f"public {base.qualified}", f": {name} {{"])
        for found in sources.facts(tree, path).types
        if found.kind == TypeKind.CLASS
        and any(CONVENTIONS.split_name(parse_type(text).name)[1] == name for text in found.bases)
    ]
    candidates.sort(key=lambda found: found.qualified.count("::"))
    derived = [found for found in candidates[: 4 * _MOST_DERIVED] if base in classes.lineage(found)[1:]]
    entries = [Entry(found.qualified, "derives from it", found.place, depth=1) for found in derived]
    return entries[:_MOST_DERIVED] + [Entry("… and others", depth=1)] * (len(entries) > _MOST_DERIVED)


def _other_names(classes: Classes, chain: list[Declared]) -> list[Entry]:
    """Aliases in headers that give it a new name, or bring it into a top namespace."""
    found, sources = chain[-1], classes.sources
    name = found.type.name
    aliases = []
    for tree, path in sources.holding([f"{name};", f"typedef {name} ", f"::{name} {name}"]):
        for alias in sources.facts(tree, path).types if path.endswith(HEADER_SUFFIXES) else ():
            is_candidate = alias.kind == TypeKind.ALIAS and CONVENTIONS.split_name(alias.bases[0])[1] == name
            in_namespace = not any(part[:1].isupper() or "_" in part for part in alias.scope.split("::"))
            if (
                is_candidate
                and in_namespace
                and alias.scope != "std"
                and alias.scope.count("::") < (1 if alias.name == name else 2)
            ):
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
    sources = classes.sources
    lines = sources.lines(*owner.place[:2])[owner.type.line - 1 : owner.type.end_line]
    slot = next((n for n, line in enumerate(lines, owner.type.line) if _PLACEHOLDER.fullmatch(line)), None)
    for tree, path in sources.files if slot and owner.qualified == terms.TENSOR else ():
        if slot and path.endswith(terms.SCHEMA_FILE):
            methods = [o for o in sources.facts(tree, path).operators if "method" in o.variants]
            methods = [operator for operator in methods if not operator.manual_binding]
            generated = sorted({o.schema.name for o in methods}, key=lambda name: (name[0] == "_", name))
            note = "one for each schema with `variants: method`"
            entries.append(Entry(f"{len(generated)} generated", note, owner.place._replace(line=slot)))
            cited = Place(tree, path, methods[0].line) if methods else None
            entries.append(Entry(listed(generated, _MOST_NAMES), "", cited, depth=1))
    return entries


def _namesakes(classes: Classes, chain: list[Declared]) -> list[Entry]:
    symbols = classes.sources.store.symbols
    known = {link.qualified for link in chain}
    others = {
        join(symbol.scope, symbol.name): symbol
        for name in dict.fromkeys(link.type.name for link in chain)
        for symbol in sorted(symbols.types(name), key=_prominence)
        if symbol.kind != TypeKind.ALIAS and join(symbol.scope, symbol.name) not in known
    }
    ordered = sorted(others.values(), key=lambda symbol: symbol.scope.count("::"))
    entries = []
    for other in filter(None, map(classes.declared, ordered[:_MOST_NAMESAKES])):
        copies = classes.taking(other, other.type.name, other)
        bases = ", ".join(readable(parse_type(base).name) for base in other.type.bases)
        note = other.type.kind + (
            f", derives from {bases}" if bases and other.type.kind == TypeKind.CLASS else ""
        )
        note += ", cannot be copied" * any("delete" in c.specifiers and not takes_rvalue(c) for c in copies)
        entries.append(Entry(other.qualified, note, other.place))
    return entries + more(len(others), _MOST_NAMESAKES)
