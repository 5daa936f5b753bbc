"""Which function a call means, or that it leaves the trees."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.cpp.bodies import Bodies
from opwalk.evaluate.cpp.functors import functors_among
from opwalk.evaluate.cpp.overloads import bindings, chosen, with_specializations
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
    Enumerator,
    Instance,
    Items,
    Maybe,
    Pairs,
    Position,
    Unknown,
    Value,
    code,
    is_known,
)
from opwalk.link.cpp.callees import QUEUEING
from opwalk.link.cpp.overloads import Candidate
from opwalk.link.cpp.types import Type
from opwalk.link.symbols import FunctionSymbol, leaf_id

_MOST_TWINS, _MOST_IN_EXTENSION = 3, 32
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


def class_of(value: Value) -> str:
    """The scope of its methods."""
    kind = type(value)
    if kind is Instance or (kind is Unknown and value.type):
        return str(value.type.name)
    return str(value.enum if kind is Enumerator else _CATEGORIES.get(kind) or getattr(value, "cpp_name", ""))


class Calls(Bodies):
    @abstractmethod
    def _default_fields(self, this: Instance, frame: Frame) -> None: ...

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

        return self.machine.any_of(frame, [partial(call, each) for each in best])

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
            identifier = leaf_id(NodeKind.EXTERNAL, name, library)
            frame.record(Node(identifier, NodeKind.EXTERNAL, name, name, signature=library))
        return bool(library)
