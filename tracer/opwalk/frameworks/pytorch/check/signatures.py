"""The rules that a C++ kernel's types are its schema's, and the same as its siblings'."""

from collections.abc import Iterator
from itertools import combinations

from opwalk.base.findings import Finding
from opwalk.base.model import Node, cited
from opwalk.base.text import counted
from opwalk.features.check.configurations import site_of_edge
from opwalk.features.check.findings import conditional, finding
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.check.cpp_types import as_compared, inferred, is_symbolic, passed_as
from opwalk.frameworks.pytorch.check.kernels import Declared, Registered
from opwalk.frameworks.pytorch.check.wording import spelled
from opwalk.frameworks.pytorch.devices import device_of_key
from opwalk.frameworks.pytorch.read.schema import Schema

_MOST_COMPARED = 12


def kernel_types(context: TorchContext) -> Iterator[Finding]:
    sound: dict[str, list[tuple[Registered, Declared]]] = {}
    for registered in context.registry.registered:
        if registered.is_python or registered.is_generated:
            continue
        overloads = list(filter(None, map(context.registry.declared, registered.kernels)))
        if len(overloads) < len(registered.kernels):
            continue
        schema, is_boxed = registered.operator.schema, _is_boxed(context, registered)
        fitting = [
            each
            for each in overloads
            if schema.arguments is None or len(each.parameters) == len(schema.arguments)
        ]
        problems = [next(_problems(context, schema, each, is_boxed), None) for each in fitting]
        if problems and all(problems) and context.registry.is_bare(registered):
            yield _mismatch(registered, registered.kernels[overloads.index(fitting[0])], str(problems[0]))
        elif len(overloads) == len(fitting) == 1 and not is_boxed:
            sound.setdefault(schema.qualified, []).append((registered, fitting[0]))
    for siblings in sound.values():
        pairs = combinations(siblings[:_MOST_COMPARED], 2)
        if found := next(filter(None, (_unlike(context, *first, *second) for first, second in pairs)), None):
            yield found


def _is_boxed(context: TorchContext, registered: Registered) -> bool:
    """The stable interface converts each value itself, so only their number must agree."""
    return context.has_text(registered.edge.tree, registered.edge.file or "", "STABLE_TORCH_LIBRARY")


def _problems(context: TorchContext, schema: Schema, kernel: Declared, is_boxed: bool) -> Iterator[str]:
    taken = [inferred(context.symbols, parameter.type) for parameter in kernel.parameters]
    result = inferred(context.symbols, kernel.returns)
    results = (
        result.items if result.items is not None else (result,) if result.schema or result.instead else None
    )
    is_known = schema.arguments is not None and all(each.type != "..." for each in schema.returns)
    if is_known and results is not None and len(results) != len(schema.returns):
        yield f"returns {_values(len(results))}, but the schema has {_values(len(schema.returns))}"
    if is_boxed:
        return
    for parameter, found in zip(kernel.parameters, taken, strict=True):
        if found.instead:
            yield f"takes {parameter.name} as {parameter.type}, which PyTorch refuses; use {found.instead}"
        if found.cpp == "SymInt" and "&" in parameter.type:
            yield f"takes {parameter.name} as {parameter.type}, but a SymInt must be taken by value"
    yield from (
        f"returns {kernel.returns}, which PyTorch refuses; use {r.instead}"
        for r in results or ()
        if r.instead
    )
    # A type that is not known here may be the one that makes it symbolic.
    may_be_symbolic = any(found.cpp is None for found in taken)
    symbolic = any(is_symbolic(p.type, found) for p, found in zip(kernel.parameters, taken, strict=True))
    for argument, parameter, found in zip(schema.arguments or (), kernel.parameters, taken, strict=False):
        wanted = {
            as_compared(argument.type, keeps_symbolic=each)
            for each in {symbolic, symbolic or may_be_symbolic}
        }
        if found.schema and None not in wanted and found.schema not in wanted:
            yield f"takes {argument.name} as {parameter.type}, but the schema has {argument.type}"
    for at, (returned, found) in enumerate(zip(schema.returns, results or (), strict=False), 1):
        if found.schema and as_compared(returned.type, keeps_symbolic=True) not in (None, found.schema):
            place = f" in place {at}" if len(schema.returns) > 1 else ""
            yield f"returns {found.schema}{place}, but the schema has {returned.type}"


def _values(count: int) -> str:
    return counted(count, "value") if count else "nothing"


def _mismatch(registered: Registered, kernel: Node, problem: str) -> Finding:
    schema, edge = registered.operator.schema, registered.edge
    message = f"{kernel.name}, the {edge.key} kernel of {schema.qualified}, {problem}"
    if schema.text and "; use" not in problem:
        message += f"; make it agree with {spelled(schema)}"
    doubt = conditional(registered.condition(kernel))
    return finding(cited(kernel), "kernel-type", schema.qualified, message, key=edge.key, doubt=doubt)


def _unlike(
    context: TorchContext, first: Registered, its: Declared, second: Registered, others: Declared
) -> Finding | None:
    """An operator keeps one C++ signature for its symbolic kernels, and one for the rest."""
    types = [[inferred(context.symbols, p.type) for p in kernel.parameters] for kernel in (its, others)]
    kinds = [
        {is_symbolic(p.type, found) for p, found in zip(kernel.parameters, listed, strict=True) if found.cpp}
        for kernel, listed in zip((its, others), types, strict=True)
    ]
    differences = [
        f"takes {theirs.name or 'an argument'} as {theirs.type}, where {{}} has {ours.type}"
        for ours, theirs, one, other in zip(its.parameters, others.parameters, *types, strict=False)
        if one.cpp and other.cpp and (one.cpp, passed_as(ours.type)) != (other.cpp, passed_as(theirs.type))
    ]
    if len(its.parameters) != len(others.parameters):
        differences.insert(
            0, f"takes {len(others.parameters)} arguments, where {{}} takes {len(its.parameters)}"
        )
    if not differences or any(kinds[0]) != any(kinds[1]):
        return None
    overlap = context.configurations.overlap(site_of_edge(first.edge), site_of_edge(second.edge))
    if not overlap or not all(map(context.registry.is_bare, (first, second))):
        return None
    # Every build has the kernels that are for no accelerator.
    is_in_all = any(device_of_key(each.edge.key or "") in (None, "cpu", "meta") for each in (first, second))
    doubt = None if overlap.is_guess and is_in_all and first.edge.key != second.edge.key else overlap.doubt
    kernel, name = second.kernels[0], second.operator.qualified
    sibling = f"the {first.edge.key} kernel {first.kernels[0].name}"
    message = (
        f"{kernel.name}, the {second.edge.key} kernel of {name}, {differences[0].replace('{}', sibling)}; "
        "an operator's C++ kernels must have the very same parameter types"
    )
    return finding(cited(kernel), "kernel-type", name, message, key=second.edge.key, doubt=doubt)
