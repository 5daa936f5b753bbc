"""Rules for kernels and fakes in Python: they take what the dispatcher passes, and have no rival.

The dispatcher leaves out trailing arguments that equal their defaults, and passes keyword-only ones by name.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node as Syntax

from opwalk.base.findings import Finding
from opwalk.base.model import Edge, NodeKind, Place, cited
from opwalk.features.check.findings import conditional, finding, warning
from opwalk.features.check.python_files import SCOPES, PythonFile
from opwalk.features.walks import descendants
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.check.kernels import Registered
from opwalk.frameworks.pytorch.check.wording import FAKE, miscount, role
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, IMPLICIT, device_of_key
from opwalk.frameworks.pytorch.read.facts import CUSTOM_OP
from opwalk.frameworks.pytorch.read.schema import Argument, Schema
from opwalk.read.python.lowering import Definition, Parameter, ParameterKind, bare, last_name, parts

_FAKE_REGISTRARS = re.compile(r"register_fake|impl_abstract")
_MAKES_A_TENSOR = re.compile(r"(new_)?(empty|zeros|ones|full)(_like|_strided)?")
# A first parameter that something other than the schema fills.
_NO_ARGUMENT = re.compile(r"(dispatch_)?key_?set|ks|ctx|self|cls")
_ASKS_THE_DISPATCHER = re.compile(r"(?i)meta|dispatch|^try$")


class PythonKernel(NamedTuple):
    name: str
    place: Place
    file: PythonFile
    parameters: list[Parameter]
    definition: Definition | None  # None for a lambda


def python_kernel(context: TorchContext, registered: Registered) -> PythonKernel | None:
    """None unless the dispatcher calls that very function with the schema's arguments."""
    edge, kernel = registered.edge, registered.kernels[0]
    key = edge.key or ""
    if not registered.is_python or not (device_of_key(key) or key in (*ALIAS_KEYS, FAKE)):
        return None
    if len(registered.kernels) > 1 or (registered.operator.native and not edge.tree):
        return None
    registering = context.python_file(edge.tree, edge.file or "")
    if kernel.kind == NodeKind.UNRESOLVED:
        taken = registering.lambda_at(edge.line or 1)
        return None if taken is None else PythonKernel("the lambda", cited(edge), registering, taken, None)
    file = context.python_file(kernel.tree, kernel.file or "") if kernel.kind == NodeKind.PYTHON else None
    if not file or not (function := file.definition_at(kernel.line or 1)):
        return None
    # Any decorator but the registering one may change what it takes.
    decorators = [
        each for each in function.decorator_list if (kernel.file, each.lineno) != (edge.file, edge.line)
    ]
    if any(
        not last_name(getattr(each, "func", each)).startswith(("register_", "impl")) for each in decorators
    ):
        return None
    first = function.parameters[0].name if function.parameters else ""
    arguments = registered.operator.schema.arguments or ()
    if _NO_ARGUMENT.fullmatch(first) and first not in [argument.name for argument in arguments]:
        return None
    return PythonKernel(kernel.name, cited(kernel), file, function.parameters, function)


def drifted_kernels(context: TorchContext) -> Iterator[Finding]:
    for registered in context.registry.registered:
        if not (kernel := python_kernel(context, registered)):
            continue
        schema, key = context.schema_of(registered.operator), registered.edge.key
        if schema.arguments is None or any(argument.type == "..." for argument in schema.arguments):
            continue
        subject = f"{kernel.name}, the {role(key)} of {schema.qualified},"
        if message := _miscount(schema, kernel):
            yield finding(kernel.place, "argument-count", schema.qualified, message, about=key or "")
        elif problem := next(_misnamed(schema.arguments, kernel), None):
            yield finding(kernel.place, "python-signature", schema.qualified, f"{subject} {problem}")
        elif problem := next(_drifts(schema, kernel), None):
            yield warning(kernel.place, "python-signature", schema.qualified, f"{subject} {problem}")


def _positional(kernel: PythonKernel) -> list[Parameter]:
    return [parameter for parameter in kernel.parameters if parameter.kind == ParameterKind.POSITIONAL]


def _takes_rest(kernel: PythonKernel) -> bool:
    return any(parameter.kind == ParameterKind.REST for parameter in kernel.parameters)


def _miscount(schema: Schema, kernel: PythonKernel) -> str | None:
    """When no call by the schema can suit it."""
    arguments, count = schema.arguments or (), len(kernel.parameters)
    required = sum(parameter.default is None for parameter in _positional(kernel))
    fewest = sum(argument.default is None for argument in arguments)
    if required <= len(arguments) and (count >= fewest or _takes_rest(kernel)):
        return None
    return miscount(kernel.name, count, schema, len(arguments))


def _misnamed(arguments: tuple[Argument, ...], kernel: PythonKernel) -> Iterator[str]:
    """What makes every call raise TypeError."""
    placed = [argument for argument in arguments if not argument.keyword_only]
    named = {argument.name: argument for argument in arguments if argument.keyword_only}
    unfilled = [
        *_positional(kernel)[len(placed) :],
        *(p for p in kernel.parameters if p.kind == ParameterKind.KEYWORD),
    ]
    if not _takes_rest(kernel):
        for argument in placed[len(_positional(kernel)) :]:
            if argument.default is None:
                yield f"does not take {argument.name} by position, which is how it is passed; take it so"
        for name, argument in named.items():
            if argument.default is None and name not in [parameter.name for parameter in unfilled]:
                yield f"is passed {name} by keyword, and has no such parameter; name one so"
    for parameter in unfilled:
        if parameter.default is None and parameter.name not in named:
            yield f"requires {parameter.name}, which is never passed by that name; rename it or drop it"


