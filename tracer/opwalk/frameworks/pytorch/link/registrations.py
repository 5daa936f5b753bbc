"""Hand-written registrations: `m.impl`, fallbacks, REGISTER_DISPATCH, method tables and pybind11."""

import re

from opwalk.base.guards import BUILT_WITH
from opwalk.base.model import Confidence, EdgeKind, NodeKind
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.autocast import link_policy, policy_among
from opwalk.frameworks.pytorch.link.bindings import binding_id, define_bound_name
from opwalk.frameworks.pytorch.link.table import FALLBACK_NAME, Missing, TorchUnit, bound_name
from opwalk.frameworks.pytorch.link.tables import bound_overloads
from opwalk.link.cpp.callees import Callees, Link
from opwalk.link.cpp.calls import BodyLinker
from opwalk.link.cpp.scopes import join
from opwalk.link.symbols import node_id, operator_id
from opwalk.link.unit import Gap
from opwalk.read.facts import Function, Registration, Registry, StepCode

_GENERATED_TEMPLATE = "_generated_plumbing"  # ends the name of vmap's wrapper for each operator
_NAME = re.compile(r"&? ?[\w:]+")


class Registrar:
    """Links the registrations in one function or block."""

    def __init__(self, unit: TorchUnit, callees: Callees, holder: Function, linker: BodyLinker) -> None:
        self._unit = unit
        self._callees = callees
        self._holder = holder
        self._linker = linker
        self._steps = linker.body.steps
        self._links = dict(linker.links)
        self._handed_over: dict[int, tuple[Link, ...]] = {}

    def link(self) -> dict[int, tuple[Link, ...]]:
        """Returns the links that remain the holder's own."""
        for registration in self._holder.registrations:
            source = self._source(registration)
            if source is None or (registration.table != Registry.PYTHON and registration.key is None):
                continue
            kind: EdgeKind = EdgeKind.BIND if registration.table == Registry.PYTHON else EdgeKind.DISPATCH
            clauses = (BUILT_WITH + registration.condition,) if registration.condition else ()
            for target, confidence in self._targets(registration):
                self._unit.connect(
                    source,
                    target,
                    kind,
                    registration.line,
                    key=registration.key,
                    clauses=clauses,
                    confidence=confidence,
                )
        return self._links

    def _gap(self, kind: Missing, symbol: str, registration: Registration) -> None:
        gap = Gap(
            kind, symbol, registration.line, registration.name, registration.key, registration.condition
        )
        self._unit.gaps.append(gap)

    def _source(self, registration: Registration) -> str | None:
        unit, name = self._unit, registration.name
        if registration.table == Registry.PYTHON:
            lines = (registration.line, registration.line)
            return define_bound_name(unit, bound_name(name, unit.layout), lines, generated=False)
        if registration.table == Registry.FALLBACK:
            return unit.leaf(NodeKind.OPERATOR, FALLBACK_NAME.format(name))
        if registration.table == Registry.STUB:
            stub = self._callees.stub(name, self._holder.scope)
            if stub is None:
                self._gap(Missing.STUB, name, registration)
            return stub or unit.leaf(NodeKind.STUB, name)
        if name.startswith("::"):
            return None
        if unit.symbols.operator(name):
            return operator_id(name)
        self._gap(Missing.SCHEMA, name, registration)
        return unit.leaf(NodeKind.OPERATOR, name)

    def _targets(self, registration: Registration) -> list[tuple[str, Confidence]]:
        if registration.fallthrough:
            return [(self._unit.leaf(NodeKind.FALLTHROUGH, "fallthrough"), Confidence.EXACT)]
        at = registration.target
        if not isinstance(at, int):
            return (
                []
                if registration.table in (Registry.STUB, Registry.PYTHON)
                else [(self._unit.leaf(NodeKind.UNRESOLVED, "?"), Confidence.EXACT)]
            )
        step = self._steps[at]
        code, name, template_arguments = step.code, step.name, step.template_arguments
        if code == StepCode.LAMBDA and isinstance(first := step.arguments[0], int):
            return [(self._lambda(registration, first, at), Confidence.EXACT)]
        # A loop registers one kernel for many names.
        links = self._handed_over.setdefault(at, self._links.pop(at, ()))
        found = [link for link in links if link.kind == EdgeKind.REFERENCE]
        if registration.table == Registry.PYTHON:
            generated: list[tuple[str, Confidence]] = [
                (target, Confidence.EXACT)
                for text in (name, *template_arguments)
                if (target := self._generated_binding(registration, text))
            ]
            # `cast(translate_errors<THPVariable_add>)` binds what is innermost.
            return generated or [
                (link.target, link.confidence) for link in (found[-1:] if template_arguments else found)
            ]
        if policy := policy_among(template_arguments):
            wrapper = link_policy(
                self._unit, registration.name, registration.key or "", policy, registration.line
            )
            return [(wrapper, Confidence.EXACT)]
        if found and code == StepCode.NAME and template_arguments:
            found = found[:1]  # the template itself, not what it was given
        if found:
            own = [link for link in found if link.target != operator_id(registration.name)]
            return [(link.target, link.confidence) for link in own or found]
        if code == StepCode.NAME and template_arguments and self._may_be_template(name):
            return [(self._instance(registration, name), Confidence.EXACT)]
        if name.endswith("makeFromBoxedFunction") and _NAME.fullmatch("".join(template_arguments)):
            code, name = StepCode.NAME, template_arguments[0].lstrip("& ")
        if code == StepCode.NAME and not self._callees.meaning(name, self._holder.scope).is_variable:
            self._gap(
                Missing.STUB_KERNEL if registration.table == Registry.STUB else Missing.REGISTERED_KERNEL,
                name,
                registration,
            )
        return [(self._unit.leaf(NodeKind.UNRESOLVED, name or "?"), Confidence.EXACT)]

    def _may_be_template(self, name: str) -> bool:
        """A class's member may be out of sight, as may all of the framework. A plain function is not."""
        *scopes, last = name.removeprefix("::").split("::")
        symbols = self._unit.symbols
        is_borrowed = bool(scopes) and scopes[0] in (*terms.REEXPORTS, "c10", "std")
        is_borrowed = is_borrowed or last.endswith(_GENERATED_TEMPLATE)
        is_member = any(not scope.islower() or symbols.types(scope) for scope in scopes)
        return bool(is_borrowed or is_member or symbols.types(last) or symbols.variables(last))

    def _instance(self, registration: Registration, name: str) -> str:
        """A kernel that templates make stands where it is registered."""
        unit, name = self._unit, name.removeprefix("::")
        identifier = node_id(unit.tree, unit.path, "instance", registration.name, registration.key)
        shown = "::".join(name.split("::")[-3:])
        return unit.define(
            identifier, NodeKind.FUNCTION, shown, name, (registration.line, registration.line), plumbing=True
        )

    def _generated_binding(self, registration: Registration, function: str) -> str | None:
        """A hand-written table may name a binding that only the generator defines."""
        table, name = registration.name[1:].rpartition(".")[0], function.rpartition("::")[2]
        if (
            not name.startswith(terms.BINDING_PREFIX)
            or self._callees.meaning(function, self._holder.scope).candidates
        ):
            return None
        name = name.removeprefix(terms.BINDING_PREFIX)
        is_generated = not self._unit.symbols.python(f"{self._unit.layout.package}.{table}.{name}")
        return (
            binding_id(table, name)
            if is_generated and bound_overloads(self._unit.symbols, table, name)
            else None
        )

    def _lambda(self, registration: Registration, first: int, last: int) -> str:
        """A registered lambda is a function in its own right."""
        unit, line = self._unit, self._steps[last].line
        end_line = max(step.line for step in self._steps[first : last + 1])
        subject = (
            registration.name.rpartition(".")[2]
            if registration.table == Registry.PYTHON
            else registration.name
        )
        name = f"lambda for {subject}"
        identifier = unit.define(
            node_id(unit.tree, unit.path, "lambda", len(unit.nodes)),
            NodeKind.BINDING if registration.table == Registry.PYTHON else NodeKind.FUNCTION,
            name,
            join(self._holder.scope, name),
            (line, end_line),
            condition=registration.condition,
        )
        self._linker.connect(identifier, {at: self._links.pop(at, ()) for at in range(first, last)})
        return identifier
