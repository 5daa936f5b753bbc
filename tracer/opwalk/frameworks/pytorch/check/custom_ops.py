"""The schema that `custom_op` makes of a function, and why it would refuse to make one."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from opwalk.frameworks.pytorch.read.schema import Argument, Schema, SchemaError, parse_schema
from opwalk.read.python.lowering import Definition, Parameter, ParameterKind, last_name

UNKNOWN_TYPE = "?"
_NO_TENSORS = frozenset({"int", "float", "bool", "str", "dtype", "device", "Number"})


class Made(NamedTuple):
    schema: Schema  # its types only tell tensors, lists of them and the rest apart
    refusal: str | None = None
    is_written: bool = False  # as `schema=`, so the function may disagree with it
    knows_writes: bool = True


def made_by(function: Definition, line: int, named: Schema) -> Made | None:
    """`line` is the decorator's. None if it is not the function itself that the decorator is given."""
    call = function.decorator_list[-1] if function.decorator_list else None
    if (
        not isinstance(call, ast.Call)
        or call.lineno != line
        or last_name(call.func) not in ("custom_op", "triton_op")
    ):
        return None
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    if "mutates_args" not in given or None in given:
        return None  # a project's own decorator
    if "schema" in given:
        with suppress(SchemaError):
            if isinstance(text := getattr(given["schema"], "value", None), str):
                return Made(parse_schema(named.local_name + text, named.namespace), is_written=True)
        return None
    written = _written(given["mutates_args"])
    arguments = tuple(_argument(function, parameter, written or ()) for parameter in function.parameters)
    returns = _returns(function.returns)
    schema = named._replace(arguments=arguments, returns=returns, text="")
    return Made(
        schema, next(_refusals(function, arguments, written or ()), None), knows_writes=written is not None
    )


def _written(listed: ast.expr) -> list[str] | None:
    """None if it is computed, or "unknown"."""
    if isinstance(listed, ast.List | ast.Tuple | ast.Set):
        names = [item.value for item in listed.elts if isinstance(item, ast.Constant)]
        return [str(name) for name in names] if len(names) == len(listed.elts) else None
    if isinstance(listed, ast.Constant):
        return None if listed.value == "unknown" else [f"the string {listed.value!r}"]
    return None if any(isinstance(inner, ast.Name) for inner in ast.walk(listed)) else []


def _argument(function: Definition, parameter: Parameter, written: Sequence[str]) -> Argument:
    text = function.source.text
    annotation = text(parameter.annotation).strip("\"'") if parameter.annotation else ""
    kind = annotation.rpartition(".")[2] if annotation.rpartition(".")[2] in _NO_TENSORS else UNKNOWN_TYPE
    if "Tensor" in annotation:
        kind = "Tensor[]" if any(word in annotation for word in ("List", "list", "Sequence")) else "Tensor"
    default = text(parameter.default) if parameter.default else None
    alias = "a!" if parameter.name in written else None
    return Argument(kind, parameter.name, default, alias, parameter.kind == ParameterKind.KEYWORD)


def _returns(annotation: ast.expr | None) -> tuple[Argument, ...]:
    if isinstance(annotation, ast.Constant) and annotation.value is None:
        return ()
    items = [annotation]
    if isinstance(annotation, ast.Subscript) and last_name(annotation.value).lower() == "tuple":
        items = list(annotation.slice.elts) if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]
    elif last_name(annotation) != "Tensor":
        return (Argument("...", ""),)
    return tuple(Argument("Tensor" if last_name(item) == "Tensor" else UNKNOWN_TYPE, "") for item in items)


def _refusals(function: Definition, arguments: tuple[Argument, ...], written: Sequence[str]) -> Iterator[str]:
    for parameter, argument in zip(function.parameters, arguments, strict=True):
        if parameter.kind == ParameterKind.REST:
            yield f"it cannot take *{parameter.name}"
        elif not parameter.annotation:
            yield f"{parameter.name} has no type annotation"
        elif argument.is_mutable and argument.type in _NO_TENSORS:
            yield f"mutates_args names {parameter.name}, which is no tensor"
    if function.returns is None:
        yield "it has no return annotation"
    for name in written:
        if name not in [argument.name for argument in arguments]:
            yield f"mutates_args must list parameters, which {name} is not"
