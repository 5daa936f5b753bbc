"""What copying and moving an object do, and which fields lead from it to an array's memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opwalk.base.explained import Field, Handle, Holding, Member, MemberState, Ownership
from opwalk.base.model import Place
from opwalk.features.explain.code.classes import Classes, Declared, heading, takes_rvalue
from opwalk.link.cpp.types import parse_type
from opwalk.read.facts import Function, TypeKind, Variable

_UNIQUE = "unique_ptr"
_NO_COPY_MACRO = re.compile(r"\w*DISABLE_COPY\w*(?=\s*\((\w+)\))")
_LONGEST_CHAIN = 6
_AS_THE_COMPILER_WOULD = (MemberState.DEFAULTED, MemberState.IMPLICIT)
_Link = tuple[Declared, Variable]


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


def _field(classes: Classes, owner: Declared, field: Variable) -> Field:
    pointer = _pointer(classes, field)
    holding = Holding.SHARED if pointer.is_counted else Holding.UNIQUE if pointer.wrapper else Holding.VALUE
    if field.type.rpartition("::")[2] == classes.context.rules.memory_owner:
        holding = Holding.MEMORY
    return Field(
        f"{owner.type.name}::{field.name}", field.type, owner.place._replace(line=field.line), holding
    )


def ownership(classes: Classes, found: Declared) -> Ownership:
    members = tuple(_special_members(classes, found))
    own, chain = _fields(classes, found), _chain(classes, found)
    pointers = [link for link in own if _pointer(classes, link[1]).wrapper][:_LONGEST_CHAIN]
    fields = tuple(_field(classes, *link) for link in chain or pointers)
    is_handle = len(own) == 1 and _pointer(classes, own[0][1]).is_counted
    return Ownership(
        members, fields, bool(chain), _handle(classes, found, own[0][1], members) if is_handle else None
    )


def _handle(classes: Classes, found: Declared, field: Variable, members: tuple[Member, ...]) -> Handle:
    constructors = {member.moves: member.state for member in reversed(members) if not member.assigns}
    copy, move = constructors[False], constructors[True]
    code, name = classes.context.code_between(found.place, found.type.end_line), field.name
    by_hand = re.search(rf"\(const {found.type.name} *& *(\w+)\)\s*:\s*{name}\(\1\.{name}\)", code)
    shares = bool(by_hand) or copy in _AS_THE_COMPILER_WOULD
    is_deleted = copy.startswith(MemberState.DELETED)
    return Handle(name, _pointer(classes, field).held, shares, is_deleted, move in _AS_THE_COMPILER_WOULD)


def _state(method: Function) -> MemberState:
    if "delete" in method.specifiers:
        return MemberState.DELETED
    return MemberState.DEFAULTED if "default" in method.specifiers else MemberState.WRITTEN


def _special_members(classes: Classes, owner: Declared) -> Iterator[Member]:
    name = owner.type.name
    declared = {
        (moves, assigns): [m for m in classes.taking(owner, member, owner) if takes_rvalue(m) == moves]
        for assigns, member in ((False, name), (True, "operator="))
        for moves in (False, True)
    }
    code = classes.context.code_between(owner.place, owner.type.end_line)
    macro = next((found for found in _NO_COPY_MACRO.finditer(code) if found[1] == name), None)
    has_move = any(methods for (moves, _), methods in declared.items() if moves)
    has_other = macro or any(declared.values()) or any(m.name == f"~{name}" for m in classes.methods(owner))
    for (moves, assigns), methods in declared.items():
        for method in methods:
            place = owner.place._replace(line=method.line)
            # The `&` or `&&` that tells two assignment operators apart.
            suffix = re.match(r"[^)]*\)\s*(&&?)", classes.context.code_between(place, method.end_line))
            only = f" {suffix[1]}" if suffix and len(methods) > 1 else ""
            yield Member(moves, assigns, _state(method), heading(method) + only, place, method.condition)
        if methods:
            continue
        if moves:
            yield Member(moves, assigns, MemberState.ABSENT if has_other else MemberState.IMPLICIT)
        elif macro:
            place = owner.place._replace(line=owner.place.line + code.count("\n", 0, macro.start()))
            yield Member(moves, assigns, MemberState.DELETED, f"{macro[0]}({name})", place)
        elif obstacle := _uncopyable_part(classes, owner):
            yield Member(moves, assigns, *obstacle)
        else:
            yield Member(moves, assigns, MemberState.DELETED_BY_MOVE if has_move else MemberState.IMPLICIT)


def _uncopyable_part(classes: Classes, owner: Declared) -> tuple[MemberState, str, Place] | None:
    """A base or a field that forbids a copy."""
    for part in classes.lineage(owner):
        for copy in classes.taking(part, part.type.name, part):
            if "delete" in copy.specifiers and not takes_rvalue(copy):
                return MemberState.DELETED_BY_BASE, part.type.name, part.place._replace(line=copy.line)
        for field in classes.fields(part):
            if _pointer(classes, field).wrapper == _UNIQUE:
                return MemberState.DELETED_BY_FIELD, field.name, part.place._replace(line=field.line)
    return None
