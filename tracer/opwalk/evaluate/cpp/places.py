"""The cell that a C++ expression names, so that it can be assigned or referred to."""

from abc import abstractmethod
from collections.abc import Sequence

from opwalk.evaluate.cpp.names import STANDARD_CONSTANTS, Names
from opwalk.evaluate.rules import Use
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
    Held,
    Instance,
    Items,
    Maybe,
    Pointer,
    Position,
    Slot,
    Unknown,
    Value,
    is_known,
    latent,
)
from opwalk.link.cpp.types import Type
from opwalk.syntax import tree as t

_ACCESSORS = ("at", "front", "back", "value")


class Temporary(Cell):
    """What a class's own subscript gives."""

    __slots__ = ()


class Places(Names):
    @abstractmethod
    def binary(self, sign: str, a: Value, b: Value, frame: Frame) -> Value: ...

    def place(self, syntax: t.Syntax, frame: Frame) -> Cell:
        if type(syntax) is t.Name:
            if cell := self._variable_named(syntax.name, frame):
                return cell
        elif type(syntax) is t.Member:
            return self._field(self.machine.run(syntax.subject, frame), syntax.name, frame)
        elif type(syntax) is t.Unary and syntax.sign == "*":
            outer = self.place(syntax.operand, frame)
            if type(pointer := outer.value) is Maybe and pointer.value is not None:
                return Held(outer)
            return self._pointee(self._unwrapped(pointer, syntax, frame))
        elif type(syntax) is t.Item:
            return self._item_place(syntax, frame)
        calls, count = frame.visit.calls, len(frame.visit.calls)
        if type(syntax) is t.Call and type(syntax.callee) is t.Member and syntax.callee.name in _ACCESSORS:
            return self._accessed_place(syntax, syntax.callee, frame)
        cell = Cell(self.machine.run(syntax, frame))
        if type(syntax) is t.Conversion and isinstance(cell.value, Described):
            cell.type = self.type_of(syntax.type, frame)  # a cast to its base chooses an overload
        logic = self.machine.last_logic
        cell.source = logic if logic and logic.test is syntax else calls[-1] if len(calls) > count else None
        return cell

    def arguments(self, listed: Sequence[t.Syntax], frame: Frame) -> list[Cell]:
        cells = []
        for each in listed:
            cell = self.place(each, frame)
            cells += (
                [*map(Cell, cell.value)] if type(each) is t.Spread and type(cell.value) is tuple else [cell]
            )
        return cells

    def _item_place(self, syntax: t.Item, frame: Frame) -> Cell:
        subject, index = self.machine.run(syntax.subject, frame), self.place(syntax.index, frame)
        subject = subject.value if type(subject) is Maybe else subject
        if type(subject) is Items:
            return Slot(subject, index.value)
        if type(subject) in (Braces, str):
            return Cell(item_of(subject, index.value))
        if type(subject) in (Address, Position):
            return self._pointee(self.binary("+", subject, index.value, frame))
        frame.line = syntax.line
        return Temporary(self.call_method(subject, "operator[]", [index], (), frame))

    def _accessed_place(self, syntax: t.Call, method: t.Member, frame: Frame) -> Cell:
        outer, arguments = self.place(method.subject, frame), self.arguments(syntax.arguments, frame)
        if type(subject := outer.value) is Maybe and method.name == "value":
            return Held(outer)
        if type(subject) is not Items or method.name == "value":
            return Cell(self.call_method(subject, method.name, arguments, (), frame))
        last = len(subject.value) - 1 if is_known(subject.value) else UNKNOWN
        return Slot(subject, arguments[0].value if arguments else 0 if method.name == "front" else last)

    def _field(self, subject: Value, name: str, frame: Frame) -> Cell:
        if type(subject) is Instance:
            return subject.fields.setdefault(name, latent())
        if isinstance(subject, Described) and (
            read := self.machine.primitives.get(f"{subject.cpp_name}::{name}")
        ):
            return Cell(self.machine.apply(read, Use(self.machine, frame, subject)))
        if type(subject) in (tuple, Braces) and len(subject) == 2 and name in ("first", "second"):
            return Cell(subject[name == "second"])
        if type(subject) in (int, bool) and name == "value":  # of an `integral_constant`
            return Cell(subject)
        if type(subject) is str and name == "npos":
            return Cell(STANDARD_CONSTANTS[name])
        return Cell(Unknown(subject.why) if type(subject) is Unknown else UNKNOWN)

    def _unwrapped(self, pointer: Value, syntax: t.Unary, frame: Frame) -> Value:
        """An object whose class makes it act as a pointer. Any other stands for a pointer to itself."""
        if (
            type(pointer) is Unknown
            and (known := pointer.type)
            and "::" in known.name
            and not known.arguments
        ):
            held = self.library.callees_for(known.name, frame.home.file).held(Type(known.name))
            return Pointer(Cell(Unknown(pointer.why, CppType(held.name)) if held else pointer))
        if type(pointer) is not Instance or pointer is frame.this:
            return pointer
        is_arrow = not syntax.text.startswith("*")
        name = "operator->" if is_arrow else "operator*"
        members = self.library.callees_for(owner := pointer.type.name, frame.home.file).members(owner, name)
        if not any(not member.parameters for member in members):
            return pointer
        inner = self.call_method(pointer, name, [], (), frame)
        return inner if is_arrow else Pointer(Cell(inner))

    def _pointee(self, pointer: Value) -> Cell:
        match pointer:
            case Pointer(cell):
                return cell
            case Position(items, at):
                return Slot(items, at)
            case Address(held):
                return Cell(Unknown("the tensor's values", held))
            case Maybe(value):
                return Cell(UNKNOWN if value is None else value)
            case Unknown():
                inner = pointer.type.arguments[0] if pointer.type and pointer.type.arguments else None
                return Cell(Unknown(pointer.why, inner if type(inner) is CppType else None))
        return Cell(UNKNOWN if pointer is None else pointer)


def item_of(items: Value, at: Value) -> Value:
    listed = items.value if type(items) is Items else items
    at = at.number if type(at) is Enumerator else at
    if (
        isinstance(listed, tuple | str)
        and type(listed) not in (Address, Maybe)
        and isinstance(at, int)
        and 0 <= at < len(listed)
    ):
        return Char(ord(listed[at])) if type(listed) is str else listed[at]
    held = items.type.arguments[0] if type(items) is Items and items.type and items.type.arguments else None
    return Unknown(getattr(listed, "why", ""), held if type(held) is CppType else None)
