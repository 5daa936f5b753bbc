"""`Derived d = makes_a_base();`: the converting constructor that lets one class stand for another."""

from collections.abc import Iterator
from typing import NamedTuple

from opwalk.base.explained import Cited, Conversion
from opwalk.base.model import Node, Place, place_of
from opwalk.features.explain.code.classes import Classes, Declared, heading, takes_rvalue
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import is_cpp
from opwalk.features.walks import all_parts
from opwalk.read.facts import Function
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_parameters


class _Use(NamedTuple):
    """A value where a type is wanted."""

    statement: t.Syntax
    wanted: str
    value: t.Syntax
    is_direct: bool = False  # so an explicit constructor may be used


class _Typed(NamedTuple):
    type: Declared
    is_movable: bool
    evidence: Cited


class _Body:
    """The classes of one function's expressions, as far as declarations and resolved calls tell."""

    def __init__(self, context: Context, node: Node, function: Function, start: Place) -> None:
        self._context, self._node, self._function, self._start = context, node, function, start
        self.classes = Classes(context)
        self._parts = list(all_parts(context.body(node)))

    def named(self, text: str) -> Declared | None:
        return self.classes.resolve(text.rstrip("&"), self._start, self._function.scope)

    def place(self, syntax: t.Syntax) -> Place:
        return self._start._replace(line=syntax.line)

    def uses(self) -> Iterator[_Use]:
        """A lambda's `return` gives its own result, not the function's."""
        inner = {id(each) for part in self._parts if isinstance(part, t.Function) for each in all_parts(part)}
        for part in self._parts:
            match part:
                case t.Leave(value=t.Syntax() as value) if id(part) not in inner:
                    yield _Use(part, self._function.returns, value)
                case t.Declaration(type=wanted, value=t.Group(items=[value])):
                    yield _Use(part, wanted, value, is_direct=True)
                case t.Declaration(type=wanted, value=t.Syntax() as value):
                    yield _Use(part, wanted, value)
                case (
                    t.Declaration(type=wanted, arguments=[value])
                    | t.Call(callee=t.Name(name=wanted), arguments=[value])
                ):
                    yield _Use(part, wanted, value, is_direct=True)

    def typed(self, value: t.Syntax, *, is_returned: bool = False) -> _Typed | None:
        match value:
            case t.Call(callee=t.Name(name="std::move"), arguments=[moved]):
                found = self.typed(moved)
                return found and found._replace(is_movable=True)
            case t.Call(callee=t.Name(name=name) | t.Member(name=name)):
                return self._result(name.rpartition("::")[2], value)
            case t.Name(name=name):
                return self._variable(name, value.line, is_returned)
        return None

    def _variable(self, name: str, line: int, is_returned: bool) -> _Typed | None:
        earlier = [
            p for p in self._parts if isinstance(p, t.Declaration) and p.names == [name] and p.line <= line
        ]
        parameters = lower_parameters(self._function.parameter_text, self._start.line)
        written = earlier[-1].type if earlier else next((p.type for p in parameters if p.name == name), "")
        if earlier and written.startswith("auto"):
            value = earlier[-1].value
            inner = self.typed(value) if isinstance(value, t.Call) and value.line < line else None
            found = inner and inner.type
        else:
            found = self.named(written) if written else None
        evidence = Cited(name, self.place(earlier[-1]) if earlier else self._start)
        return _Typed(found, is_returned and not written.endswith("&"), evidence) if found else None

    def _result(self, name: str, call: t.Syntax) -> _Typed | None:
        context = self._context
        for edge in context.store.out_edges(self._node.id):
            callee = context.store.node(edge.target)
            function = context.function(callee) if call.line <= (edge.line or 0) <= call.end_line else None
            if function and function.name == name and (place := place_of(callee)):
                found = self.classes.resolve(function.returns, place, function.scope)
                head = context.code_between(context.statement(place)[0], place.line)
                is_reference = "&" in head.partition(f"{name}(")[0]
                return found and _Typed(found, not is_reference, Cited(callee.qualified, place, callee))
        return None


def conversions(context: Context, node: Node, lines: range) -> tuple[Conversion, ...]:
    function, start = context.function(node), place_of(node)
    if not function or not start or not is_cpp(start.file):
        return ()
    body = _Body(context, node, function, start)
    uses = [
        use for use in body.uses() if use.statement.line < lines.stop and use.value.end_line >= lines.start
    ]
    return tuple(filter(None, (_conversion(body, use) for use in uses)))


def _conversion(body: _Body, use: _Use) -> Conversion | None:
    is_returned = isinstance(use.statement, t.Leave)
    target = body.named(use.wanted)
    given = target and body.typed(use.value, is_returned=is_returned)
    if not target or not given or given.type == target:
        return None
    usable = [
        constructor
        for constructor in body.classes.taking(target, target.type.name, given.type)
        if (given.is_movable or not takes_rvalue(constructor)) and "delete" not in constructor.specifiers
        if use.is_direct or "explicit" not in constructor.specifiers
    ]
    if not usable:
        return None
    chosen = max(usable, key=takes_rvalue)
    return Conversion(
        given.type.qualified,
        target.qualified,
        body.place(use.statement),
        is_returned,
        given.evidence,
        Cited(heading(chosen), target.place._replace(line=chosen.line)),
        takes_rvalue(chosen),
        "explicit" in chosen.specifiers,
    )
