"""The kernels that are registered by hand, with what their declarations say."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from opwalk.base.model import Edge, EdgeKind, Node, Place, cited
from opwalk.base.names import without_overload
from opwalk.base.traits import EdgeTrait
from opwalk.features.check.context import Context
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.read import _native
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Function, Registration, StepCode
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_function, lower_parameters

# Parameters of a kernel that takes any arguments: boxed, or variadic.
_TAKES_ANYTHING = re.compile(r"OperatorHandle|Stack\b|StableIValue|\.\.\.")
# Calls that register the function they are handed as it is.
_KERNEL_TAKERS = {"impl", "def", "op", "dispatch", "makeFromUnboxedFunction", "CppFunction"}
_LAMBDA = re.compile(r"\[[^\[\]]*\]\s*\(")
_AFTER_PARAMETERS = re.compile(r"[\w\s]*(?:->([^{;]*))?\{")
_LONGEST_HEAD = 60  # in lines


def is_from_schema_file(edge: Edge) -> bool:
    return (edge.file or "").endswith(terms.SCHEMA_FILE)


class Registered(NamedTuple):
    """One registration, and the overloads that it may mean."""

    operator: Operator
    edge: Edge
    kernels: list[Node]

    @property
    def is_python(self) -> bool:
        return (self.edge.file or "").endswith(".py")

    @property
    def is_generated(self) -> bool:
        return is_from_schema_file(self.edge)

    def condition(self, kernel: Node) -> str | None:
        """The innermost that the registration, the kernel or the schema stands under."""
        clauses = self.edge.clauses
        return clauses[-1][1:] if clauses else kernel.condition or self.operator.condition


class Declared(NamedTuple):
    """A C++ kernel's types as written, without the key set that the dispatcher hands to one that asks."""

    parameters: list[t.Parameter]
    returns: str  # empty if it is deduced
    body: t.Function | None = None  # a lambda's


class Kernels:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._symbols = torch_symbols(context.store.symbols)
        self._registrations_in = cache(self._registrations)
        self.declared = cache(self._declared)

    @cached_property
    def registered(self) -> list[Registered]:
        """For each operator that has one schema in every build."""
        return list(self._registered())

    def _registered(self) -> Iterator[Registered]:
        store, operators = self._context.store, self._context.operators
        store.load(edge.target for node in operators for edge in store.out_edges(node.id))
        for node in operators:
            namespace, _, name = without_overload(node.qualified).partition("::")
            declared = [
                each for each in self._symbols.overloads(namespace, name) if each.qualified == node.qualified
            ]
            if len({(each.schema.arguments, each.schema.returns) for each in declared}) != 1:
                continue
            sites: dict[tuple[Place, str | None], list[Edge]] = {}
            for edge in store.out_edges(node.id):
                if edge.kind == EdgeKind.DISPATCH and not edge.traits & EdgeTrait.STAND_IN:
                    sites.setdefault((cited(edge), edge.key), []).append(edge)
            for edges in sites.values():
                yield Registered(declared[0], edges[0], [store.node(edge.target) for edge in edges])

    def _declared(self, kernel: Node) -> Declared | None:
        """None for one that takes any arguments, or is no C++ function."""
        symbols = self._symbols.functions(kernel.qualified.rpartition("::")[2]) if kernel.file else ()
        if symbol := next((each for each in symbols if each.id == kernel.id), None):
            found: Declared | None = Declared(
                lower_parameters(kernel.signature.strip()[1:-1], 0), symbol.returns
            )
        else:
            found = self._lambda(kernel) if kernel.name.startswith("lambda for ") else None
        if not found or any(_TAKES_ANYTHING.search(parameter.type) for parameter in found.parameters):
            return None
        asks_for_keys = any("DispatchKeySet" in first.type for first in found.parameters[:1])
        return found._replace(parameters=found.parameters[asks_for_keys:])

    def _lambda(self, kernel: Node) -> Declared | None:
        lines, line = self._context.lines(kernel.tree, kernel.file or ""), kernel.line or 1
        # With two on its line, nothing tells which it is.
        if len(_LAMBDA.findall(clean(lines[line - 1] if line <= len(lines) else ""))) != 1:
            return None
        code = clean("\n".join(lines[line - 1 : (kernel.end_line or line) + _LONGEST_HEAD]))
        start = _LAMBDA.search(code)
        close = _native.closing(code, start.end() - 1) if start else -1
        if not start or close < 0 or not (after := _AFTER_PARAMETERS.match(code, close + 1)):
            return None
        listed, brace = code[start.end() : close], after.end() - 1
        body = code[brace : _native.closing(code, brace) + 1]
        function = lower_function(listed, body, line + code.count("\n", 0, brace))
        return Declared(function.parameters, (after[1] or "").strip(), function) if function else None

    def _registrations(self, tree: int, path: str) -> dict[tuple[str, int], tuple[Function, Registration]]:
        facts = self._context.facts(tree, path)
        holders = (*facts.blocks, *facts.functions)
        return {(each.name, each.line): (holder, each) for holder in holders for each in holder.registrations}

    def is_bare(self, registered: Registered) -> bool:
        """The function itself is registered, not something that a template or a call makes of it."""
        edge, kernel = registered.edge, registered.kernels[0]
        found = self._registrations_in(edge.tree, edge.file or "").get(
            (registered.operator.qualified, edge.line or 0)
        )
        if not found or found[0].body is None or not isinstance(at := found[1].target, int):
            return False
        steps = found[0].body.steps
        is_named = steps[at].code == StepCode.NAME and steps[at].name.endswith(
            kernel.qualified.rpartition("::")[2]
        )
        # What takes a step comes soon after it.
        users = [step.name.rpartition("::")[2] for step in steps[at + 1 : at + 12] if at in step.arguments]
        return (is_named or steps[at].code == StepCode.LAMBDA) and all(
            user in _KERNEL_TAKERS for user in users
        )
