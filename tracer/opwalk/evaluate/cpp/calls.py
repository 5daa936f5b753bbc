"""Calls of functions, methods, lambdas and constructors."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

from opwalk.base import limits
from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.cpp.functors import functors_among
from opwalk.evaluate.cpp.overloads import bindings, chosen, with_specializations
from opwalk.evaluate.cpp.types import Types, copied
from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.rules import Primitive, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Bound,
    Braces,
    Cell,
    Char,
    CppType,
    Described,
    Enumerator,
    Instance,
    Items,
    Maybe,
    Pairs,
    Pointer,
    Position,
    Unknown,
    Value,
    code,
    is_known,
    same,
)
from opwalk.evaluate.visits import Visit
from opwalk.link.cpp.calls import QUEUEING
from opwalk.link.cpp.overloads import Candidate
from opwalk.link.cpp.types import Type
from opwalk.link.symbols import FunctionSymbol, node_id
from opwalk.read.facts import TypeKind
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import split_template

INHERITED_CONSTRUCTOR = "<constructor>"  # names a primitive that makes the classes below its own
_MOST_TWINS, _MOST_IN_EXTENSION, _MOST_RECURSIONS = 3, 32, 8
_MOST_IN_DOUBT = 2
# A name, with the subscripts after it and any sign of its being changed.
_USES = re.compile(
    r"(\+\+|--)? ?(?<![\w.>])([A-Za-z_]\w*)(?=((?:\[[^\]]*\])*) ?"
    r"((?:[-+*/|&^]?=(?!=)|\+\+|--|\.(?:push|emplace|insert|store|fetch_))?))"
)
_CATEGORIES: dict[type, str] = {
    Items: "list",
    Braces: "list",
    Maybe: "optional",
    str: "string",
    Pairs: "map",
    Position: "position",
    Node: "stub",
    **dict.fromkeys((bool, int, Char, float, complex), "number"),
}


@code
class Functions(NamedTuple):
    """A function's name, as a value."""

    name: str
    candidates: tuple[Candidate, ...]
    given: tuple[Value, ...] = ()


class _Unbound(Cell):
    """A field that is a reference, until a constructor says to what."""

    __slots__ = ()


def class_of(value: Value) -> str:
    """The scope of its methods."""
    kind = type(value)
    if kind is Instance or (kind is Unknown and value.type):
        return str(value.type.name)
    return str(value.enum if kind is Enumerator else _CATEGORIES.get(kind) or getattr(value, "cpp_name", ""))


