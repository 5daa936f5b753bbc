"""C++'s names, expressions and declarations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from opwalk.base.model import EdgeKind
from opwalk.evaluate import operators
from opwalk.evaluate.cpp.calls import Calls, Functions, class_of
from opwalk.evaluate.cpp.types import SIZES, copied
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
from opwalk.evaluate.visits import Visit
from opwalk.link.cpp.types import Type
from opwalk.link.symbols import VariableSymbol
from opwalk.read.cpp.plain import LAUNCH_MARK
from opwalk.read.facts import TypeKind, made_by
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_expression, split_template

_NOTHING = {
    "nullopt": Maybe(),
    "NULL": None,
    "npos": 2**64 - 1,
    "ignore": UNKNOWN,
    "INFINITY": math.inf,
    "NAN": math.nan,
    "M_PI": math.pi,
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "FP_ZERO": 2,
    **dict.fromkeys(("INT_MAX", "INT32_MAX"), 2**31 - 1),
    **dict.fromkeys(("INT_MIN", "INT32_MIN"), -(2**31)),
    **dict.fromkeys(("UINT_MAX", "UINT32_MAX"), 2**32 - 1),
    "INT64_MAX": 2**63 - 1,
}
_CHANGING = ("push_back", "emplace_back", "pop_back", "insert", "erase", "clear", "resize", "assign")
_ACCESSORS = ("at", "front", "back", "value")


class _Temporary(Cell):
    """What a class's own subscript gives."""

    __slots__ = ()


