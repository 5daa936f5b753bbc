"""Nodes for a C++ file's functions and stubs, and edges for what their bodies do."""

from collections.abc import Mapping, Sequence
from functools import partial

from opwalk.base.model import NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.link.cpp.callees import Callees, Link
from opwalk.link.cpp.calls import BodyLinker
from opwalk.link.cpp.scopes import join
from opwalk.link.cpp.shaders import link_shaders
from opwalk.link.symbols import function_ids, stub_id
from opwalk.link.unit import Unit
from opwalk.read.facts import LAMBDA, Function


class FunctionLinker:
    """A framework's subclass says what part a function plays, and links what it registers."""

    body_linker = BodyLinker

    def __init__(self, unit: Unit, callees: Callees) -> None:
        self._unit = unit
        self._callees = callees

    def link(self) -> None:
        unit = self._unit
        for function, identifier in zip(
            unit.facts.functions, function_ids(unit.facts, unit.tree), strict=True
        ):
            if identifier:
                self._define(function, identifier)
                self._link_or_postpone(function, identifier)
        for block in unit.facts.blocks:
            self._link_body(block, None)
        for stub in unit.facts.stubs:
            twins = unit.symbols.stubs(stub.name)
            if not (stub.declared and any(not twin.declared and twin.scope == stub.scope for twin in twins)):
                qualified, lines = join(stub.scope, stub.name), (stub.line, stub.line)
                unit.define(stub_id(stub.scope, stub.name), NodeKind.STUB, stub.name, qualified, lines)

    def _link_or_postpone(self, function: Function, identifier: str) -> None:
        """A registration is an edge from another file's node, so it cannot wait."""
        if function.registrations:
            self._link_body(function, identifier)
        else:
            self._unit.postpone(partial(self._link_body, function, identifier))

    def _link_body(self, function: Function, identifier: str | None) -> None:
        if function.body and (function.body.steps or function.registrations):
            linker = self.body_linker(self._unit, self._callees, function.scope, function.body)
            links = self._register(function, linker) if function.registrations else linker.links
            if identifier and links:
                linker.connect(identifier, links)
            if identifier and self._unit.facts.may_name_kernels:
                link_shaders(self._unit, function, identifier, linker)

    def _define(self, function: Function, identifier: str) -> None:
        kind, name, traits = self._role(function)
        traits |= (
            NodeTrait.PLACEHOLDER * ("placeholder" in function.specifiers)
            | NodeTrait.COMPUTES * bool(function.body and function.body.computes)
            | NodeTrait.FUNCTOR * (function.name == "operator()")
        )
        specialization = f"<{function.specialization}>" if function.specialization else ""
        self._unit.define(
            identifier,
            kind,
            name,
            function.qualified,
            (function.line, function.end_line),
            plumbing=self._is_plumbing(function),
            signature=f"{specialization}({function.parameter_text})",
            condition=function.condition,
            traits=traits,
        )

    def _role(self, function: Function) -> tuple[NodeKind, str, int]:
        """Its node's kind, name and traits."""
        if LAMBDA in function.specifiers:
            return NodeKind.BINDING, function.name, 0
        name, owner = function.name, function.scope.rpartition("::")[2]
        kind = NodeKind.KERNEL if "__global__" in function.specifiers else NodeKind.FUNCTION
        if not ("member" in function.specifiers or self._callees.scopes.declaration(function.scope)):
            return kind, name, 0
        if name.lstrip("~") == owner:
            return kind, name, NodeTrait.METHOD | NodeTrait.SPECIAL_MEMBER
        return kind, f"{owner}::{name}", NodeTrait.METHOD

    def _is_plumbing(self, function: Function) -> bool:
        return function.name.startswith("~")

    def _register(self, holder: Function, linker: BodyLinker) -> Mapping[int, Sequence[Link]]:
        """Returns the links that remain the holder's own."""
        return linker.links
