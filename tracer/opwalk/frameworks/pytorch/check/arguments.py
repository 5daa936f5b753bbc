"""The rule that a kernel takes as many arguments as its schema has."""

import re
from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.features.check.findings import conditional, finding, place_of
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, device_of_key
from opwalk.frameworks.pytorch.link.kernels import structured_source
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.read.facts import StepCode
from opwalk.read.python.lowering import ParameterKind, parameters_of

# Parameters of a kernel that takes any arguments: boxed, or variadic.
_TAKES_ANYTHING = re.compile(r"OperatorHandle|Stack\b|StableIValue|\.\.\.")
# Calls that register the function they are handed as it is.
_KERNEL_TAKERS = {"impl", "def", "op", "dispatch", "makeFromUnboxedFunction", "CppFunction"}
_NUMBERS = {"Scalar", "float", "double", "int", "int64_t"}


def argument_counts(context: TorchContext) -> Iterator[Finding]:
    context.store.load(edge.target for node in context.operators for edge in context.store.out_edges(node.id))
    for node in context.operators:
        operator = context.symbols.operator(node.qualified)
        arguments = operator and operator.schema.arguments
        if operator is None or arguments is None or any(argument.type == "..." for argument in arguments):
            continue
        namesakes = context.symbols.overloads(operator.schema.namespace, operator.schema.name)
        if sum(other.schema.qualified == node.qualified for other in namesakes) > 1:
            continue  # each build has its own schema
        sites: dict[tuple[object, ...], list[Edge]] = {}
        for edge in context.store.out_edges(node.id):
            if edge.kind == EdgeKind.DISPATCH:
                sites.setdefault((place_of(edge), edge.key), []).append(edge)
        for edges in sites.values():
            yield from _site(context, operator, edges)


def _site(context: TorchContext, operator: Operator, edges: list[Edge]) -> Iterator[Finding]:
    """One registration, and the overloads that it may mean."""
    edge, expected = edges[0], len(operator.schema.arguments or ())
    kernels = [context.store.node(other.target) for other in edges]
    if kernels[0].generated:
        yield from _structured(context, operator, edge, kernels[0])
        return
    if (edge.file or "").endswith(".py"):
        count = _python_mismatch(context, operator, edge, kernels[0])
    else:
        counts = [_parameter_count(context, kernel) for kernel in kernels]
        is_wrong = None not in counts and expected not in counts and _is_bare(context, operator, edge)
        count = counts[0] if is_wrong else None
    if count is not None:
        yield _mismatch(operator, edge, kernels[0], count)
    elif (edge.file or "").endswith(terms.SCHEMA_FILE) and not edge.tree:
        yield from _missing_overload(context, operator, edge, kernels)


def _missing_overload(
    context: TorchContext, operator: Operator, edge: Edge, kernels: list[Node]
) -> Iterator[Finding]:
    """With one overload gone, its sibling still has the name and the count, but a number for a tensor."""
    schema = operator.schema
    given = [argument.type for argument in schema.arguments or ()]
    for kernel in kernels:
        taken = [parameter.rpartition("::")[2] for parameter in _parameters(context, kernel) or ()]
        if not any("Tensor" in pair and {*pair} & _NUMBERS for pair in zip(given, taken, strict=False)):
            return
    name = kernels[0].name
    message = (
        f"{schema.qualified} names the {edge.key} kernel {name}, but no {name} takes {schema.text}; "
        "add that overload"
    )
    doubt = context.perhaps_unread(name, place_of(edge))
    yield finding(place_of(edge), "missing-kernel", name, message, doubt=doubt)