class Cpp(Calls):
    has_block_scope = True
    catches = False  # most handlers only reword the error

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        kinds = (
            t.Name,
            t.Member,
            t.Call,
            t.Item,
            t.Assignment,
            t.Group,
            t.Conversion,
            t.Declaration,
            t.Alias,
            t.Keyword,
            t.Spread,
            t.Case,
            t.Requirement,
            t.Character,
        )
        self.rules: dict[type, Callable[[Any, Frame], Value]] = {
            kind: getattr(self, f"_{kind.__name__.lower()}") for kind in kinds
        }
        self._constants: dict[tuple[str, str], Cell] = {}
        self._enums: dict[str, dict[str, Enumerator]] = {}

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

    def _character(self, syntax: t.Character, frame: Frame) -> Value:
        return Char(syntax.code)

    def _case(self, syntax: t.Case | t.Requirement, frame: Frame) -> Value:
        return UNKNOWN

    _requirement = _case

    def _keyword(self, syntax: t.Keyword | t.Spread, frame: Frame) -> Value:
        return self.machine.run(syntax.value, frame)

    _spread = _keyword

    def _group(self, syntax: t.Group, frame: Frame) -> Value:
        return Braces(cell.value for cell in self.arguments(syntax.items, frame))

    def arguments(self, listed: Sequence[t.Syntax], frame: Frame) -> list[Cell]:
        cells = []
        for each in listed:
            cell = self.place(each, frame)
            cells += (
                [*map(Cell, cell.value)] if type(each) is t.Spread and type(cell.value) is tuple else [cell]
            )
        return cells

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

    def _item_place(self, syntax: t.Item, frame: Frame) -> Cell:
        subject, index = self.machine.run(syntax.subject, frame), self.place(syntax.index, frame)
        subject = subject.value if type(subject) is Maybe else subject
        if type(subject) is Items:
            return Slot(subject, index.value)
        if type(subject) in (Braces, str):
            return Cell(_item(subject, index.value))
        if type(subject) in (Address, Position):
            return self._pointee(self.binary("+", subject, index.value, frame))
        frame.line = syntax.line
        return _Temporary(self.call_method(subject, "operator[]", [index], (), frame))

    def _accessed_place(self, syntax: t.Call, method: t.Member, frame: Frame) -> Cell:
        outer, arguments = self.place(method.subject, frame), self.arguments(syntax.arguments, frame)
        if type(subject := outer.value) is Maybe and method.name == "value":
            return Held(outer)
        if type(subject) is not Items or method.name == "value":
            return Cell(self.call_method(subject, method.name, arguments, (), frame))
        last = len(subject.value) - 1 if is_known(subject.value) else UNKNOWN
        return Slot(subject, arguments[0].value if arguments else 0 if method.name == "front" else last)

    def _variable_named(self, name: str, frame: Frame) -> Cell | None:
        return frame.find(name) or (frame.this.fields.get(name) if type(frame.this) is Instance else None)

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
            return Cell(_NOTHING[name])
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

    def _member(self, syntax: t.Member, frame: Frame) -> Value:
        return self.place(syntax, frame).value

    def _name(self, syntax: t.Name, frame: Frame) -> Value:
        name = syntax.name
        if cell := self._variable_named(name, frame):
            return cell.value
        if name == "this":
            return frame.this
        qualifier, _, simple = name.rpartition("::")
        if simple in _NOTHING:
            return _NOTHING[simple]
        if (own := self.machine.constant(name)) is not NotImplemented:
            return own
        if qualifier and (member := self.dependent(syntax.text, frame)) is not NotImplemented:
            return member
        given = self._given(syntax, frame)
        trait = given and self.machine.type_traits.get(
            (qualifier if simple == "value" else name).rpartition("::")[2].removesuffix("_v")
        )
        if trait:
            return self.machine.apply(trait, Use(self.machine, frame), *given)
        if (
            not qualifier
            and name.isupper()
            and (macro := self.library.macro(name))
            and macro.parameters is None
            and macro.replacement != name
        ):
            return self.machine.run(lower_expression(macro.replacement, frame.line), frame)
        return self._global(self._unaliased(name, frame), given, frame)

    def _given(self, syntax: t.Name | t.Member, frame: Frame) -> tuple[Value, ...]:
        return tuple(self.template_argument(text, frame) for text in syntax.template_arguments)

    def _unaliased(self, name: str, frame: Frame) -> str:
        first, separator, rest = name.partition("::")
        cell = frame.find(first) if separator else None
        return f"{getattr(cell.value, 'name', '?')}::{rest}" if cell else name

    def _global(self, name: str, given: tuple[Value, ...], frame: Frame) -> Value:
        callees, scope = frame.home.file.callees, frame.home.scope
        qualifier, simple = callees.scopes.conventions.split_name(name)
        owner = callees.scopes.type(qualifier, scope) if qualifier and qualifier != "std" else None
        if owner and self.is_enum(owner.name):
            return self.enumerators(owner.name).get(simple) or Enumerator(owner.name, simple)
        meaning = callees.meaning(name, scope)
        if meaning.stub:
            return self.machine.store.node(meaning.stub)
        if meaning.candidates:
            return Functions(name, meaning.candidates, given)
        variables = self.machine.store.symbols.variables(simple) if meaning.is_variable else ()
        for level in callees.scopes.levels(scope, qualifier, simple) if variables else ():
            seen = [each for each in variables if each.scope in level and callees.scopes.can_see(each.path)]
            for each in sorted(
                seen,
                key=lambda each: (each.path != frame.home.path, each.path not in callees.scopes.included),
            )[:1]:
                return self._constant(each, simple, frame).value
        return UNKNOWN

    def _constant(self, symbol: VariableSymbol, name: str, frame: Frame) -> Cell:
        """A global's first value, if nothing can change it."""
        if (key := (symbol.path, f"{symbol.scope}::{name}")) not in self._constants:
            self._constants[key] = Cell(UNKNOWN)
            home = self.library.home(symbol.path, symbol.scope)
            lines = [
                each.line
                for each in home.file.facts.variables
                if (each.scope, each.name) == (symbol.scope, name)
            ]
            for line in [line for line in lines if home.file.built.is_built(line)][:1]:
                enum = next(
                    (e for e in home.file.facts.types if e.kind == TypeKind.ENUM and e.line == line), None
                )
                if enum:
                    self._constants[key] = Cell(
                        self.enumerators(f"{enum.scope}::{enum.name}".lstrip(":")).get(name, UNKNOWN)
                    )
                elif (written := home.file.built.variable(name, line)) and home.file.built.is_constant(line):
                    self._constants[key] = self.variable(written, self.templates.frame(home, {}))
                elif written:
                    declared = self.type_of(written.type, self.templates.frame(home, {}))
                    if made_by(symbol.type) and (made := home.file.callees.meaning(name, symbol.scope).type):
                        declared = CppType(made.name)
                    self._constants[key] = Cell(Unknown(type=declared))
        return self._constants[key]

    def enumerators(self, qualified: str) -> dict[str, Enumerator]:
        if qualified not in self._enums:
            found = self._enums[qualified] = {}
            scope, _, simple = qualified.rpartition("::")
            for symbol in [*self.machine.store.symbols.types_by_scope(simple).get(scope, ())][:1]:
                home = self.library.home(symbol.path, scope)
                frame, number = Frame(self, Visit(self.machine.store.node(""), EdgeKind.CALL, None), home), -1
                for enum in (
                    e
                    for e in home.file.facts.types
                    if (e.scope, e.name, e.kind) == (scope, simple, TypeKind.ENUM)
                ):
                    for name, code in home.file.built.enumerators(enum.line, enum.end_line):
                        number = (
                            operators.binary("+", self.machine.run(lower_expression(code), frame), 0)
                            if code
                            else number + 1
                        )
                        number = number if name.isidentifier() else UNKNOWN
                        found[name] = Enumerator(qualified, name, number)
                        frame.scopes[-1][name] = Cell(number)
        return self._enums[qualified]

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
            if type(subject) is Slot and not subject.is_placed and callee.name in _CHANGING:
                self.machine.set(subject, UNKNOWN)
            if callee.name in ("reset", "emplace") and type(subject.value) is Maybe:
                return self.machine.set(
                    subject,
                    Maybe(
                        arguments[0].value
                        if len(arguments) == 1
                        else UNKNOWN
                        if arguments or callee.name == "emplace"
                        else None
                    ),
                )
            return self.call_method(
                subject.value, callee.name.rpartition("::")[2], arguments, self._given(callee, frame), frame
            )
        if type(callee) is t.Name and not self._variable_named(callee.name, frame):
            return self._call_named(callee, arguments, frame, is_launch)
        return self.call_value(self.machine.run(callee, frame), arguments, frame, is_launch=is_launch)

    def _call_named(self, callee: t.Name, arguments: list[Cell], frame: Frame, is_launch: bool) -> Value:
        name, given = self._unaliased(callee.name, frame), self._given(callee, frame)
        callees, scope = frame.home.file.callees, frame.home.scope
        if name in ("std::tie", "std::swap"):
            return self._on_places(name, arguments)
        if name.startswith(("std::", "sizeof", "alignof")) and (
            primitive := self.machine.primitives.get(name)
        ):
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
        if (
            "::" not in name
            and not (meaning.stub or meaning.is_variable)
            and not (
                candidates
                and frame.this is not None
                and callees.scopes.declaration(getattr(candidates[0].symbol, "scope", class_of(frame.this)))
            )
        ):
            candidates = tuple(
                dict.fromkeys(candidates + callees.by_arguments(name, map(self.linked_type, arguments)))
            )
        if meaning.stub or meaning.is_variable:
            return self.call_value(self._global(name, given, frame), arguments, frame)
        candidates = callees.launched(name, candidates) if is_launch else candidates
        simple = name.rpartition("::")[2]
        may_be_type = not candidates or (
            simple[:1].isupper() and getattr(candidates[0].symbol, "scope", "").endswith(simple)
        )
        if (
            may_be_type
            and (made := self.type_of(callee.text, frame))
            and not callees.scopes.conventions.library_of(name)
        ):
            return self.construct(made, arguments, frame)
        if candidates:
            return self.call_among(name, candidates, arguments, given, frame, is_launch=is_launch)
        if primitive := self.machine.primitives.get(name) or self.machine.primitives.get(
            f"std::{name.lstrip(':')}"
        ):
            return self._primitive(primitive, frame.this, given, arguments, frame)
        return (
            self.unfollowed(arguments) if self.leave_trees(name, frame) else self.lost(frame, name, arguments)
        )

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
            return (
                UNKNOWN if type(value) is float or value > 127 else value
            )  # the type may be too narrow for it
        return self.converted(value, wanted, frame)

    def _item(self, syntax: t.Item, frame: Frame) -> Value:
        return self._item_place(syntax, frame).value

    def _assignment(self, syntax: t.Assignment, frame: Frame) -> Value:
        given, target = self.place(syntax.value, frame), syntax.target
        cell = self.place(target, frame)
        old, value = cell.value, given.value
        frame.line = syntax.line
        if syntax.sign and "::" in class_of(old) and type(old) is not Enumerator:
            return self.call_method(old, f"operator{syntax.sign}=", [given], (), frame)
        is_made = type(syntax.target) is t.Call and bool(syntax.target.arguments) and type(cell) is not Slot
        if isinstance(old, Described) and (is_made or type(cell) is _Temporary):
            return self.machine.assign_into(frame, old, value)
        value = self.binary(syntax.sign, old, value, frame) if syntax.sign else value
        if type(old) is tuple and old and type(old[0]) is Pointer:
            for at, (part,) in enumerate(old):
                self.machine.set(part, self.converted(_item(value, at), part.type, frame))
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
            return (
                operators.binary(sign, a.at, b.at)
                if type(b) is Position
                else a._replace(at=operators.binary(sign, a.at, b))
            )
        if type(a) is Address and sign in ("+", "-") and type(b) is not Address:
            return a._replace(
                offset=operators.binary(
                    sign,
                    a.offset,
                    operators.binary("*", b, SIZES.get(a.type.name, UNKNOWN) if a.type else UNKNOWN),
                )
            )
        for side in (a, b):
            if (
                primitive := self.machine.primitives.get(f"{class_of(side)}::operator{sign}")
                if type(side) not in (int, Unknown)
                else None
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


def _item(items: Value, at: Value) -> Value:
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
