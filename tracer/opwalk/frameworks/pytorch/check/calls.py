"""The rule that Python calls an operator with arguments that one of its schemas takes."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.base.model import EdgeKind, Place
from opwalk.base.names import last_part, without_overload
from opwalk.features.check.findings import conditional, finding
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import FRAMEWORK_NAMESPACES, TorchContext
from opwalk.frameworks.pytorch.check.wording import spelled
from opwalk.frameworks.pytorch.devices import IMPLICIT
from opwalk.frameworks.pytorch.read.facts import CUSTOM_OP, Operator
from opwalk.frameworks.pytorch.read.schema import Argument, Schema
from opwalk.link.symbols import operator_id
from opwalk.read.python.lowering import last_name

_THROUGH_OPS = re.compile(r"\bops\.\w+\.(\w+)(?:\.\w+)?\s*\(")
_MAY_PROBE = re.compile(r"(?i)hasattr|version|available|fbcode|^try$")


def misfit_calls(context: TorchContext) -> Iterator[Finding]:
    for (tree, path), linked in _calling_files(context).items():
        file = context.python_file(tree, path)
        names = {found[1] for found in _THROUGH_OPS.finditer(context.text(tree, path))}
        names.update(last_part(each) for listed in linked.values() for each in listed)
        calls = list(file.calls_of(re.compile(rf"\b(?:{'|'.join(names)})(?:\.\w+)?(?=\s*\()".encode())))
        on_line = Counter(call.lineno for call in calls)
        for call in calls:
            # Two calls on a line may share a name, as `x.sum()` does with `ops.sum(x)`.
            overloads = _meant(
                context, call, linked.get(call.lineno, []) if on_line[call.lineno] == 1 else []
            )
            if not overloads or any(isinstance(each, ast.Starred) for each in call.args):
                continue
            problems = [_misfit(_schema(context, operator), call) for operator in overloads]
            if all(problems):
                guards = [guard for guard in file.guards(call.lineno) if _MAY_PROBE.search(guard)]
                yield _found(context, Place(tree, path, call.lineno), overloads, str(problems[0]), guards)


def _calling_files(context: TorchContext) -> dict[tuple[int, str], dict[int, list[str]]]:
    """For each, the operators that the index finds on its lines, through whatever alias.

    Outside a function the index has no edges. The framework's calls of its own ATen are too many to read.
    """
    store = context.store
    files: dict[tuple[int, str], dict[int, list[str]]] = {}
    for node in context.operators:
        if node.tree in context.own_trees and not node.qualified.startswith(f"{terms.OPERATOR_NAMESPACE}::"):
            for edge in store.in_edges(node.id):
                if edge.kind == EdgeKind.CALL and (edge.file or "").endswith(".py"):
                    lines = files.setdefault((edge.tree, edge.file or ""), {})
                    lines.setdefault(edge.line or 0, []).append(node.qualified)
    for tree, path in context.extension_files:
        if path.endswith(".py") and _THROUGH_OPS.search(context.text(tree, path)):
            files.setdefault((tree, path), {})
    return files


def _meant(context: TorchContext, call: ast.Call, linked: list[str]) -> list[Operator]:
    names, callee = list[str](), call.func
    while isinstance(callee, ast.Attribute):
        names.insert(0, callee.attr)
        callee = callee.value
    names.insert(0, last_name(callee))
    if names[:2] == [context.store.package, "ops"] and len(names) in (4, 5):
        namespace, name, *overload = names[2:]
    else:
        plain = [without_overload(qualified).partition("::") for qualified in linked]
        namespace, _, name = next((each for each in plain if each[2] in names[-2:]), ("", "", ""))
        overload = names[-1:] if name and names[-1] != name else []
    overloads = list(context.symbols.overloads(namespace, name))
    if overload:
        return [each for each in overloads if (each.schema.overload or "default") == overload[0]]
    # TorchScript adds overloads to the framework's names, and a computed name may be one more.
    is_open = namespace in FRAMEWORK_NAMESPACES or namespace in context.open_namespaces
    return [] if is_open and not all(CUSTOM_OP in each.tags for each in overloads) else overloads


def _schema(context: TorchContext, operator: Operator) -> Schema:
    """For `def("name", kernel)`, PyTorch numbers the kernel's parameters."""
    schema = context.schema_of(operator)
    if schema.arguments is not None or CUSTOM_OP in operator.tags:
        return schema
    edges = context.store.out_edges(operator_id(operator.qualified))
    kernels = [context.store.node(edge.target) for edge in edges if edge.key == IMPLICIT]
    if len(kernels) != 1 or not (declared := context.registry.declared(kernels[0])):
        return schema
    return schema._replace(arguments=tuple(Argument("", f"_{at}") for at in range(len(declared.parameters))))


def _misfit(schema: Schema, call: ast.Call) -> str | None:
    if schema.arguments is None or any(argument.type == "..." for argument in schema.arguments):
        return None
    placed = [argument.name for argument in schema.arguments if not argument.keyword_only]
    if len(call.args) > len(placed):
        return f"{len(call.args)} positional arguments, but it takes at most {len(placed)}"
    given = placed[: len(call.args)]
    for name in filter(None, (keyword.arg for keyword in call.keywords)):
        if name in given:
            return f"{name} both by position and by keyword"
        if name not in [argument.name for argument in schema.arguments]:
            return f"the keyword {name}, which it does not have"
        given.append(name)
    missing = [each.name for each in schema.arguments if each.default is None and each.name not in given]
    is_spread = any(keyword.arg is None for keyword in call.keywords)
    return f"no value for {missing[0]}" if missing and not is_spread else None


def _found(
    context: TorchContext, place: Place, overloads: list[Operator], problem: str, guards: list[str]
) -> Finding:
    schema = _schema(context, overloads[0])
    name = schema.qualified if len(overloads) == 1 else f"{schema.namespace}::{schema.name}"
    others = f", and fits none of its {len(overloads) - 1} other schemas" if overloads[1:] else ""
    message = f"{name} is called with {problem}{others}; its schema is {spelled(schema)}"
    doubt = f"it only runs under `{guards[0]}`" if guards else conditional(overloads[0].condition)
    return finding(place, "call-arguments", name, message, doubt=doubt)
