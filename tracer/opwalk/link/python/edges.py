"""Nodes for a Python module's names, and edges for its calls and aliases."""

import re
from collections.abc import Mapping

from opwalk.base.guards import Clauses
from opwalk.base.model import Confidence, EdgeKind, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.link.python.names import Names, Sort
from opwalk.link.symbols import python_id
from opwalk.link.unit import Unit
from opwalk.read.facts import (
    CALLED,
    GUESSED_TENSOR,
    LOCAL,
    SHADOWED,
    PythonKind,
    PythonName,
    PythonPath,
    PythonUse,
)

_PRIVATE = re.compile(r"(?<![^.])_[^.]*+(?<!__)")


class PythonLinker:
    """A framework's subclass links its registrations, and says what a missing name means."""

    abbreviations: Mapping[str, str] = {}  # as people write them, and what each is in the package

    def __init__(self, unit: Unit, names: Names, title: str) -> None:
        self._unit = unit
        self._names = names
        self._title = title
        self._module = next(n.qualified for n in unit.facts.python_names if n.kind == PythonKind.MODULE)
        parts = self._module.split(".")
        self._packages = [".".join(parts[:end]) for end in range(1, len(parts))]
        self._offered_by: dict[str, str] = {}
        self._abbreviations = [
            (short, f"{unit.layout.package}.{long}") for short, long in self.abbreviations.items()
        ]

    def link(self) -> None:
        for bound in self._unit.facts.python_names:
            self._name(bound)

    def _name(self, bound: PythonName) -> None:
        path = (self._module, *bound.qualified[len(self._module) + 1 :].split("."))
        if bound.kind in (PythonKind.FUNCTION, PythonKind.PROPERTY, PythonKind.KERNEL):
            source = self._define(bound, path)
            for use in bound.uses:
                self._use(source, use)
        elif bound.kind == PythonKind.ALIAS:
            value = self._names.value(bound.paths[0])
            if value and value.sort == Sort.CALLABLE:
                source = self._define(bound, path)
                for target in (target for aliased in bound.paths for target in self._names.targets(aliased)):
                    self._unit.connect(source, target, EdgeKind.ALIAS, bound.line)
            elif value and value.sort == Sort.MISSING:
                self._missing(value.qualified, bound.line)
        elif bound.kind == PythonKind.CLASS:
            self._class(bound, path)

    def _class(self, bound: PythonName, path: PythonPath) -> None:
        """A class leads to what calling an instance runs."""
        source = self._define(bound, path)
        for target in self._names.targets((*path, CALLED)):
            self._unit.connect(source, target, EdgeKind.ALIAS, bound.line)

    def _define(self, bound: PythonName, path: PythonPath) -> str:
        shown, is_public = self._public_name((*path[:-1], path[-1].partition(SHADOWED)[0]))
        is_public &= LOCAL not in path[-1]
        return self._unit.define(
            python_id(bound.qualified),
            NodeKind.KERNEL if bound.kind == PythonKind.KERNEL else NodeKind.PYTHON,
            shown,
            bound.qualified.partition(SHADOWED)[0],
            (bound.line, bound.end_line),
            signature=bound.signature,
            traits=NodeTrait.PUBLIC * is_public | NodeTrait.CLASS * (bound.kind == PythonKind.CLASS),
        )

    def _public_name(self, path: PythonPath) -> tuple[str, bool]:
        """The shortest name under which a package offers it: `nn.Linear`, not `nn.layers.linear.Linear`."""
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
        path, line, clauses, traits, kind = use
        value = self._names.value(path)
        if value is None:
            return
        targets = self._names.targets(path)
        if value.sort == Sort.CLASS:
            targets = self._names.constructors(path) if kind == EdgeKind.CALL else ()
        elif value.sort == Sort.MISSING:
            targets = self._missing(value.qualified, line, clauses, is_call=kind == EdgeKind.CALL)
        elif value.sort == Sort.NAMESPACE and kind == EdgeKind.CALL and self._is_outside(value.qualified):
            targets = (self._unit.leaf(NodeKind.EXTERNAL, value.qualified, self._title),)
        elif kind != EdgeKind.CALL and value.sort == Sort.INSTANCE:
            return
        confidence: Confidence = Confidence.INFERRED if path[0] == GUESSED_TENSOR else Confidence.EXACT
        confidence = Confidence.AMBIGUOUS if len(targets) > 1 and value.sort != Sort.CLASS else confidence
        for target in targets:
            self._unit.connect(
                source, target, kind, line, clauses=clauses, confidence=confidence, traits=traits
            )

    def _is_outside(self, qualified: str) -> bool:
        return (
            qualified.startswith(f"{self._unit.layout.package}.") and not self._unit.symbols.has_framework()
        )

    def _missing(
        self, qualified: str, line: int, clauses: Clauses = (), *, is_call: bool = False
    ) -> tuple[str, ...]:
        """Returns what a call of it leads to."""
        return ()
