"""C++'s expressions and declarations."""

from collections.abc import Callable, Sequence
from typing import Any

from opwalk.evaluate import operators
from opwalk.evaluate.cpp.calls import Functions, class_of
from opwalk.evaluate.cpp.conversions import copied
from opwalk.evaluate.cpp.places import Places, Temporary, item_of
from opwalk.evaluate.cpp.types import SIZES
from opwalk.evaluate.rules import Machine, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Address,
    Braces,
    Cell,
    Char,
    CppType,
    Described,
    Enumerator,
    Instance,
    Items,
    Maybe,
    Pointer,
    Position,
    Slot,
    Unknown,
    Value,
)
from opwalk.link.cpp.overloads import Candidate
from opwalk.read.cpp.plain import LAUNCH_MARK
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import split_template

_CHANGING = ("push_back", "emplace_back", "pop_back", "insert", "erase", "clear", "resize", "assign")


class Cpp(Places):
    has_block_scope = True
    catches = False  # most handlers only reword the error

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.rules: dict[type, Callable[[Any, Frame], Value]] = {
            t.Name: self._name,
            t.Member: self._value_at,
            t.Item: self._value_at,
            t.Call: self._call,
            t.Assignment: self._assignment,
            t.Group: self._group,
            t.Conversion: self._conversion,
            t.Declaration: self._declaration,
            t.Alias: self._alias,
            t.Keyword: self._inner,
            t.Spread: self._inner,
            t.Character: lambda syntax, frame: Char(syntax.code),
            t.Case: lambda *_: UNKNOWN,
            t.Requirement: lambda *_: UNKNOWN,
        }

    def logical(self, value: Value) -> Value:
        return operators.negated(operators.negated(value))

    settled = logical

    def items_of(self, value: Value) -> Sequence[Value] | None:
        items = value.value if type(value) is Items else value
        return items if type(items) in (tuple, Braces, range) else None

    def bind(self, target: t.Declaration, value: Value, frame: Frame) -> Cell | None:
        """Returns the cell if it stands for the item itself."""
        cell = self._declare(target, self.declared(target.type, Cell(value), frame), frame)
        return cell if target.type.endswith("&") and "const" not in target.type else None

    def store_item(self, items: Items, at: Value, value: Value) -> None:
        self.machine.set(Slot(items, at), value)

    def _declare(self, syntax: t.Declaration, cell: Cell, frame: Frame) -> Cell:
        if len(syntax.names) == 1:
            frame.scopes[-1][syntax.names[0]] = cell
            return cell
        whole = (
            [field.value for field in cell.value.fields.values()]
            if type(cell.value) is Instance
            else self.items_of(cell.value)
        )
        parts = whole if whole and len(whole) == len(syntax.names) else [UNKNOWN] * len(syntax.names)
        frame.scopes[-1].update(zip(syntax.names, map(Cell, parts), strict=True))
        return cell

    def _declaration(self, syntax: t.Declaration, frame: Frame) -> None:
        self._declare(syntax, self.variable(syntax, frame), frame)

    def _alias(self, syntax: t.Alias, frame: Frame) -> None:
        frame.scopes[-1][syntax.name] = Cell(self.type_of(syntax.type, frame) or UNKNOWN)

    def _inner(self, syntax: t.Keyword | t.Spread, frame: Frame) -> Value:
        return self.machine.run(syntax.value, frame)

    def _group(self, syntax: t.Group, frame: Frame) -> Value:
        return Braces(cell.value for cell in self.arguments(syntax.items, frame))

    def _value_at(self, syntax: t.Member | t.Item, frame: Frame) -> Value:
        return self.place(syntax, frame).value

    def _call(self, syntax: t.Call, frame: Frame) -> Value:
        callee, listed = syntax.callee, syntax.arguments
        frame.line = syntax.line
        if type(callee) is t.Name and (form := self.machine.macro_use(callee.name)):
            return form(Use(self.machine, frame), syntax)
        is_launch = bool(listed) and type(listed[0]) is t.Name and listed[0].name == LAUNCH_MARK
        subject = self.place(callee.subject, frame) if type(callee) is t.Member else None
        arguments = self.arguments(listed[is_launch:], frame)
        frame.line = callee.line
        if subject and type(callee) is t.Member:
            return self._call_member(subject, callee, arguments, frame)
        if type(callee) is t.Name and not self._variable_named(callee.name, frame):
            return self._call_named(callee, arguments, frame, is_launch)
        return self.call_value(self.machine.run(callee, frame), arguments, frame, is_launch=is_launch)

    def _call_member(self, subject: Cell, method: t.Member, arguments: list[Cell], frame: Frame) -> Value:
        name = method.name
        if type(subject) is Slot and not subject.is_placed and name in _CHANGING:
            self.machine.set(subject, UNKNOWN)
        if type(subject.value) is Maybe and name in ("reset", "emplace"):
            held = arguments[0].value if len(arguments) == 1 else UNKNOWN
            return self.machine.set(subject, Maybe(held) if arguments or name == "emplace" else Maybe())
        given = self._given(method, frame)
        return self.call_method(subject.value, name.rpartition("::")[2], arguments, given, frame)

    def _call_named(self, callee: t.Name, arguments: list[Cell], frame: Frame, is_launch: bool) -> Value:
        name, given = self._unaliased(callee.name, frame), self._given(callee, frame)
        callees, scope, primitives = frame.home.file.callees, frame.home.scope, self.machine.primitives
        if name in ("std::tie", "std::swap"):
            return self._on_places(name, arguments)
        if name.startswith(("std::", "sizeof", "alignof")) and (primitive := primitives.get(name)):
            return self._primitive(primitive, None, given, arguments, frame)
        if (result := self.machine.call_by_idiom(frame, name, arguments)) is not NotImplemented:
            return result
        owner, member = self.dependent_owner(callee.text, frame) if "::" in name else (None, "")
        seeing = self.library.callees_for(owner.name, frame.home.file) if owner else callees
        if owner and owner.arguments and (members := seeing.members(owner.name, split_template(member)[0])):
            own = given if member.endswith(">") else ()
            return self.call_among(name, members, arguments, own, frame, owner=owner)
        meaning = callees.meaning(name, scope)
        candidates = meaning.candidates
        if "::" not in name and type(frame.this) is Instance and self._is_virtual(candidates):
            return self.call_method(frame.this, name, arguments, given, frame)
        if meaning.stub or meaning.is_variable:
            return self.call_value(self._global(name, given, frame), arguments, frame)
        if "::" not in name and not self._are_own_methods(candidates, frame):
            by_arguments = callees.by_arguments(name, map(self.linked_type, arguments))
            candidates = tuple(dict.fromkeys(candidates + by_arguments))
        candidates = callees.launched(name, candidates) if is_launch else candidates
        if made := self._constructed(callee, name, candidates, frame):
            return self.construct(made, arguments, frame)
        if candidates:
            return self.call_among(name, candidates, arguments, given, frame, is_launch=is_launch)
        if primitive := primitives.get(name) or primitives.get(f"std::{name.lstrip(':')}"):
            return self._primitive(primitive, frame.this, given, arguments, frame)
        return (
            self.unfollowed(arguments) if self.leave_trees(name, frame) else self.lost(frame, name, arguments)
        )

    def _are_own_methods(self, candidates: Sequence[Candidate], frame: Frame) -> bool:
        """They hide the functions in the arguments' namespaces."""
        if not candidates or frame.this is None:
            return False
        owner = getattr(candidates[0].symbol, "scope", class_of(frame.this))
        return bool(frame.home.file.callees.scopes.declaration(owner))

    def _constructed(
        self, callee: t.Name, name: str, candidates: Sequence[Candidate], frame: Frame
    ) -> CppType | None:
        """The type that the call makes, if it names one."""
        simple = name.rpartition("::")[2]
        if candidates and not (
            simple[:1].isupper() and getattr(candidates[0].symbol, "scope", "").endswith(simple)
        ):
            return None
        made = self.type_of(callee.text, frame)
        return made if made and not frame.home.file.callees.scopes.conventions.library_of(name) else None

    def _on_places(self, name: str, cells: list[Cell]) -> Value:
        if name == "std::tie":
            return tuple(map(Pointer, cells))
        for cell, value in zip(cells, [cell.value for cell in reversed(cells)], strict=True):
            self.machine.set(cell, value)
        return None

    def _conversion(self, syntax: t.Conversion, frame: Frame) -> Value:
        arguments, wanted = self.arguments(syntax.arguments, frame), self.type_of(syntax.type, frame)
        value = arguments[0].value if arguments else UNKNOWN
        if wanted and type(value) is Braces:
            return self.construct(wanted, arguments, frame)
        if wanted is None and type(value) in (int, float):
            may_not_fit = type(value) is float or value > 127
            return UNKNOWN if may_not_fit else value
        return self.converted(value, wanted, frame)

    def _assignment(self, syntax: t.Assignment, frame: Frame) -> Value:
        given, target = self.place(syntax.value, frame), syntax.target
        cell = self.place(target, frame)
        old, value = cell.value, given.value
        frame.line = syntax.line
        if syntax.sign and "::" in class_of(old) and type(old) is not Enumerator:
            return self.call_method(old, f"operator{syntax.sign}=", [given], (), frame)
        is_made = type(syntax.target) is t.Call and bool(syntax.target.arguments) and type(cell) is not Slot
        if isinstance(old, Described) and (is_made or type(cell) is Temporary):
            return self.machine.assign_into(frame, old, value)
        value = self.binary(syntax.sign, old, value, frame) if syntax.sign else value
        if type(old) is tuple and old and type(old[0]) is Pointer:
            for at, (part,) in enumerate(old):
                self.machine.set(part, self.converted(item_of(value, at), part.type, frame))
        else:
            self.machine.set(cell, copied(self.converted(value, cell.type or _type_held(old), frame)))
            cell.source = given.source
        return old if syntax.gives_old else value

    def unary(self, syntax: t.Unary, frame: Frame) -> Value:
        if syntax.sign == "*":
            return self.place(syntax, frame).value
        cell = self.place(syntax.operand, frame)
        value = cell.value
        if syntax.sign == "&":
            return value if type(value) is Functions else Pointer(cell)
        if hasattr(value, "cpp_name"):
            name = f"operator{syntax.sign}"
            free = frame.home.file.callees.by_arguments(name, [self.linked_type(cell)])
            if unary := [each for each in free if each.parameters == (self.linked_type(cell),)]:
                return self.call_among(name, unary, [cell], (), frame)
            return self.call_method(value, name, [], (), frame)
        return operators.binary("-", -1 if syntax.sign == "~" else 0, value) if syntax.sign != "+" else value

    def _printed(self, value: Instance, frame: Frame) -> str:
        """By the stream operator that is written for its class, or for one that it converts to."""
        callees = self.library.callees_for(own := class_of(value), frame.home.file)
        for candidate in callees.by_arguments("operator<<", [None, self.linked_type(Cell(value))]):
            wanted = getattr(candidate.parameters[-1], "name", "")
            makers = callees.constructors(wanted) if "::" in wanted else ()
            if wanted == own or any([getattr(p, "name", "") for p in c.parameters] == [own] for c in makers):
                given = self.construct(CppType(wanted), [Cell(value)], frame)
                text = self.call_among("operator<<", [candidate], [Cell(""), Cell(given)], (), frame)
                return text if type(text) is str else "?"
        return "?"

    def binary(self, sign: str, a: Value, b: Value, frame: Frame) -> Value:
        if type(a) is int and type(b) is int and sign in ("/", "%"):
            quotient = b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
            return UNKNOWN if not b else quotient if sign == "/" else a - quotient * b
        if type(a) is str and sign == "<<" and type(b) is Instance:
            return a + self._printed(b, frame)
        if type(a) is str and (sign == "<<" or (sign == "+" and type(b) is Char)):
            return a + self.machine.streamed(b)
        if type(a) is Position and sign in ("+", "-", "<"):
            if type(b) is Position:
                return operators.binary(sign, a.at, b.at)
            return a._replace(at=operators.binary(sign, a.at, b))
        if type(a) is Address and sign in ("+", "-") and type(b) is not Address:
            width = SIZES.get(a.type.name, UNKNOWN) if a.type else UNKNOWN
            return a._replace(offset=operators.binary(sign, a.offset, operators.binary("*", b, width)))
        for side in (a, b):
            is_plain = type(side) in (int, Unknown)
            if not is_plain and (
                primitive := self.machine.primitives.get(f"{class_of(side)}::operator{sign}")
            ):
                return self.machine.apply(primitive, Use(self.machine, frame), a, b)
        if any(isinstance(side, Described) for side in (a, b)):
            cells = [Cell(a), Cell(b)]
            candidates = frame.home.file.callees.by_arguments(f"operator{sign}", map(self.linked_type, cells))
            return self.call_among(f"operator{sign}", candidates, cells, (), frame)
        return operators.binary(sign, a, b)


def _type_held(value: Value) -> CppType | None:
    """For a variable that was declared `auto`."""
    if type(value) is Items:
        return value.type
    return CppType("optional", (None,)) if type(value) is Maybe else None
