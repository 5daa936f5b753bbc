"""A C++ type, in words."""

from collections.abc import Iterator

from opwalk.base.explained import Declared, Holding, Member, MemberState, Methods, Ownership, Type
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.features.explain.sentences.entries import listed, quoted, some

_MOST_DERIVED, _MOST_NAMESAKES = 3, 5
_ALIAS, _CLASS = "alias", "class"
_HOLDINGS = {
    Holding.SHARED: "shared, by count",
    Holding.UNIQUE: "sole owner",
    Holding.MEMORY: "owns the memory",
}
_UNDECLARED = {
    MemberState.IMPLICIT: "implicit, if every base and field allows it",
    MemberState.ABSENT: "none is made, so the copy is tried instead",
    MemberState.DELETED_BY_MOVE: "deleted, since a move member is declared",
    MemberState.DELETED_BY_BASE: "deleted, as {}'s is",
    MemberState.DELETED_BY_FIELD: "deleted, since {} is a unique_ptr",
}


def type_words(found: Type) -> Explanation:
    last = found.chain[-1]
    declaration = (
        *(
            _entry(link, f"alias of {link.bases[0]}" if link.kind == _ALIAS else link.kind)
            for link in found.chain
        ),
        *(_entry(base, "base class", 1) for base in found.ancestors),
        *some([_entry(derived, "derives from it", 1) for derived in found.derived], _MOST_DERIVED),
        *quoted(found.enumerators, 1),
    )
    sections = (
        Section("Declaration", declaration),
        Section("Other names for it", tuple(_entry(alias, _ALIAS) for alias in found.other_names)),
        Section("Methods", tuple(entry for methods in found.methods for entry in _methods(methods))),
        *(_ownership(found.ownership) if found.ownership else ()),
        Section(
            "Different types of the same name", some([*map(_namesake, found.namesakes)], _MOST_NAMESAKES)
        ),
    )
    what = f"the {last.kind} {last.name}"
    if last.kind == _ALIAS:
        what = last.bases[0]
    elif found.asked == last.name:
        what = f"{'a' if last.kind == _CLASS else 'an'} {last.kind}"
    return Explanation(ExplanationKind.TYPE, f"{found.asked} is {what}", sections)


def _entry(declared: Declared, note: str, depth: int = 0) -> Entry:
    return Entry(declared.name, note, declared.place, depth=depth)


def _namesake(other: Declared) -> Entry:
    bases = f", derives from {', '.join(other.bases)}" if other.bases and other.kind == _CLASS else ""
    return _entry(other, other.kind + bases + ", cannot be copied" * other.is_uncopyable)


def _methods(methods: Methods) -> Iterator[Entry]:
    if methods.declared_at:
        yield Entry(f"{len(methods.names)} generated", "one for each schema that is a method", methods.place)
    else:
        yield Entry(f"{len(methods.names)} hand-written in {methods.owner}", "", methods.place)
    yield Entry(listed(methods.names), "", methods.declared_at, depth=1)


def _member(member: Member) -> Entry:
    role = f"{'move' if member.moves else 'copy'} {'assignment' if member.assigns else 'constructor'}"
    if member.state in _UNDECLARED:
        return Entry(f"{role}: not declared", _UNDECLARED[member.state].format(member.text), member.place)
    condition = f", #if {member.condition}" if member.condition else ""
    return Entry(f"{role}: {member.text}", member.state + condition, member.place)


def _ownership(found: Ownership) -> Iterator[Section]:
    members = tuple(map(_member, found.members))
    if all(member.state == MemberState.IMPLICIT for member in found.members):
        members = (Entry("none is declared, so each base and field is copied or moved in turn"),)
    yield Section("Copy and move", members)
    entries = [
        Entry(
            f"{field.name}: {field.type}",
            _HOLDINGS.get(field.holding, ""),
            field.place,
            None,
            at * found.is_chain,
        )
        for at, field in enumerate(found.fields)
    ]
    if handle := found.handle:
        if handle.copy_shares:
            entries.append(
                Entry(
                    f"a copy shares the {handle.held}: it copies only {handle.field}, and the count goes up"
                )
            )
        elif handle.is_uncopyable:
            entries.append(Entry("it cannot be copied: the copy constructor is deleted"))
        if handle.move_steals:
            entries.append(
                Entry(f"a move steals {handle.field}: the count stays, and the source is left empty")
            )
    yield Section("Ownership", tuple(entries))
