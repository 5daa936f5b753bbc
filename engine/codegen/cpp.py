"""How a schema is spelled in C++: once for the dispatcher and kernels, and once for people."""

from collections.abc import Iterable
from textwrap import indent

from codegen.model import CPP_TYPES, TENSOR_OPTIONS, Argument, Operator

_LITERALS = {"None": "std::nullopt", "True": "true", "False": "false"}
_SCATTERED = {"dtype": "options.dtype_opt()", "device": "options.device_opt()"}
OPTIONS = Argument("options", "TensorOptions", default="{}")


def type_of(argument: Argument) -> str:
    if argument is OPTIONS:
        return "at::TensorOptions"
    if argument.mutable:
        return "at::Tensor&"
    plain = CPP_TYPES[argument.type]
    return f"std::optional<{value_type(argument)}>" if argument.optional else plain


def value_type(argument: Argument) -> str:
    return CPP_TYPES[argument.type].removeprefix("const ").removesuffix("&")


def return_type(operator: Operator) -> str:
    return "at::Tensor&" if operator.written else "at::" + operator.returns.removesuffix("(a)")


def literal(default: str) -> str:
    return _LITERALS.get(default, default)


def parameters(arguments: Iterable[Argument], *, defaults: bool = False) -> str:
    return ", ".join(
        f"{type_of(a)} {a.name}" + (f" = {literal(a.default)}" if defaults and a.default else "")
        for a in arguments
    )


def names(arguments: Iterable[Argument]) -> str:
    return ", ".join(argument.name for argument in arguments)


def public_name(operator: Operator) -> str:
    return f"{operator.name}_out" if operator.is_out else operator.name


def public_arguments(operator: Operator) -> list[Argument]:
    """People pass `out` first, and the four tensor options as one TensorOptions."""
    arguments = sorted(operator.arguments, key=lambda argument: not argument.mutable)
    if not operator.has_options:
        return arguments
    return [OPTIONS if a.name == "dtype" else a for a in arguments if a.name not in TENSOR_OPTIONS[1:]]


def dispatcher_call(operator: Operator, self: str = "self") -> str:
    """The call that the public function or method makes."""
    spellings = {"self": self}
    if operator.has_options:
        spellings |= dict.fromkeys(TENSOR_OPTIONS, "std::nullopt") | _SCATTERED
    values = ", ".join(spellings.get(argument.name, argument.name) for argument in operator.arguments)
    return f"at::_ops::{operator.cpp_name}::call({values})"


def redispatch_call(operator: Operator, keys: str) -> str:
    return f"at::_ops::{operator.cpp_name}::redispatch({keys}, {names(operator.arguments)})"


def redispatching_kernel(operator: Operator, body: Iterable[str]) -> str:
    with_keys = f"c10::DispatchKeySet ks, {parameters(operator.arguments)}"
    return block(f"{return_type(operator)} {operator.cpp_name}({with_keys})", body)


def block(head: str, body: Iterable[str], end: str = "") -> str:
    return "\n".join([f"{head} {{".lstrip(), *(indent(line, "  ") for line in body), f"}}{end}"])


def registrations(key: str, kernels: dict[str, str]) -> str:
    lines = (f'm.impl("{operator}", TORCH_FN({kernel}));' for operator, kernel in kernels.items())
    return block(f"TORCH_LIBRARY_IMPL(aten, {key}, m)", lines)
