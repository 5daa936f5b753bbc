"""Runs the body of a function or a lambda, or forgets what it might have changed."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from opwalk.base import limits
from opwalk.base.model import EdgeKind, NodeKind
from opwalk.evaluate.cpp.conversions import Conversions, copied
from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Cell,
    Described,
    Instance,
    Items,
    Pointer,
    Position,
    Value,
    is_known,
    same,
)
from opwalk.evaluate.visits import Visit
from opwalk.link.symbols import FunctionSymbol
from opwalk.syntax import tree as t

_MOST_RECURSIONS, _MOST_IN_DOUBT = 8, 2
# A name, with the subscripts after it and any sign of its being changed.
_USES = re.compile(
    r"(\+\+|--)? ?(?<![\w.>])([A-Za-z_]\w*)(?=((?:\[[^\]]*\])*) ?"
    r"((?:[-+*/|&^]?=(?!=)|\+\+|--|\.(?:push|emplace|insert|store|fetch_))?))"
)


class Bodies(Conversions):
    @abstractmethod
    def _initialize(self, this: Instance, name: str, listed: Sequence[t.Syntax], frame: Frame) -> None: ...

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
        if self.machine.sums_up(visit):
            return self.unfollowed(arguments)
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

    def _rationed(self, visit: Visit, arguments: Sequence[Cell]) -> AbstractContextManager[None]:
        """On unknown shapes the framework may fork without end, and the user's next line matters more."""
        if visit.site and visit.site.tree > visit.node.tree:
            tensors = (cell.value.value for cell in arguments if isinstance(cell.value, Described))
            if any(not is_known(getattr(each, "shape", ())) for each in tensors):
                return self.machine.allowing_in_all(visit, limits.VAGUE_STEPS)
        return nullcontext()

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
            self._initialize(this, name, listed, frame)
        return self.converted(self.machine.enter(frame, body.body), self.type_of(body.returns, frame), frame)

    def _template_default(self, name: str, symbol: FunctionSymbol | None, line: int, frame: Frame) -> Value:
        """A prototype may be the one to give it."""
        if symbol is None or frame.home.file.built.template_default(name, line):
            return self.templates.default(name, line, frame)
        texts = (
            file.built.template_default(name, each.line) for file, each in self.library.prototypes(symbol)
        )
        return next((self.template_argument(text, frame) for text in texts if text), UNKNOWN)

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
