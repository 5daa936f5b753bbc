"""Calls in Python: what each kind of callee does, and how arguments meet parameters."""

from typing import NamedTuple

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.python.attributes import Attributes, Method
from opwalk.evaluate.python.foreign import MORE, call_cpp, enters_cpp
from opwalk.evaluate.python.modules import Aliased, Class, Definition, Native
from opwalk.evaluate.rules import Machine, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Bound, Cell, Instance, Pairs, Unknown, Value, code, same
from opwalk.evaluate.visits import Visit
from opwalk.syntax import tree as t


@code
class Partial(NamedTuple):
    function: Value
    values: tuple[Value, ...]
    keywords: dict[str, Value]


class Calls(Attributes):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._entered: list[tuple[str, Value]] = []  # the running functions, with their first arguments

    def call(self, callee: Value, values: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        match callee:
            case Method(Bound(primitive), this):
                return self.machine.apply(primitive, Use(self.machine, frame, this), *values, **keywords)
            case Method(function, this):
                return self.call(function, [this, *values], keywords, frame)
            case Bound(primitive):
                return self.machine.apply(primitive, Use(self.machine, frame), *values, **keywords)
            case Partial(function, first, named):
                return self.call(function, [*first, *values], named | keywords, frame)
            case Unknown(options=options) if options:
                return self.machine.call_each(
                    frame, options, lambda each: self.call(each, values, keywords, frame)
                )
            case Native(path):
                nodes = [*map(self._store.node, self._names.targets(path))]
                if nodes and all(map(enters_cpp, nodes)):
                    return call_cpp(self.machine, frame, nodes, values, keywords)
                return (
                    UNKNOWN if MORE in keywords else self.machine.call_native(frame, path, values, keywords)
                )
            case Aliased(node, value):
                inner = Frame(self, frame.record(node), self.home(node))
                inner.line = node.line or 0
                inner.visit.result = self.call(value, values, keywords, inner)
                for visit in inner.visit.calls:
                    visit.kind = EdgeKind.ALIAS
                return inner.visit.result
            case Definition(node, owner):
                kind = EdgeKind.LAUNCH if node.kind == NodeKind.KERNEL else EdgeKind.CALL
                result = self.enter(frame.record(node, kind), values, keywords, owner)
                return Unknown("the launch") if kind == EdgeKind.LAUNCH else result
            case Closure(function, home, scopes):
                inner = Frame(self, frame.visit, home.home, scopes)
                inner.inherit(frame)
                inner.this, inner.site = home.this, None if home.visit is frame.visit else frame.place
                return self._enter(function, values, keywords, inner)
            case Class():
                made = Instance(callee)
                self.call(self.attribute(made, "__init__", frame), values, keywords, frame)
                return made
            case Instance():
                return self.call(self.attribute(callee, "__call__", frame), values, keywords, frame)
        for value in values:
            self.machine.forget(value)
        return Unknown(callee.why or callee.outside) if type(callee) is Unknown else UNKNOWN

    def enter(
        self, visit: Visit, values: list[Value], keywords: dict[str, Value], owner: Class | None = None
    ) -> Value:
        if self._ends_at(visit):
            return UNKNOWN
        frame = Frame(self, visit, self.home(visit.node, owner))
        frame.this = values[0] if values else None
        call = (visit.node.id, frame.this)
        # Recursion that nothing known will end would only show the same route again.
        if visit.is_in_doubt and any(same(call, outer) for outer in self._entered):
            return UNKNOWN
        self._entered.append(call)
        try:
            visit.result = self.machine.guarded(visit, lambda: self._enter_defined(values, keywords, frame))
        finally:
            self._entered.pop()
        return visit.result

    def enter_loosely(self, visit: Visit, function: t.Function) -> Value:
        """With every parameter unknown, but for those with defaults if it is where the route starts."""
        if self._ends_at(visit):
            return UNKNOWN
        owner = self.at(tuple(visit.node.qualified.split(".")[:-1]))
        frame = Frame(self, visit, self.home(visit.node, owner if type(owner) is Class else None))
        named = [each for each in function.parameters if not each.name.startswith("*")]
        values = [Unknown(each.name) for each in named if self.machine.depth or not each.default]
        frame.this = values[0] if values else None
        return self._enter(function, values, {}, frame, has_more=True)

    def _ends_at(self, visit: Visit) -> bool:
        is_from_outside = self.machine.depth and visit.site and visit.site.file != visit.node.file
        why = self.machine.ends_at(visit.node) if is_from_outside else None
        visit.cut = why or visit.cut
        return why is not None

    def _enter_defined(self, values: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        node = frame.visit.node
        function = self.function(node) if node.file and node.kind != NodeKind.KERNEL else None
        if function:
            return self._enter(function, values, keywords, frame)
        self.tell_maker(frame.visit)
        return UNKNOWN

    def tell_maker(self, visit: Visit) -> bool:
        """For a function with no `def`. One that is another's alias has no maker."""
        edges = self._store.out_edges(visit.node.id) if visit.node.kind == NodeKind.PYTHON else ()
        frame = Frame(self, visit, self.home(visit.node))
        for edge in (each for each in edges if each.kind == EdgeKind.CALL):
            frame.line = edge.line or 0
            frame.record(self._store.node(edge.target)).because = "it has no `def`, but is made by"
        return bool(visit.calls)

    def _enter(
        self,
        function: t.Function,
        values: list[Value],
        keywords: dict[str, Value],
        frame: Frame,
        *,
        has_more: bool = False,
    ) -> Value:
        if not self.machine.may_enter(frame.visit):
            return UNKNOWN
        frame.line, left, spare = function.line, list(values), dict(keywords)
        is_spread = spare.pop(MORE, None) is not None
        value: Value
        for parameter in function.parameters:
            name = parameter.name
            if (has_more and name.startswith("*")) or (is_spread and (not left or name.startswith("*"))):
                value = Unknown(name.lstrip("*"))
            elif name.startswith("**"):
                value, spare = Pairs(spare), {}
            elif name.startswith("*"):
                value, left = tuple(left), []
            elif left or name in spare:
                value = left.pop(0) if left else spare.pop(name)
            elif parameter.default:
                value = self.machine.run(parameter.default, frame)
            else:
                raise self._misfit(frame, f"is missing its argument {name}")
            frame.scopes[-1][name.lstrip("*")] = Cell(value)
        if (left or spare) and not is_spread:
            fault = (
                f"got an unexpected or repeated argument {next(iter(spare))}"
                if spare
                else "got too many arguments"
            )
            raise self._misfit(frame, fault)
        return self.machine.enter(frame, function.body)

    def _misfit(self, frame: Frame, fault: str) -> Exception:
        message = f"{frame.visit.node.name}() {fault}"
        frame.visit.signatures = (message,)
        return self.machine.fail(frame, [message])
