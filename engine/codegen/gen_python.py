"""pybind11 bindings: one overload of THPVariable_NAME for each schema."""

from collections.abc import Sequence

from codegen import cpp
from codegen.model import TENSOR_OPTIONS, Argument, Operator

# Bound by hand in python/python_variable_methods.cpp.
SKIP_PYTHON_BINDINGS = {"to", "copy_"}
_REQUIRES_GRAD = Argument("requires_grad", "bool", default="False", keyword_only=True)


def bindings_file(operators: Sequence[Operator]) -> dict[str, list[str]]:
    bound = [operator for operator in operators if operator.name not in SKIP_PYTHON_BINDINGS]
    return {
        "bindings": [_binding(operator) for operator in bound],
        "definitions": [
            _definition(operator, variant) for operator in bound for variant in operator.variants
        ],
    }


def _python_arguments(operator: Operator) -> list[Argument]:
    if not operator.has_options:
        return list(operator.arguments)
    kept = [a for a in operator.arguments if a.name in ("dtype", "device") or a.name not in TENSOR_OPTIONS]
    return kept if operator.tensors else [*kept, _REQUIRES_GRAD]


def _spread_argument(operator: Operator) -> Argument | None:
    """A list of ints that is the only positional argument may be given as separate ints."""
    positional = [a for a in operator.arguments if not a.keyword_only and a.name != "self"]
    return positional[0] if [a.type for a in positional] == ["int[]"] else None


def _binding(operator: Operator) -> str:
    arguments = _python_arguments(operator)
    public = cpp.public_arguments(operator)
    if "function" in operator.variants:
        call = f"at::{cpp.public_name(operator)}({cpp.names(public)})"
    else:
        call = f"self.{operator.name}({cpp.names(public[1:])})"
    returns = _return_type(operator)
    body = [f"{returns} result = {call};"]
    if operator.has_options:
        body.insert(0, "const at::TensorOptions options = at::TensorOptions().dtype(dtype).device(device);")
    if _REQUIRES_GRAD in arguments:
        body.append("result.requires_grad_(requires_grad);")
    head = f"static {returns} THPVariable_{operator.name}({cpp.parameters(arguments)})"
    return cpp.block(head, [*body, "return result;"])


def _return_type(operator: Operator) -> str:
    return cpp.return_type(operator).removesuffix("&")


def _definition(operator: Operator, variant: str) -> str:
    arguments = _python_arguments(operator)
    is_method = variant == "method"
    owner = "tensor_base" if is_method else "variable_functions"

    def overload(function: str, named: Sequence[Argument], *, after_star: bool = False) -> str:
        extras = ["py::is_method(tensor_base)"] if is_method else []
        for argument in named[is_method:]:
            if argument.keyword_only and not after_star:
                extras.append("py::kw_only()")
                after_star = True
            default = "py::none()" if argument.default == "None" else cpp.literal(argument.default or "")
            name = "input" if argument.name == "self" else argument.name
            extras.append(f'py::arg("{name}")' + (f" = {default}" if default else ""))
        return f'def({owner}, "{operator.name}", {", ".join([function, *extras])});'

    types = ", ".join(map(cpp.type_of, arguments))
    text = overload(f"py::overload_cast<{types}>(THPVariable_{operator.name})", arguments)
    spread = _spread_argument(operator)
    if spread is None or (operator.tensors and not is_method):
        return text
    parameters = ", ".join("py::args sizes" if a is spread else cpp.parameters([a]) for a in arguments)
    values = ", ".join("unpack_sizes(sizes)" if a is spread else a.name for a in arguments)
    forward = f"[]({parameters}) {{ return THPVariable_{operator.name}({values}); }}"
    return text + "\n" + overload(forward, [a for a in arguments if a is not spread], after_star=True)
