"""Makes objects and variables: constructors, and the first values of fields."""

from abc import abstractmethod
from collections.abc import Sequence

from opwalk.base.model import EdgeKind
from opwalk.evaluate.cpp.calls import Calls, class_of
from opwalk.evaluate.cpp.conversions import copied
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Braces, Cell, CppType, Instance, Unknown, Value, same
from opwalk.evaluate.visits import Visit
from opwalk.link.cpp.types import LIST
from opwalk.read.facts import TypeKind
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import split_template

INHERITED_CONSTRUCTOR = "<constructor>"  # names a primitive that makes the classes below its own


class _Unbound(Cell):
    """A field that is a reference, until a constructor says to what."""

    __slots__ = ()


class Objects(Calls):
    @abstractmethod
    def place(self, syntax: t.Syntax, frame: Frame) -> Cell:
        """The cell that an expression names, or a new one for its value."""

    def construct(self, made: CppType, arguments: Sequence[Cell], frame: Frame) -> Value:
        values = [cell.value for cell in arguments]
        if len(values) == 1 and type(values[0]) is Braces and "::" not in made.name:
            return copied(self.converted(values[0], made, frame))
        if len(values) == 1 and type(values[0]) is Braces:
            values, arguments = list(values[0]), [*map(Cell, values[0])]
        if (standard := self.standard_object(made, values, frame)) is not NotImplemented:
            return standard
        if primitive := self.machine.primitives.get(f"{made.name}::{made.name.rpartition('::')[2]}"):
            return self._primitive(primitive, None, made.arguments, arguments, frame)
        if self.is_enum(made.name):
            return self.converted(values[0], made, frame) if values else Unknown(type=made)
        if len(values) == 1 and type(values[0]) is Instance and values[0].type.name == made.name:
            return copied(values[0])
        if self.machine.is_idle(made.name) or not frame.home.file.callees.scopes.declaration(made.name):
            return Unknown(type=made)
        for base in frame.home.file.callees.scopes.lineage(made.name)[1:]:
            if primitive := self.machine.primitives.get(f"{base}::{INHERITED_CONSTRUCTOR}"):
                return self._primitive(primitive, made, (), arguments, frame)
        this = Instance(made)
        self._default_fields(this, frame)
        self._run_constructor(this, made.name, arguments, frame)
        return this

    def _default_fields(self, this: Instance, frame: Frame) -> None:
        scopes = frame.home.file.callees.scopes
        for owner in reversed(scopes.lineage(this.type.name)):
            declared = scopes.declaration(owner)
            if declared is None or declared.path.endswith(".yaml"):
                continue
            home = self.library.home(declared.path, owner)
            types = dict(zip(declared.template_parameters, map(Cell, this.type.arguments), strict=False))
            inside = Frame(self, Visit(frame.visit.node, EdgeKind.CALL, None), home, [types])
            inside.this = this
            enums = {each.line for each in home.file.facts.types if each.kind == TypeKind.ENUM}
            for field in (each for each in home.file.facts.variables if each.line not in enums):
                if field.scope == owner and self.machine.depth < 200 and home.file.built.is_built(field.line):
                    self.machine.depth += 20  # a class may hold itself
                    written = home.file.built.variable(field.name, field.line)
                    this.fields[field.name] = self.variable(written, inside) if written else Cell(UNKNOWN)
                    self.machine.depth -= 20

    def variable(self, syntax: t.Declaration, frame: Frame) -> Cell:
        if syntax.value:
            return self.declared(syntax.type, self.place(syntax.value, frame), frame)
        wanted = self.type_of(syntax.type, frame)
        if syntax.type.endswith("&") and syntax.arguments is None:
            return _Unbound(UNKNOWN, wanted)
        arguments = [self.place(each, frame) for each in syntax.arguments or ()]
        if arguments and not wanted:
            # A template's parameter that is made from 0 is a number, though its type may be unknown.
            is_zero = same(arguments[0].value, 0) and frame.find(syntax.type) is not None
            is_kept = len(arguments) == 1 and ("auto" in syntax.type or is_zero)
            return Cell(arguments[0].value if is_kept else self.unfollowed(arguments))
        if wanted and syntax.arguments is not None:
            return Cell(self.construct(wanted, arguments, frame), wanted)
        return Cell(self.empty(wanted, frame), wanted)

    def _run_constructor(self, this: Instance, owner: str, arguments: Sequence[Cell], frame: Frame) -> None:
        constructors = [
            c
            for c in self.library.callees_for(owner, frame.home.file).constructors(owner)
            if getattr(c.symbol, "id", None)
        ]
        if any(c.required <= len(arguments) <= len(c.parameters) or c.variadic for c in constructors):
            self.call_among(owner, constructors, arguments, (), frame, this)
            return
        for cell, field in zip(arguments, this.fields.values(), strict=False):
            field.value = copied(self.converted(cell.value, field.type, frame))

    def _initialize(self, this: Instance, name: str, listed: Sequence[t.Syntax], frame: Frame) -> None:
        """One entry of a constructor's list: a field or a base."""
        arguments = [self.place(each, frame) for each in listed]
        if type(field := this.fields.get(name)) is _Unbound and len(arguments) == 1:
            this.fields[name] = arguments[0]
        elif field:
            self.machine.set(field, copied(self._field_value(field.type, arguments, frame)))
        elif base := self.type_of(split_template(name)[0], frame):
            self._run_constructor(this, base.name, arguments, frame)

    def _field_value(self, declared: CppType | None, arguments: Sequence[Cell], frame: Frame) -> Value:
        if declared is None:
            return arguments[0].value if len(arguments) == 1 else UNKNOWN
        has_constructors = "::" in declared.name or declared.name == LIST
        if len(arguments) == 1 and (not has_constructors or class_of(arguments[0].value) == declared.name):
            return self.converted(arguments[0].value, declared, frame)
        return self.construct(declared, arguments, frame)
