"""The two YAML files as immutable records."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

BACKENDS = ("CPU", "CUDA")
IMPLICIT = "CompositeImplicitAutograd"
DISPATCH_KEYS = (*BACKENDS, "CompositeExplicitAutograd", IMPLICIT)
TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory")
CPP_TYPES = {
    "Tensor": "const at::Tensor&",
    "Scalar": "const at::Scalar&",
    "int": "int64_t",
    "int[]": "at::IntArrayRef",
    "float": "double",
    "bool": "bool",
    "ScalarType": "at::ScalarType",
    "Layout": "at::Layout",
    "Device": "at::Device",
}

_FIELDS = {"func", "variants", "dispatch", "structured", "structured_inherits", "structured_delegate"}
_SCHEMA = re.compile(r"(\w+)(?:\.(\w+))?\((.*)\) -> (Scalar|Tensor(?:\(a!?\))?)")
_ARGUMENT = re.compile(r"(\w+(?:\[\d*\])?)(\(a!?\))?(\?)? (\w+)(?:=(\S+))?")


class SchemaError(Exception):
    """A YAML entry that code cannot be generated for."""


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    optional: bool = False
    mutable: bool = False
    default: str | None = None
    keyword_only: bool = False


@dataclass(frozen=True)
class Operator:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: str
    variants: tuple[str, ...]
    # Dispatch key to kernel name. A delegating operator has those of its out= form.
    dispatch: dict[str, str]
    structured: bool
    structured_inherits: str
    structured_delegate: str | None

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def cpp_name(self) -> str:
        return self.full_name.replace(".", "_")

    @property
    def tensors(self) -> list[str]:
        return [argument.name for argument in self.arguments if argument.type == "Tensor"]

    @property
    def written(self) -> Argument | None:
        return next((argument for argument in self.arguments if argument.mutable), None)

    @property
    def is_out(self) -> bool:
        return self.written is not None and self.written.keyword_only

    @property
    def is_inplace(self) -> bool:
        return self.written is not None and not self.is_out

    @property
    def is_view(self) -> bool:
        return self.returns == "Tensor(a)"

    @property
    def has_options(self) -> bool:
        return set(TENSOR_OPTIONS) <= {argument.name for argument in self.arguments}


@dataclass(frozen=True)
class Derivative:
    # Such as AddBackward0.
    node: str
    operator: Operator
    # Tensor argument to C++ expression.
    formulas: dict[str, str]


def read_operators(path: Path) -> dict[str, Operator]:
    operators: dict[str, Operator] = {}
    for entry in yaml.safe_load(path.read_bytes()):
        try:
            operator = _parse_operator(entry)
            if operator.full_name in operators:
                raise SchemaError("declared twice")
        except SchemaError as error:
            raise SchemaError(f"{path.name}: {entry.get('func')}: {error}") from None
        operators[operator.full_name] = operator
    for name, operator in operators.items():
        if operator.structured_delegate:
            out = operators.get(operator.structured_delegate)
            if out is None or not out.structured:
                raise SchemaError(f"{path.name}: {name}: {operator.structured_delegate} is not structured")
            operators[name] = replace(operator, dispatch=out.dispatch)
    return operators


def read_derivatives(path: Path, operators: dict[str, Operator]) -> dict[str, Derivative]:
    derivatives: dict[str, Derivative] = {}
    for entry in yaml.safe_load(path.read_bytes()):
        name = entry.pop("name").partition("(")[0]
        if name not in operators:
            raise SchemaError(f"{path.name}: {name}: no such operator")
        operator = operators[name]
        if list(entry) != operator.tensors:
            raise SchemaError(f"{path.name}: {name}: expected formulas for {', '.join(operator.tensors)}")
        earlier = sum(other.operator.name == operator.name for other in derivatives.values())
        node = f"{operator.name.title().replace('_', '')}Backward{earlier}"
        derivatives[name] = Derivative(node, operator, entry)
    return derivatives


def _parse_operator(entry: dict[str, Any]) -> Operator:
    if unknown := entry.keys() - _FIELDS:
        raise SchemaError(f"unknown field {min(unknown)}")
    schema = _SCHEMA.fullmatch(entry.get("func", ""))
    if not schema:
        raise SchemaError("expected `name.overload(arguments) -> Tensor or Scalar`")
    name, overload, arguments, returns = schema.groups("")
    dispatch = {key: kernel for keys, kernel in entry.get("dispatch", {}).items() for key in _split(keys)}
    if unknown := dispatch.keys() - set(DISPATCH_KEYS):
        raise SchemaError(f"unknown dispatch key {min(unknown)}")
    operator = Operator(
        name,
        overload,
        _parse_arguments(arguments),
        returns,
        tuple(_split(entry.get("variants", "function"))),
        dispatch,
        entry.get("structured", False),
        entry.get("structured_inherits", "impl::MetaBase"),
        entry.get("structured_delegate"),
    )
    default_kernel = f"{name}_out" if operator.is_out else name
    return operator if dispatch else replace(operator, dispatch={IMPLICIT: default_kernel})


def _parse_arguments(text: str) -> tuple[Argument, ...]:
    arguments = []
    keyword_only = False
    for item in _split(text):
        if item == "*":
            keyword_only = True
            continue
        match = _ARGUMENT.fullmatch(item)
        if not match or (type_name := re.sub(r"\[\d+\]", "[]", match[1])) not in CPP_TYPES:
            raise SchemaError(f"cannot handle the argument `{item}`")
        arguments.append(
            Argument(match[4], type_name, bool(match[3]), match[2] == "(a!)", match[5], keyword_only)
        )
    return tuple(arguments)


def _split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