def _structured(context: TorchContext, operator: Operator, edge: Edge, wrapper: Node) -> Iterator[Finding]:
    """`meta` takes the out variant's inputs, and `impl` its outputs too."""
    if structured_source(context.symbols, operator) != operator:
        return
    arguments = operator.schema.arguments or ()
    for call in context.store.out_edges(wrapper.id):
        kernel = context.store.node(call.target)
        count, is_meta = _parameter_count(context, kernel), kernel.qualified.endswith("::meta")
        expected = sum(not (is_meta and argument.is_output) for argument in arguments)
        if count is not None and count != expected:
            entry = context.store.node(edge.source)
            if is_meta or "precomputed:" not in context.source(entry):
                yield _mismatch(operator, edge, kernel, count, expected)


def _mismatch(
    operator: Operator, edge: Edge, kernel: Node, count: int, expected: int | None = None
) -> Finding:
    schema = operator.schema
    expected = len(schema.arguments or ()) if expected is None else expected
    message = (
        f"{kernel.name} takes {count} argument{'s' * (count != 1)}, but {schema.qualified} passes "
        f"{expected}; make it agree with the schema {schema.local_name}{schema.text}"
    )
    doubt = conditional(edge.clauses[-1][1:] if edge.clauses else kernel.condition or operator.condition)
    return finding(place_of(kernel), "argument-count", schema.qualified, message, doubt=doubt)


def _parameter_count(context: TorchContext, kernel: Node) -> int | None:
    parameters = _parameters(context, kernel)
    return None if parameters is None else len(parameters)


def _parameters(context: TorchContext, kernel: Node) -> tuple[str, ...] | None:
    symbols = context.symbols.functions(kernel.qualified.rpartition("::")[2]) if kernel.file else ()
    found = next((symbol for symbol in symbols if symbol.id == kernel.id), None)
    if found is None or _TAKES_ANYTHING.search(kernel.signature):
        return None
    # The dispatcher hands its key set to a kernel that asks for it.
    return found.parameters[any("DispatchKeySet" in first for first in found.parameters[:1]) :]


def _is_bare(context: TorchContext, operator: Operator, edge: Edge) -> bool:
    """The function itself is registered, not something that a template or a call makes of it."""
    if (edge.file or "").endswith(terms.SCHEMA_FILE):
        return True
    facts = context.facts(edge.tree, edge.file or "")
    for holder in (*facts.blocks, *facts.functions):
        for registration in holder.registrations:
            at = registration.target
            if (registration.name, registration.line) != (operator.schema.qualified, edge.line):
                continue
            if holder.body is None or not isinstance(at, int):
                return False
            steps = holder.body.steps
            users = [step.name.rpartition("::")[2] for step in steps if at in step.arguments]
            is_plain = steps[at].code == StepCode.NAME and not steps[at].template_arguments
            return is_plain and all(user in _KERNEL_TAKERS for user in users)
    return False


def _python_mismatch(context: TorchContext, operator: Operator, edge: Edge, kernel: Node) -> int | None:
    """How many arguments a Python kernel takes, when no call by the schema can suit it."""
    key = edge.key or ""
    if kernel.kind != NodeKind.PYTHON or not (device_of_key(key) or key in (*ALIAS_KEYS, "Fake")):
        return None
    if not kernel.signature or operator.native:
        return None
    taken = parameters_of(context.source(kernel))
    if taken is None or any(parameter.kind == ParameterKind.REST for parameter in taken):
        return None
    # Any decorator but the registering one may change what it takes.
    above = context.lines(kernel.tree, kernel.file or "")[: (kernel.line or 1) - 1]
    decorators = 0
    while above and above[-1].strip():
        decorators += above.pop().lstrip().startswith("@")
    is_registered_there = edge.file == kernel.file and len(above) < (edge.line or 0) <= (kernel.line or 0)
    if decorators > is_registered_there:
        return None
    names = [parameter.name for parameter in taken]
    count = len(names) - any(word in "".join(names[:1]) for word in ("keyset", "ks", "ctx"))
    required = count - sum(parameter.default is not None for parameter in taken)
    arguments = operator.schema.arguments or ()
    fewest = sum(argument.default is None for argument in arguments)
    return len(names) if required > len(arguments) or len(names) < fewest else None