def _drifts(schema: Schema, kernel: PythonKernel) -> Iterator[str]:
    """What makes some calls raise, or go wrong in silence."""
    arguments = schema.arguments or ()
    placed = [argument for argument in arguments if not argument.keyword_only]
    by_name = {parameter.name: parameter for parameter in kernel.parameters}
    by_place = dict(zip(placed, _positional(kernel), strict=False))
    for argument in arguments:
        parameter = by_name.get(argument.name) if argument.keyword_only else by_place.get(argument)
        if parameter is None and not _takes_rest(kernel):
            yield f"does not take {argument.name}, so a call that gives it raises TypeError; add it"
        if parameter is None or argument.default is None:
            continue
        mend = f"write {parameter.name}={argument.default}"
        if parameter.default is None:
            yield f"requires {parameter.name}, so a call that leaves it at its default raises; {mend}"
        elif _differ(argument.default, own := kernel.file.text(parameter.default)):
            yield f"gets its own default {own} whenever {argument.name} is {argument.default}; {mend}"
    names = [argument.name for argument in by_place]
    taken = [parameter.name for parameter in by_place.values()]
    if names != taken and sorted(names) == sorted(taken):
        yield f"takes ({', '.join(taken)}), but is passed ({', '.join(names)}) in that order; reorder them"
    for returned in _returned(kernel):
        count = _count_of(returned, kernel.file)
        is_plain = all(result.type != "..." and "[" not in result.type for result in schema.returns)
        is_counted = (
            count is not None
            and is_plain
            and (len(schema.returns) != 1 or schema.returns[0].type == "Tensor")
        )
        if is_counted and count != len(schema.returns):
            line = returned.start_point.row + 1
            yield f"returns {count} on line {line}, but the schema has {len(schema.returns)} results"


def _differ(first: str, second: str) -> bool:
    """Only between literals of one kind: a schema's `int[2] x=1` means a list, and None may mean anything."""
    with suppress(ValueError, SyntaxError, RecursionError, TypeError):
        one, other = ast.literal_eval(first), ast.literal_eval(second)
        return all(isinstance(each, int | float | str) for each in (one, other)) and one != other
    return False


def _returned(kernel: PythonKernel) -> Iterator[Syntax]:
    inside = descendants(kernel.definition.node, SCOPES) if kernel.definition else ()
    return (bare(value) for node in inside if node.type == "return_statement" for value in parts(node))


def _count_of(value: Syntax, file: PythonFile) -> int | None:
    if value.type in ("tuple", "expression_list"):
        items = parts(value)
        return None if len(items) < 2 or any("splat" in item.type for item in items) else len(items)
    is_tensor = value.type == "call" and _MAKES_A_TENSOR.fullmatch(
        file.text(value.children[0]).rpartition(".")[2]
    )
    return 1 if is_tensor else None


def needless_fakes(context: TorchContext) -> Iterator[Finding]:
    """`register_fake` refuses an operator that already has a kernel for tensors without data."""
    by_operator: dict[str, list[Registered]] = {}
    for registered in context.registry.registered:
        if not registered.operator.native:
            by_operator.setdefault(registered.operator.qualified, []).append(registered)
    for name, registrations in by_operator.items():
        edges = [registered.edge for registered in registrations]
        fakes = [edge for edge in edges if edge.key == FAKE and _is_refusable(context, edge)]
        is_custom = CUSTOM_OP in registrations[0].operator.tags
        for fake in fakes[-1:]:
            rivals = [e for e in edges if e.key in ("Meta", IMPLICIT) or (e in fakes[:-1] and not is_custom)]
            for rival in [edge for edge in rivals if _is_always_there(context, edge, fake)][:1]:
                message = (
                    f"{name} is given a fake, but already has a {role(rival.key)} from {cited(rival)}, "
                    "so the import raises; remove one of them"
                )
                doubt = (
                    conditional(rival.clauses[-1][1:])
                    if rival.clauses
                    else "later releases let a fake override it"
                )
                yield finding(cited(fake), "conflicting-fake", name, message, doubt=doubt)


def _is_refusable(context: TorchContext, fake: Edge) -> bool:
    file, line = context.python_file(fake.tree, fake.file or ""), fake.line or 1
    text = " ".join(context.lines(fake.tree, fake.file or "")[line - 1 : line + 2])
    asks_first = any(map(_ASKS_THE_DISPATCHER.search, file.guards(line)))
    # It may also ask in a wrapper of its own.
    asks_first |= context.has_text(fake.tree, fake.file or "", "_dispatch_has_kernel")
    return bool(_FAKE_REGISTRARS.search(text)) and "allow_override" not in text and not asks_first


def _is_always_there(context: TorchContext, rival: Edge, fake: Edge) -> bool:
    if not (rival.file or "").endswith(".py"):
        return True
    # Two arms of one `if` have the same guard, and two files may be two backends'.
    guards = context.python_file(rival.tree, rival.file or "").guards(rival.line or 1)
    return not guards and (rival.key != FAKE or rival.file == fake.file)
