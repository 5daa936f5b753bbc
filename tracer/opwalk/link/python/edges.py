"""Nodes for a Python module's names, and edges for its calls, aliases and registrations."""

import re

from opwalk.base.guards import guard_text
from opwalk.base.model import Confidence, EdgeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.meta import serves_meta
from opwalk.link.python.names import Names
from opwalk.link.symbols import operator_id, python_id
from opwalk.link.unit import Gap, Unit
from opwalk.read.facts import (
    CALLED,
    GUESSED_TENSOR,
    LOCAL,
    SHADOWED,
    PythonName,
    PythonPath,
    PythonRegistration,
    PythonUse,
)

_PRIVATE = re.compile(r"(?<![^.])_[^.]*+(?<!__)")


def link_python(unit: Unit) -> None:
    if not (unit.facts.python_names or unit.facts.python_registrations):
        return
    names = Names(unit.symbols, unit.layout.package)
    linker = _PythonLinker(unit, names, unit.facts.python_names)
    for bound in unit.facts.python_names:
        linker.name(bound)
    for registration in unit.facts.python_registrations:
        linker.registration(registration)


class _PythonLinker:
    def __init__(self, unit: Unit, names: Names, bound: list[PythonName]) -> None:
        self._unit = unit
        self._names = names
        self._module = next((name.qualified for name in bound if name.kind == "module"), "")
        parts = self._module.split(".")
        self._packages = [".".join(parts[:end]) for end in range(1, len(parts))]
        self._offered_by: dict[str, str] = {}
        self._abbreviations = [
            (short, f"{unit.layout.package}.{long}") for short, long in terms.ABBREVIATIONS.items()
        ]

    def name(self, bound: PythonName) -> None:
        path = (self._module, *bound.qualified[len(self._module) + 1 :].split("."))
        if bound.kind in ("function", "property", "kernel"):
            source = self._define(bound, path)
            for use in bound.uses:
                self._use(source, use)
        elif bound.kind == "alias":
            value = self._names.value(bound.paths[0])
            if value and value.kind == "callable":
                source = self._define(bound, path)
                for target in (target for aliased in bound.paths for target in self._names.targets(aliased)):
                    self._unit.connect(source, target, "alias", bound.line)
            elif value and value.kind == "missing":
                self._unit.gaps.append(Gap("python-operator", value.qualified, bound.line))
        elif bound.kind == "class":
            self._class(bound, path)

    def _class(self, bound: PythonName, path: PythonPath) -> None:
        """A class leads to what calling an instance runs, and an autograd Function also to its backward."""
        source = self._define(bound, path)
        forward = self._names.targets((*path, CALLED))
        for target in forward:
            self._unit.connect(source, target, "alias", bound.line)
        if forward and (own := python_id(f"{bound.qualified}.forward")) in forward:
            for target in self._names.targets((*path, "backward")):
                self._unit.connect(own, target, "backward", bound.line)

    def _define(self, bound: PythonName, path: PythonPath) -> str:
        shown, is_public = self._public_name((*path[:-1], path[-1].partition(SHADOWED)[0]))
        is_public &= LOCAL not in path[-1]
        return self._unit.define(
            python_id(bound.qualified),
            "kernel" if bound.kind == "kernel" else "python",
            shown,
            bound.qualified.partition(SHADOWED)[0],
            (bound.line, bound.end_line),
            signature=bound.signature,
            traits=NodeTrait.PUBLIC * is_public | NodeTrait.CLASS * (bound.kind == "class"),
        )

    def _public_name(self, path: PythonPath) -> tuple[str, bool]:
        """The shortest name under which a package offers it: `nn.LSTM`, not `torch.nn.modules.rnn.LSTM`."""
        full = ".".join((self._offering_package(path[1]), *path[1:]))
        is_public = _PRIVATE.search(full) is None
        for short, prefix in self._abbreviations:
            if full.startswith(prefix) and full[len(prefix) :][:1] in ("", "."):
                return short + full[len(prefix) :], is_public
        return full, is_public

    def _offering_package(self, name: str) -> str:
        if name not in self._offered_by:
            own = self._names.value((self._module, name))
            offering = (p for p in self._packages if own and self._names.value((p, name)) == own)
            self._offered_by[name] = next(offering, self._module)
        return self._offered_by[name]

    def _use(self, source: str, use: PythonUse) -> None:
        path, line, clauses, traits, written_kind = use
        value = self._names.value(path)
        if value is None:
            return
        kind: EdgeKind = (
            "reference" if written_kind == "reference" else "launch" if written_kind == "launch" else "call"
        )
        targets = self._names.targets(path)
        if value.kind == "class":
            targets = self._names.constructors(path) if kind == "call" else ()
        elif value.kind == "missing":
            self._unit.gaps.append(
                Gap("python-operator", value.qualified, line, condition=guard_text(clauses))
            )
            targets = (self._missing_operator(value.qualified),) if kind == "call" else ()
        elif value.kind == "namespace" and kind == "call" and self._is_outside(value.qualified):
            targets = (self._unit.leaf("external", value.qualified, "PyTorch"),)
        elif kind != "call" and value.kind == "instance":
            return
        confidence: Confidence = "inferred" if path[0] == GUESSED_TENSOR else "exact"
        confidence = "ambiguous" if len(targets) > 1 and value.kind != "class" else confidence
        for target in targets:
            self._unit.connect(
                source, target, kind, line, clauses=clauses, confidence=confidence, traits=traits
            )

    def _is_outside(self, qualified: str) -> bool:
        return (
            qualified.startswith(f"{self._unit.layout.package}.") and not self._unit.symbols.has_framework()
        )

    def _is_elsewhere(self, operator: str) -> bool:
        return operator.startswith(f"{terms.OPERATOR_NAMESPACE}::") and not self._unit.symbols.has_framework()

    def _missing_operator(self, qualified: str) -> str:
        return self._unit.leaf("operator" if self._is_elsewhere(qualified) else "unresolved", qualified)

    def registration(self, registration: PythonRegistration) -> None:
        key, line, target = registration.key, registration.line, registration.target
        written = target[-1] if target else "?"
        kernels = (self._names.targets(target) if target else ()) or (self._unit.leaf("unresolved", written),)
        for operator in self._operators(registration):
            source = operator_id(operator)
            is_meta = serves_meta(self._unit.symbols, registration, self._unit.symbols.operator(operator))
            traits = EdgeTrait.NOT_EAGER * (key in terms.NOT_EAGER_KEYS) | EdgeTrait.SERVES_META * is_meta
            for kernel in kernels:
                if key == "Autograd":
                    self._unit.connect(source, kernel, "backward", line)
                self._unit.connect(source, kernel, "dispatch", line, key=key, traits=traits)

    def _operators(self, registration: PythonRegistration) -> tuple[str, ...]:
        operator = registration.operator
        if not isinstance(operator, str):
            value = self._names.value(operator)
            if value and value.kind == "missing":
                self._unit.gaps.append(Gap("python-operator", value.qualified, registration.line))
            if value and value.kind == "missing" and self._is_elsewhere(value.qualified):
                self._missing_operator(value.qualified)
                return (value.qualified,)
            if not value or value.kind != "operator":
                return ()
            if "." in value.qualified:
                return (value.qualified.removesuffix(".default"),)
            overloads = self._unit.symbols.overloads(*value.qualified.split("::", 1))
            return tuple(overload.schema.qualified for overload in overloads)
        # A package's own decorator may leave out its namespace.
        qualified = operator if "::" in operator else f"{self._module.partition('.')[0]}::{operator}"
        if self._unit.symbols.operator(qualified):
            return (qualified,)
        if qualified == operator:
            self._unit.gaps.append(Gap("schema", qualified, registration.line, qualified, registration.key))
        return ()
