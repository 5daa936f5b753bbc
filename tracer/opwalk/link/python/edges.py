"""Nodes for a Python module's names, and edges for its calls and aliases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from opwalk.base.guards import Clauses
from opwalk.base.model import Confidence, EdgeKind, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.link.python.names import C_LIBRARY, Names, Sort, Value, either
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

# A part that starts with an underscore, or the examples that a package ships beside its code.
_PRIVATE = re.compile(r"(?<![^.])_[^.]*+(?<!__)|\.examples\.")


def _used_as(value: Value, kind: EdgeKind) -> Iterator[tuple[Value, EdgeKind]]:
    """`x[a](b)` launches a kernel, unless `x` is a table of functions."""
    if value.sort == Sort.TABLE and kind == EdgeKind.LAUNCH:
        yield from ((item, EdgeKind.CALL) for item in value.options[0].each)
    else:
        yield value, kind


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
            if bound.uses:
                self._unit.postpone(partial(self._uses, source, bound.uses, path[:-1]))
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

    def _uses(self, source: str, uses: Sequence[PythonUse], owner: PythonPath) -> None:
        """`owner` is the function's class, or else its module."""
        for use in uses:
            self._use(source, use, owner)

    def _use(self, source: str, use: PythonUse, owner: PythonPath) -> None:
        value = either(map(self._names.value, (use.path, *use.others)))
        options = [pair for each in (value.each if value else ()) for pair in _used_as(each, use.kind)]
        reached = [(each, kind, self._targets(each, kind, use)) for each, kind in options]
        rivals: set[str] = set()
        for each, _, targets in reached:
            rivals.update(targets[:1] if each.sort == Sort.CLASS else targets)  # both constructors run
        confidence = Confidence.INFERRED if use.path[0] == GUESSED_TENSOR else Confidence.EXACT
        confidence = Confidence.AMBIGUOUS if len(rivals) > 1 else confidence
        for each, kind, targets in reached:
            self._connect(source, replace(use, kind=kind), targets, confidence)
            # An extension's bodies are linked with its nodes, so only there can one add a trait.
            if each.qualified.startswith(C_LIBRARY) and not self._unit.layout.marker:
                node = self._unit.nodes[source]
                self._unit.nodes[source] = node._replace(traits=node.traits | NodeTrait.ENTERS_CPP)
        if use.path[:-1] == (*owner, CALLED) and use.kind == EdgeKind.CALL:
            self._connect(
                source, use, self._names.overrides(".".join(owner), use.path[-1]), Confidence.INFERRED
            )

    def _connect(self, source: str, use: PythonUse, targets: Sequence[str], confidence: Confidence) -> None:
        for target in targets:
            self._unit.connect(
                source,
                target,
                use.kind,
                use.line,
                clauses=use.clauses,
                confidence=confidence,
                traits=use.traits,
            )

    def _targets(self, value: Value, kind: EdgeKind, use: PythonUse) -> tuple[str, ...]:
        is_call = kind == EdgeKind.CALL
        if value.sort == Sort.CLASS:
            return self._names.constructors(value) if is_call else ()
        if value.sort == Sort.MISSING:
            return self._missing(value.qualified, use.line, use.clauses, is_call=is_call)
        if value.sort == Sort.NAMESPACE and is_call and self._is_outside(value.qualified):
            return (self._unit.leaf(NodeKind.EXTERNAL, value.qualified, self._title),)
        return self._names.runs(value) if is_call or value.sort != Sort.INSTANCE else ()

    def _is_outside(self, qualified: str) -> bool:
        return (
            qualified.startswith(f"{self._unit.layout.package}.") and not self._unit.symbols.has_framework()
        )

    def _missing(
        self, qualified: str, line: int, clauses: Clauses = (), *, is_call: bool = False
    ) -> tuple[str, ...]:
        """Returns what a call of it leads to."""
        return ()
