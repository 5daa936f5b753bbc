"""What copying and moving an object do, and which fields lead from it to an array's memory."""

import re
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.base.explanation import Entry, Section
from opwalk.features.explain.classes import Classes, Declared, heading, takes_rvalue
from opwalk.link.cpp.types import parse_type
from opwalk.read.facts import Function, TypeKind, Variable

_UNIQUE = "unique_ptr"
_NO_COPY_MACRO = re.compile(r"\w*DISABLE_COPY\w*(?=\s*\((\w+)\))")
_LONGEST_CHAIN = 6
_Link = tuple[Declared, Variable]


class _State(StrEnum):
    WRITTEN = auto()
    DEFAULTED = auto()
    IMPLICIT = auto()
    DELETED = auto()
    ABSENT = auto()


class _Pointer(NamedTuple):
    wrapper: str  # empty for a field that is no smart pointer
    held: str
    is_counted: bool = False


def _pointer(classes: Classes, field: Variable) -> _Pointer:
    written = parse_type(field.type)
    wrapper = written.name.rpartition("::")[2]
    is_counted = wrapper in classes.context.rules.counted_pointers
    if (is_counted or wrapper == _UNIQUE) and written.arguments:
        return _Pointer(wrapper, written.arguments[0], is_counted)
    return _Pointer("", field.type)


def _fields(classes: Classes, holder: Declared) -> list[_Link]:
    return [(owner, field) for owner in classes.lineage(holder) for field in classes.fields(owner)]


def _chain(classes: Classes, start: Declared) -> list[_Link]:
    """The shortest run of owning fields that ends in the memory; empty when there is none."""
    pending: list[tuple[Declared, list[_Link]]] = [(start, [])]
    seen = {start}
    for holder, path in pending:
        fields = _fields(classes, holder)
        for owner, field in fields:
            if field.type.rpartition("::")[2] == classes.context.rules.memory_owner:
                return [*path, (owner, field)]
        for owner, field in fields if len(path) < _LONGEST_CHAIN else ():
            is_borrowed, name = parse_type(field.type).pointers, _pointer(classes, field).held
            held = None if is_borrowed else classes.resolve(name, owner.place, owner.qualified)
            if held and held.type.kind == TypeKind.CLASS and held not in seen:
                seen.add(held)
                pending.append((held, [*path, (owner, field)]))
    return []


def _field_entry(classes: Classes, owner: Declared, field: Variable, depth: int = 0) -> Entry:
    pointer = _pointer(classes, field)
    note = "shared, by count" if pointer.is_counted else "sole owner" if pointer.wrapper else ""
    note = "owns the memory" if field.type.rpartition("::")[2] == classes.context.rules.memory_owner else note
    text = f"{owner.type.name}::{field.name}: {field.type}"
    return Entry(text, note, owner.place._replace(line=field.line), depth=depth)


def ownership_sections(classes: Classes, found: Declared) -> list[Section]:
    members = list(_special_members(classes, found))
    shown = tuple(entry._replace(text=f"{role}: {entry.text}") for role, _, entry in members)
    if all(state == _State.IMPLICIT for _, state, _ in members):
        shown = (Entry("none is declared, so each base and field is copied or moved in turn"),)
    sections = [Section("Copy and move", shown)]
    own = _fields(classes, found)
    pointers = [_field_entry(classes, *link) for link in own if _pointer(classes, link[1]).wrapper]
    chain = [_field_entry(classes, *link, depth) for depth, link in enumerate(_chain(classes, found))]
    entries = chain or pointers[:_LONGEST_CHAIN]
    # A class that is one counted pointer, copied and moved as the compiler would, is a handle.
    if len(own) == 1 and _pointer(classes, only := own[0][1]).is_counted:
        states = {role: state for role, state, _ in reversed(members)}
        held, name = _pointer(classes, only).held, only.name
        code = classes.context.code_between(found.place, found.type.end_line)
        by_hand = re.search(rf"\(const {found.type.name} *& *(\w+)\)\s*:\s*{name}\(\1\.{name}\)", code)
        if by_hand or states["copy constructor"] in (_State.DEFAULTED, _State.IMPLICIT):
            entries.append(Entry(f"a copy shares the {held}: it copies only {name}, and the count goes up"))
        elif states["copy constructor"] == _State.DELETED:
            entries.append(Entry("it cannot be copied: the copy constructor is deleted"))
        if states["move constructor"] in (_State.DEFAULTED, _State.IMPLICIT):
            entries.append(Entry(f"a move steals {name}: the count stays, and the source is left empty"))
    return [*sections, Section("Ownership", tuple(entries))]


def _state(method: Function) -> _State:
    if "delete" in method.specifiers:
        return _State.DELETED
    return _State.DEFAULTED if "default" in method.specifiers else _State.WRITTEN


def _special_members(classes: Classes, owner: Declared) -> Iterator[tuple[str, _State, Entry]]:
    """Each with its role, such as "copy constructor"."""
    name = owner.type.name
    declared = {
        (action, role): [
            m for m in classes.taking(owner, member, owner) if takes_rvalue(m) == (action == "move")
        ]
        for role, member in (("constructor", name), ("assignment", "operator="))
        for action in ("copy", "move")
    }
    code = classes.context.code_between(owner.place, owner.type.end_line)
    macro = next((found for found in _NO_COPY_MACRO.finditer(code) if found[1] == name), None)
    has_move = any(methods for (action, _), methods in declared.items() if action == "move")
    has_other = macro or any(declared.values()) or any(m.name == f"~{name}" for m in classes.methods(owner))
    for (action, role), methods in declared.items():
        label = f"{action} {role}"
        for method in methods:
            place = owner.place._replace(line=method.line)
            # The `&` or `&&` that tells two assignment operators apart.
            suffix = re.match(r"[^)]*\)\s*(&&?)", classes.context.code_between(place, method.end_line))
            only = f" {suffix[1]}" if suffix and len(methods) > 1 else ""
            note = _state(method) + (f", #if {method.condition}" if method.condition else "")
            yield label, _state(method), Entry(f"{heading(method)}{only}", note, place)
        if methods:
            continue
        if action == "copy" and macro:
            place = owner.place._replace(line=owner.place.line + code.count("\n", 0, macro.start()))
            yield label, _State.DELETED, Entry(f"{macro[0]}({name})", "deleted", place)
        elif action == "copy" and (obstacle := _uncopyable_part(classes, owner)):
            yield label, _State.DELETED, obstacle
        elif action == "copy" and has_move:
            yield label, _State.DELETED, Entry("not declared", "deleted, since a move member is declared")
        elif action == "move" and has_other:
            yield label, _State.ABSENT, Entry("not declared", "none is made, so the copy is tried instead")
        else:
            yield label, _State.IMPLICIT, Entry("not declared", "implicit, if every base and field allows it")


def _uncopyable_part(classes: Classes, owner: Declared) -> Entry | None:
    """A base or a field that forbids a copy."""
    for part in classes.lineage(owner):
        for copy in classes.taking(part, part.type.name, part):
            if "delete" in copy.specifiers and not takes_rvalue(copy):
                place = part.place._replace(line=copy.line)
                return Entry("not declared", f"deleted, as {part.type.name}'s is", place)
        for field in classes.fields(part):
            if _pointer(classes, field).wrapper == _UNIQUE:
                place = part.place._replace(line=field.line)
                return Entry("not declared", f"deleted, since {field.name} is a {_UNIQUE}", place)
    return None
