"""Rules for operator names: in registrations, in derivatives and in Python."""

import re
from collections.abc import Iterator
from functools import cached_property

from rapidfuzz.distance import DamerauLevenshtein

from opwalk.base.findings import Finding
from opwalk.base.model import NodeKind, Place
from opwalk.features.check.findings import conditional, finding
from opwalk.frameworks.pytorch.check.context import FRAMEWORK_NAMESPACES, TorchContext
from opwalk.frameworks.pytorch.link.table import Missing
from opwalk.frameworks.pytorch.link.tables import declared_tables
from opwalk.link.unit import Gap

_QUALIFIED = re.compile(r"\b\w+::\w+(?:\.\w+)?")
_DECLARING_DECORATOR = re.compile(r"""\s*@[\w.]*(_op|lib\w*)\b[^"']*""")
# A file that holds this declares operators for TorchScript alone.
_SCRIPT_OPERATOR = re.compile(r"Operator(?<!\wOperator)(Generator\w*)?\(")
_PROBE = re.compile(r"(?i)hasattr|version|available|fbcode|at_least")
_MOST_SLIPS = 2


class UnknownNames:
    def __init__(self, context: TorchContext) -> None:
        self._context = context
        self._known = [node.qualified for node in context.operators]
        self._namespaces: dict[tuple[int, str], list[str]] = {}  # of the operators of a tree and name
        for node in context.operators:
            namespace, _, local_name = node.qualified.partition("::")
            self._namespaces.setdefault((node.tree, local_name), []).append(namespace)
        self._open = context.open_namespaces

    def __iter__(self) -> Iterator[Finding]:
        context = self._context
        misplaced = set()
        for place, gap in context.gaps(Missing.NAMESPACE):
            misplaced.add((place, gap.symbol))
            wanted = gap.symbol.partition("::")[0]
            message = (
                f"{gap.symbol} stands in a library for the namespace {gap.owner}, which fails on loading; "
                f"move it to one for {wanted}, or correct either name"
            )
            doubt = "a macro names the library" if gap.owner.isupper() else conditional(gap.condition)
            yield finding(place, "wrong-namespace", gap.symbol, message, doubt=doubt)
        for place, gap in context.gaps(Missing.SCHEMA, Missing.DERIVATIVE, Missing.PYTHON_OPERATOR):
            if (place, gap.symbol) not in misplaced:
                yield from self._operator(place, gap) if "::" in gap.symbol else self._binding(place, gap)

    def _operator(self, place: Place, gap: Gap) -> Iterator[Finding]:
        namespace, _, local_name = gap.symbol.partition("::")
        is_python = gap.kind == Missing.PYTHON_OPERATOR
        rule = "unknown-python-name" if is_python else "unknown-schema"
        subject = f"a {gap.key} kernel is registered for {gap.symbol}"
        if is_python:
            subject = f"torch.ops.{namespace}.{local_name} is used"
        elif gap.kind == Missing.DERIVATIVE:
            subject = f"a derivative is given for {gap.symbol}"
        doubt = (
            self._probing(place, gap)
            if is_python
            else conditional(gap.condition) or self._probing(place, gap)
        )
        is_defined = self._context.defines(namespace)
        twin = None if namespace in self._open else self._twin(place, namespace, local_name, is_defined)
        if not twin and (not is_defined or (is_python and namespace in self._open)):
            if place.tree in self._context.own_trees:
                self._context.foreign_namespaces.add(namespace)
            return
        if is_python and gap.symbol.removesuffix(".default") in self._script_operators:
            return
        if self._is_declared_by_decorator(place, local_name):
            return
        is_partly_seen = "." in local_name or not self._context.has_kernels
        if is_python and is_partly_seen and namespace in FRAMEWORK_NAMESPACES:
            doubt = "TorchScript adds operators and overloads that opwalk cannot see"
        doubt = doubt or self._defined_unseen(place, namespace, local_name)
        if twin:
            message = f"{subject}, but that operator is declared as {twin}; correct the namespace"
            yield finding(place, rule if is_python else "wrong-namespace", gap.symbol, message, doubt=doubt)
        else:
            message = f"{subject}, but no schema declares it; declare it or correct the name"
            message += self._context.nearest(gap.symbol, self._known)
            yield finding(place, rule, gap.symbol, message, doubt=doubt, about=gap.key or "")

    def _twin(self, place: Place, namespace: str, local_name: str, is_defined: bool) -> str | None:
        """The same operator in the namespace that was meant. An unknown one may be another package's."""
        for other in self._namespaces.get((place.tree, local_name), ()):
            slips = DamerauLevenshtein.distance(namespace, other)
            if is_defined or slips <= min(_MOST_SLIPS, len(other) // 4):
                return f"{other}::{local_name}"
        return None

    def _defined_unseen(self, place: Place, namespace: str, local_name: str) -> str | None:
        if namespace in self._open:
            return f"{self._open[namespace]} declares operators whose names are computed"
        if namespace.isupper():
            return "a macro names the namespace"
        return self._context.perhaps_unread(local_name.partition(".")[0], place)

    def _is_declared_by_decorator(self, place: Place, local_name: str) -> bool:
        """A project's own decorator may declare an operator named after the function beneath it."""
        context, name = self._context, local_name.partition(".")[0]
        for node in (*context.store.by_name(name), *context.store.by_name(f"_{name}")):
            if node.kind == NodeKind.PYTHON and node.file and node.tree == place.tree:
                line, lines = (node.line or 1) - 1, context.lines(node.tree, node.file)
                if any(map(_DECLARING_DECORATOR.fullmatch, lines[max(line - 3, 0) : line])):
                    return True
        return False

    @cached_property
    def _script_operators(self) -> set[str]:
        """TorchScript's own operators bypass the dispatcher and so the index, yet `torch.ops` has them."""
        files = self._context.store.files()
        texts = (self._context.text(tree, path) for tree, path in files if path.endswith(".cpp"))
        named = {name for text in texts if _SCRIPT_OPERATOR.search(text) for name in _QUALIFIED.findall(text)}
        return named | {name.partition(".")[0] for name in named}

    def _binding(self, place: Place, gap: Gap) -> Iterator[Finding]:
        """`torch._C._nn.name` or `_VF.name`."""
        table, _, name = gap.symbol.rpartition(".")
        if name.startswith("__"):
            return  # every module has these
        symbols = self._context.symbols
        declared = filter(None, map(symbols.operator, self._known))
        known = (o.schema.name for o in declared if any(table.endswith(f".{t}") for t in declared_tables(o)))
        message = f"{gap.symbol} is used, but no schema or binding puts it there; correct the name"
        doubt = self._probing(place, gap) or self._context.perhaps_unread(name, place)
        if not self._context.has_kernels:
            doubt = "a wheel does not show its hand-written bindings"
        yield finding(
            place,
            "unknown-python-name",
            gap.symbol,
            message + self._context.nearest(name, known),
            doubt=doubt,
        )

    def _probing(self, place: Place, gap: Gap) -> str | None:
        tests = [gap.condition or "", *self._context.guards(place)]
        return next((f"it only runs if {test}" for test in tests if _PROBE.search(test)), None)
