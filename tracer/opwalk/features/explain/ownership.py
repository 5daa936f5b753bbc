"""What copying and moving an object do, and which fields lead from it to a tensor's memory."""

import re
from collections.abc import Iterator

from opwalk.features.explain.classes import Classes, Declared, heading, takes_rvalue
from opwalk.features.explain.model import Entry, Section
from opwalk.frameworks.pytorch import terms
from opwalk.link.cpp.types import parse_type
from opwalk.read.facts import Function, Variable

_COUNTED = ("intrusive_ptr", "shared_ptr")
_UNIQUE = "unique_ptr"
_NO_COPY_MACRO = re.compile(r"\w*DISABLE_COPY\w*(?=\s*\((\w+)\))")
_LONGEST_CHAIN = 6
_Link = tuple[Declared, Variable]


def _pointer(field: Variable) -> tuple[str, str]:
    """The smart pointer that a field is, if any, and the type it holds."""
    written = parse_type(field.type)
    wrapper = written.name.rpartition("::")[2]
    if wrapper in (*_COUNTED, _UNIQUE) and written.arguments:
        return wrapper, written.arguments[0]
    return "", field.type


def _chain(classes: Classes, start: Declared) -> list[_Link]:
    """The shortest run of owning fields that ends in the memory; empty when there is none."""
    pending: list[tuple[Declared, list[_Link]]] = [(start, [])]
    seen = {start}
    for holder, path in pending:
        fields = [(owner, field) for owner in classes.lineage(holder) for field in classes.fields(owner)]
        for owner, field in fields:
            if field.type.rpartition("::")[2] == terms.MEMORY_OWNER:
                return [*path, (owner, field)]
        for owner, field in fields if len(path) < _LONGEST_CHAIN else ():
            is_borrowed = parse_type(field.type).pointers
            held = None if is_borrowed else classes.resolve(_pointer(field)[1], owner.place, owner.qualified)
            if held and held.type.kind == "class" and held not in seen:
                seen.add(held)
                pending.append((held, [*path, (owner, field)]))
    return []


def _field_entry(link: _Link, depth: int) -> Entry:
    owner, field = link
    wrapper = _pointer(field)[0]
    note = "shared, by count" if wrapper in _COUNTED else "sole owner" if wrapper else ""
    note = "owns the memory" if field.type.rpartition("::")[2] == terms.MEMORY_OWNER else note
    text = f"{owner.type.name}::{field.name}: {field.type}"
    return Entry(text, note, owner.place._replace(line=field.line), depth=depth)


def ownership_sections(classes: Classes, found: Declared) -> list[Section]:
    members = list(_special_members(classes, found))
    shown = tuple(entry for entry, _ in members)
    if all(state == "implicit" for _, state in members):
        shown = (Entry("none is declared, so each base and field is copied or moved in turn"),)
    sections = [Section("Copy and move", shown)]
    chain = _chain(classes, found)
    own = [(owner, field) for owner in classes.lineage(found) for field in classes.fields(owner)]
    entries = [_field_entry(link, depth) for depth, link in enumerate(chain)]
    entries = entries or [_field_entry(link, 0) for link in own if _pointer(link[1])[0]][:_LONGEST_CHAIN]
    # A class that is one counted pointer, copied and moved as the compiler would, is a handle.
    if len(own) == 1 and _pointer(own[0][1])[0] in _COUNTED:
        states = {entry.text.partition(":")[0]: state for entry, state in reversed(members)}
        held, name = _pointer(own[0][1])[1], own[0][1].name
        code = classes.sources.code_between(found.place, found.type.end_line)
        by_hand = re.search(rf"\(const {found.type.name} *& *(\w+)\)\s*:\s*{name}\(\1\.{name}\)", code)
        if by_hand or states["copy constructor"] in ("defaulted", "implicit"):
            entries.append(Entry(f"a copy shares the {held}: it copies only {name}, and the count goes up"))
        elif states["copy constructor"] == "deleted":
            entries.append(Entry("it cannot be copied: the copy constructor is deleted"))
        if states["move constructor"] in ("defaulted", "implicit"):
            entries.append(Entry(f"a move steals {name}: the count stays, and the source is left empty"))
    return sections + [Section("Ownership", tuple(entries))] * bool(entries)


def _state(method: Function) -> str:
    if "delete" in method.specifiers:
        return "deleted"
    return "defaulted" if "default" in method.specifiers else "written"


def _special_members(classes: Classes, owner: Declared) -> Iterator[tuple[Entry, str]]:
    name = owner.type.name
    declared = {
        (action, role): [
            m for m in classes.taking(owner, member, owner) if takes_rvalue(m) == (action == "move")
        ]
        for role, member in (("constructor", name), ("assignment", "operator="))
        for action in ("copy", "move")
    }
    code = classes.sources.code_between(owner.place, owner.type.end_line)
    macro = next((found for found in _NO_COPY_MACRO.finditer(code) if found[1] == name), None)
    has_move = any(methods for (action, _), methods in declared.items() if action == "move")
    has_other = macro or any(declared.values()) or any(m.name == f"~{name}" for m in classes.methods(owner))
    for (action, role), methods in declared.items():
        label = f"{action} {role}"
        for method in methods:
            place = owner.place._replace(line=method.line)
            only = (
                "" if len(methods) == 1 else _qualifier(classes.sources.code_between(place, method.end_line))
            )
            note = _state(method) + (f", #if {method.condition}" if method.condition else "")
            yield Entry(f"{label}: {heading(method)}{only}", note, place), _state(method)
        if methods:
            continue
        if action == "copy" and macro:
            place = owner.place._replace(line=owner.place.line + code.count("\n", 0, macro.start()))
            yield Entry(f"{label}: {macro[0]}({name})", "deleted", place), "deleted"
        elif action == "copy" and (obstacle := _uncopyable_part(classes, owner)):
            yield obstacle._replace(text=f"{label}: not declared"), "deleted"
        elif action == "copy" and has_move:
            yield Entry(f"{label}: not declared", "deleted, since a move member is declared"), "deleted"
        elif action == "move" and has_other:
            yield Entry(f"{label}: not declared", "none is made, so the copy is tried instead"), "absent"
        else:
            yield Entry(f"{label}: not declared", "implicit, if every base and field allows it"), "implicit"


def _uncopyable_part(classes: Classes, owner: Declared) -> Entry | None:
    """A base or a field that forbids a copy."""
    for part in classes.lineage(owner):
        for copy in classes.taking(part, part.type.name, part):
            if "delete" in copy.specifiers and not takes_rvalue(copy):
                return Entry("", f"deleted, as {part.type.name}'s is", part.place._replace(line=copy.line))
        for field in classes.fields(part):
            if _pointer(field)[0] == _UNIQUE:
                return Entry(
                    "", f"deleted, since {field.name} is a {_UNIQUE}", part.place._replace(line=field.line)
                )
    return None


def _qualifier(declaration: str) -> str:
    """The `&` or `&&` that tells two assignment operators apart."""
    found = re.match(r"[^)]*\)\s*(&&?)", declaration)
    return f" {found[1]}" if found else ""