class Calls(Types):
    def call_value(
        self, callee: Value, arguments: Sequence[Cell], frame: Frame, *, is_launch: bool = False
    ) -> Value:
        match callee:
            case Closure():
                return self._closure(callee, arguments, frame)
            case Functions(name, candidates, given):
                return self.call_among(name, candidates, arguments, given, frame, is_launch=is_launch)
            case Node(kind=NodeKind.STUB):
                return self.machine.call_stub(frame, callee, arguments)
            case CppType():
                return self.construct(callee, arguments, frame)
            case Bound(call):
                return self._primitive(call, None, (), arguments, frame)
            case int() if not arguments:  # an `integral_constant` is its value
                return callee
            case Unknown(options=options) if options:
                call = partial(self.call_value, arguments=arguments, frame=frame, is_launch=is_launch)
                return self.machine.call_each(frame, options, call)
            case Instance() | Unknown(type=CppType()):
                return self.call_method(callee, "operator()", arguments, (), frame)
        return self.lost(frame, "", arguments)

    def lost(
        self,
        frame: Frame,
        written: str,
        arguments: Sequence[Cell],
        why: str = "",
        symbol: FunctionSymbol | None = None,
    ) -> Value:
        if not self.machine.open_loops > 1:
            self.machine.following.lost_call(frame, written, [cell.value for cell in arguments], why)
        return self.unfollowed(arguments, symbol)

    def unknown_object(self, method: Node) -> Value:
        owner = method.qualified.rpartition("::")[0]
        return Unknown("this", CppType(owner)) if method.traits & NodeTrait.METHOD else None

    def call_method(
        self, this: Value, name: str, arguments: Sequence[Cell], given: tuple[Value, ...], frame: Frame
    ) -> Value:
        if type(this) is Closure and name == "operator()":  # spelled out, to give template arguments
            return self._closure(this, arguments, frame)
        owner = class_of(this)
        if type(this) is Unknown and owner == _CATEGORIES[Items]:
            this = Items(Unknown(this.why), this.type)
        callees = self.library.callees_for(owner, frame.home.file)
        if primitive := self.machine.primitives.get(f"{owner}::{name}"):
            return self._primitive(primitive, this, given, arguments, frame)
        if "::" in owner or type(this) is Instance:
            for ancestor in callees.scopes.lineage(owner)[1:]:
                if primitive := self.machine.primitives.get(f"{ancestor}::{name}"):
                    return self._primitive(primitive, this, given, arguments, frame)
            candidates = callees.members(owner, name)
            if type(this) is Unknown and self._is_virtual(candidates):
                return self.lost(frame, name, arguments)  # the object may be of any class below
            if candidates:
                if type(this) is Instance and not this.fields:  # a primitive's stand-in
                    self._default_fields(this, frame)
                return self.call_among(name, candidates, arguments, given, frame, this)
            if type(this) is Instance and name in this.fields:
                return self.call_value(this[name], arguments, frame)
            if name == "get" and not arguments:
                return this  # an object stands for a smart pointer to itself
            values = [cell.value for cell in arguments]
            if (made := self.machine.generated_method(this, name, values)) is not NotImplemented:
                return made
            self.leave_trees(f"{owner}::{name}", frame)
        if type(this) is Unknown:
            self.leave_trees(name, frame)  # through a table of a library's functions
        if type(this) in (Items, Pairs):
            self.machine.set(this, UNKNOWN)
        self.lost(frame, name, arguments)
        return Unknown(this.why) if type(this) is Unknown else UNKNOWN

    def _is_virtual(self, candidates: Sequence[Candidate]) -> bool:
        return any(
            "virtual" in twin.specifiers and twin.scope == symbol.scope
            for candidate in candidates[:1]
            if isinstance(symbol := candidate.symbol, FunctionSymbol)
            for twin in self.machine.store.symbols.functions(symbol.name)
        )

    def _primitive(
        self,
        primitive: Primitive,
        this: Value,
        given: tuple[Value, ...],
        arguments: Sequence[Cell],
        frame: Frame,
    ) -> Value:
        return self.machine.apply(
            primitive, Use(self.machine, frame, this, given), *(cell.value for cell in arguments)
        )

    def call_among(
        self,
        name: str,
        candidates: Sequence[Candidate],
        arguments: Sequence[Cell],
        given: tuple[Value, ...],
        frame: Frame,
        this: Value = None,
        *,
        is_launch: bool = False,
        owner: CppType | None = None,
    ) -> Value:
        """`owner` is the class that was written before a static method."""
        owner = owner or (this.type if type(this) is Instance else None)
        this = frame.this if this is None else this
        for candidate in candidates:
            if isinstance(symbol := candidate.symbol, FunctionSymbol):
                if primitive := self.machine.primitives.get(symbol.qualified):
                    return self._primitive(primitive, this, given, arguments, frame)
                if self.machine.is_idle(symbol.qualified):
                    return UNKNOWN
        candidates = with_specializations(self, candidates)
        candidates, outer = self._of_specialization(candidates, owner, frame)
        best = chosen(self, candidates, arguments, given, frame)
        if not best:
            self.leave_trees(name, frame)  # the tree may stand in for a library only in another build
        # The framework's own long tables are of dtypes, where an extension's hold its kernels.
        most = (
            _MOST_TWINS if self.machine.store.sources[frame.home.tree].layout.marker else _MOST_IN_EXTENSION
        )
        if len(best) > most and not all(map(is_known, given)):
            frame.visit.cut = f"which {name} it calls depends on a type that is unknown"
        if not 0 < len(best) <= most:
            return self.unfollowed(arguments) if frame.visit.cut else self.lost(frame, name, arguments)

        def call(candidate: Candidate) -> Value:
            symbol = candidate.symbol
            if not isinstance(symbol, FunctionSymbol):
                return self.machine.call_generated(
                    frame, candidate, name, this, [cell.value for cell in arguments]
                )
            if primitive := self.machine.stand_in(symbol):
                return self._primitive(primitive, this, given, arguments, frame)
            if not symbol.id:
                if self.leave_trees(symbol.name, frame, declared=True):
                    return self.unfollowed(arguments, symbol)
                return self.lost(
                    frame, name, arguments, "it is declared, but defined in no source file here", symbol
                )
            node = self.machine.store.node(symbol.id)
            visit = frame.record(node, EdgeKind.LAUNCH if is_launch else EdgeKind.CALL)
            if node.kind == NodeKind.KERNEL:
                visit.calls += functors_among(self.library, [cell.value for cell in arguments], frame)
            result = self.enter(visit, arguments, bindings(symbol, arguments, (*outer, *given)), this, symbol)
            if symbol.name in QUEUEING:
                self._run_queued(arguments, frame)
            return result

        return (
            call(best[0])
            if len(best) == 1
            else self.machine.fork(frame, None, *(lambda c=c: call(c) for c in best))
        )

    def _rationed(self, visit: Visit, arguments: Sequence[Cell]) -> AbstractContextManager[None]:
        """On unknown shapes the framework may fork without end, and the user's next line matters more."""
        if visit.site and visit.site.tree > visit.node.tree:
            tensors = (cell.value.value for cell in arguments if isinstance(cell.value, Described))
            if any(not is_known(getattr(each, "shape", ())) for each in tensors):
                return self.machine.allowing_in_all(visit, limits.VAGUE_STEPS)
        return nullcontext()

    def _run_queued(self, arguments: Sequence[Cell], frame: Frame) -> None:
        """What a queue's worker does later is shown where the work is handed over."""
        count = len(frame.visit.calls)
        for work in (cell.value for cell in arguments):
            if type(work) is Instance:
                callees = self.library.callees_for(work.type.name, frame.home.file)
                if methods := callees.queued_work(Type(work.type.name)):
                    self.call_among(work.type.name, methods, (), (), frame, work)
            elif not is_known(work):
                self.lost(frame, "", ())
        for visit in frame.visit.calls[count:]:
            visit.because = "it is queued here, and runs later"

    def _of_specialization(
        self, candidates: Sequence[Candidate], owner: CppType | None, frame: Frame
    ) -> tuple[Sequence[Candidate], tuple[Value, ...]]:
        """The methods that the class's arguments select, and the values of its template parameters."""
        symbols = [c.symbol for c in candidates if isinstance(c.symbol, FunctionSymbol)]
        scope = (
            symbols[0].scope
            if symbols and symbols[0].template_parameters + symbols[-1].template_parameters
            else ""
        )
        declared = scope and frame.home.file.callees.scopes.declaration(scope)
        if not declared or not (definitions := self.templates.definitions(scope)):
            return candidates, ()
        if not any(each.template_parameters for _, each in definitions):
            return candidates, ()
        if owner is None or owner.name != scope:  # a sibling's call, or a base's method
            names = definitions[0][1].template_parameters
            cells = [frame.find(name) if scope == frame.home.scope else None for name in names]
            return candidates, tuple(cell.value if cell else UNKNOWN for cell in cells)
        if (found := self.templates.instantiated(owner, frame)) is None:
            return (), ()

        def is_selected(symbol: Any) -> bool:
            if not symbol.id or "member" not in symbol.specifiers:
                return True
            return symbol.path == found.home.path and found.holds(
                self.machine.store.node(symbol.id).line or 0
            )

        return [c for c in candidates if is_selected(c.symbol)], tuple(found.bound.values())

    def leave_trees(self, written: str, frame: Frame, *, declared: bool = False) -> bool:
        """Notes a call of a vendor's library, if that is what it is."""
        written = written.removeprefix("::")
        if library := frame.home.file.callees.scopes.conventions.library_of(written, declared=declared):
            name = written.removeprefix("objc::")
            frame.record(Node(node_id("external", name), NodeKind.EXTERNAL, name, name, signature=library))
        return bool(library)

    def unfollowed(self, arguments: Sequence[Cell], symbol: FunctionSymbol | None = None) -> Value:
        """A callee that is not entered may change what it was pointed to."""
        for cell in arguments:
            value = cell.value
            if type(value) in (Pointer, Position) and isinstance(value[0], Cell):
                target = value[0]
                self.machine.set(
                    target, UNKNOWN if type(target.value) is not tuple else (UNKNOWN,) * len(target.value)
                )
            elif type(value) is Items and same(value.value, ()):
                self.machine.set(value, UNKNOWN)  # most likely it is there to be filled
            elif type(value) is Closure:
                self._forget_captured(value, set())
            else:
                self.machine.forget(value)
        return UNKNOWN

    def _forget_captured(self, closure: Closure, seen: set[str]) -> None:
        """It may run any number of times, so whatever it or the lambdas that it calls assign is unknown."""
        captured = {name: cell for scope in closure.scopes for name, cell in scope.items()}
        text = closure.function.text
        for before, name, part, after in _USES.findall(text):
            cell = captured.get(name)
            value = cell.value if cell else UNKNOWN
            if type(value) is Closure and name not in seen:
                self._forget_captured(value, seen | {name})
            elif cell and type(value) is Items and after:
                keeps_length = part and is_known(value.value)
                self.machine.set(value, (UNKNOWN,) * len(value) if keeps_length else UNKNOWN)
            elif cell and (before or after) and not part and is_known(value):
                self.machine.set(cell, UNKNOWN)

    def enter(
        self,
        visit: Visit,
        arguments: Sequence[Cell],
        types: dict[str, Cell] | None = None,
        this: Value = None,
        symbol: FunctionSymbol | None = None,
    ) -> Value:
        if visit.node.kind == NodeKind.KERNEL:
            return None
        if visit.is_in_doubt and self.running.count(visit.node.id) >= _MOST_IN_DOUBT:
            return self.unfollowed(arguments)  # it would only show the same route again
        if self.running.count(visit.node.id) >= _MOST_RECURSIONS:
            visit.cut = "it calls itself too deeply"
        self.running.append(visit.node.id)
        try:
            body = self.machine.guarded(visit, lambda: self.library.body(visit.node))
            body = body if is_known(body) else None
            with self._rationed(visit, arguments):
                visit.result = self.machine.guarded(
                    visit, lambda: self._run_body(visit, body, arguments, types, this, symbol)
                )
        finally:
            self.running.pop()
        if visit.cut:
            self._forget_references(body, arguments, and_outputs=True)
        return visit.result

    def _run_body(
        self,
        visit: Visit,
        body: t.Function | None,
        arguments: Sequence[Cell],
        types: dict[str, Cell] | None,
        this: Value,
        symbol: FunctionSymbol | None,
    ) -> Value:
        node = visit.node
        if body is None:
            visit.cut = visit.cut or (
                "its source could not be read" if node.file else "it has no source here"
            )
        if body is None or not self.machine.may_enter(visit) or self.machine.open_loops > 1:
            self._forget_references(body, arguments)
            return UNKNOWN
        frame = Frame(
            self, visit, self.library.home(node.file, node.qualified.rpartition("::")[0]), [types or {}]
        )
        frame.this, frame.line = this, body.line
        for name in symbol.template_parameters if symbol else ():
            if name not in frame.scopes[0]:
                frame.scopes[0][name] = Cell(self._template_default(name, symbol, node.line or 1, frame))
        self._bind(body, arguments, frame, symbol)
        for name, listed in body.initializers if type(this) is Instance else ():
            self._initialize(this, name, [self.place(each, frame) for each in listed], frame)
        return self.converted(self.machine.enter(frame, body.body), self.type_of(body.returns, frame), frame)

    def _template_default(self, name: str, symbol: FunctionSymbol | None, line: int, frame: Frame) -> Value:
        """A prototype may be the one to give it."""
        if symbol is None or frame.home.file.built.template_default(name, line):
            return self.templates.default(name, line, frame)
        texts = (
            file.built.template_default(name, each.line) for file, each in self.library.prototypes(symbol)
        )
        return next((self.template_argument(text, frame) for text in texts if text), UNKNOWN)

    def place(self, syntax: t.Syntax, frame: Frame) -> Cell:
        """The cell that an expression names, or a new one for its value."""
        return Cell(self.machine.run(syntax, frame))

    def _forget_references(
        self, body: t.Function | None, arguments: Sequence[Cell], *, and_outputs: bool = False
    ) -> None:
        """The outputs are the framework's own values, which a call in a loop over data does not resize."""
        self.unfollowed(arguments)
        for parameter, cell in zip(body.parameters if body else (), arguments, strict=False):
            if not parameter.type.endswith("&") or "const" in parameter.type:
                continue
            if not hasattr(cell.value, "cpp_name"):
                self.machine.set(cell, UNKNOWN)
            elif and_outputs:
                self.machine.forget(cell.value, is_output=True)

    def _bind(
        self,
        function: t.Function,
        arguments: Sequence[Cell],
        frame: Frame,
        symbol: FunctionSymbol | None = None,
    ) -> None:
        for at, parameter in enumerate(function.parameters):
            if parameter.name.startswith("*"):
                frame.scopes[-1][parameter.name[1:]] = Cell(tuple(cell.value for cell in arguments[at:]))
                return
            if at < len(arguments):
                cell = arguments[at]
            elif default := parameter.default or (symbol and self.library.declared_default(symbol, at)):
                cell = Cell(self.machine.run(default, frame))
            else:
                cell = Cell(self.machine.generated_defaults(symbol).get(at, UNKNOWN) if symbol else UNKNOWN)
            frame.scopes[-1][parameter.name] = self.declared(parameter.type, cell, frame)

    def declared(self, written: str, cell: Cell, frame: Frame) -> Cell:
        """A variable for the value: the same cell, if it is a reference that needs no conversion."""
        wanted = self.type_of(written, frame)
        value = self.converted(cell.value, wanted, frame)
        if (
            written.endswith("&")
            and (value is cell.value or not is_known(value))
            and (is_known(cell.value) or "const" not in written)
        ):
            return cell
        made = Cell(value if written.endswith("&") else copied(value), wanted or cell.type)
        made.source = cell.source
        return made

    def _closure(self, closure: Closure, arguments: Sequence[Cell], caller: Frame) -> Value:
        function, home, scopes = closure
        is_own = home.visit is caller.visit
        frame = Frame(
            self,
            caller.visit if is_own else caller.record(home.visit.node, EdgeKind.REFERENCE),
            home.home,
            scopes,
        )
        if not self.machine.may_enter(frame.visit):
            return self.unfollowed(arguments)
        frame.this, frame.line = home.this, function.line
        frame.inherit(caller if is_own else None)
        self._bind(function, arguments, frame)
        result = self.converted(
            self.machine.enter(frame, function.body), self.type_of(function.returns, frame), frame
        )
        frame.visit.result = frame.visit.result if is_own else result
        return result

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

    def _initialize(self, this: Instance, name: str, arguments: list[Cell], frame: Frame) -> None:
        if type(field := this.fields.get(name)) is _Unbound and len(arguments) == 1:
            this.fields[name] = arguments[0]
        elif field:
            is_given = len(arguments) == 1 and not (
                field.type
                and ("::" in field.type.name or field.type.name == "list")
                and class_of(arguments[0].value) != field.type.name
            )
            made = (
                self.converted(arguments[0].value, field.type, frame)
                if is_given
                else self.construct(field.type, arguments, frame)
                if field.type
                else UNKNOWN
            )
            self.machine.set(field, copied(made))
        elif base := self.type_of(split_template(name)[0], frame):
            self._run_constructor(this, base.name, arguments, frame)
