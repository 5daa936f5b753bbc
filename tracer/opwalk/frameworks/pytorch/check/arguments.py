"""The rule that a C++ kernel takes as many arguments as its schema has."""

from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.base.model import Node, cited
from opwalk.features.check.findings import conditional, finding
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.check.kernels import Registered
from opwalk.frameworks.pytorch.check.wording import miscount
from opwalk.frameworks.pytorch.link.kernels import structured_source
from opwalk.read import _native

_NUMBERS = {"Scalar", "float", "double", "int", "int64_t"}


def argument_counts(context: TorchContext) -> Iterator[Finding]:
    for registered in context.registry.registered:
        operator, edge, kernels = registered
        arguments = operator.schema.arguments
        if registered.is_python or arguments is None or any(argument.type == "..." for argument in arguments):
            continue
        if kernels[0].generated:
            yield from _structured(context, registered)
            continue
        counts = [_parameter_count(context, kernel) for kernel in kernels]
        is_wrong = None not in counts and len(arguments) not in counts
        if is_wrong and (registered.is_generated or context.registry.is_bare(registered)):
            yield _mismatch(registered, kernels[0], counts[0] or 0, len(arguments))
        elif registered.is_generated and not edge.tree:
            yield from _missing_overload(context, registered)


def _missing_overload(context: TorchContext, registered: Registered) -> Iterator[Finding]:
    """With one overload gone, its sibling still has the name and the count, but a number for a tensor."""
    operator, edge, kernels = registered
    schema = operator.schema
    given = [argument.type for argument in schema.arguments or ()]
    for kernel in kernels:
        declared = context.registry.declared(kernel)
        taken = [
            _native.type_text(p.type).rpartition("::")[2] for p in (declared.parameters if declared else ())
        ]
        if not any("Tensor" in pair and {*pair} & _NUMBERS for pair in zip(given, taken, strict=False)):
            return
    name = kernels[0].name
    message = (
        f"{schema.qualified} names the {edge.key} kernel {name}, but no {name} takes {schema.text}; "
        "add that overload"
    )
    doubt = context.perhaps_unread(name, cited(edge))
    yield finding(cited(edge), "missing-kernel", name, message, doubt=doubt)


def _structured(context: TorchContext, registered: Registered) -> Iterator[Finding]:
    """`meta` takes the out variant's inputs, and `impl` its outputs too."""
    operator, edge, (wrapper, *_) = registered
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
                yield _mismatch(registered, kernel, count, expected)


def _mismatch(registered: Registered, kernel: Node, count: int, expected: int) -> Finding:
    schema, doubt = registered.operator.schema, conditional(registered.condition(kernel))
    message = miscount(kernel.name, count, schema, expected)
    return finding(cited(kernel), "argument-count", schema.qualified, message, doubt=doubt)


def _parameter_count(context: TorchContext, kernel: Node) -> int | None:
    declared = context.registry.declared(kernel)
    return len(declared.parameters) if declared else None
