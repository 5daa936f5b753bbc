"""`python -m codegen OUT`: fill in every template and write the results under OUT."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import indent

from codegen import gen_api, gen_autograd, gen_kernels, gen_python
from codegen.model import DISPATCH_KEYS, SchemaError, read_derivatives, read_operators


def generate(engine: Path, out: Path) -> None:
    by_name = read_operators(engine / "ATen/native/native_functions.yaml")
    derivatives = read_derivatives(engine / "autograd/derivatives.yaml", by_name)
    operators = list(by_name.values())
    methods = [operator for operator in operators if "method" in operator.variants]
    functions = [operator for operator in operators if "function" in operator.variants]
    factories = [operator for operator in functions if operator.has_options and not operator.tensors]
    files: dict[str, Mapping[str, Iterable[str]]] = {
        "ATen/Operators.h": {"declarations": map(gen_api.operator_declaration, operators)},
        "ATen/Operators.cpp": {"definitions": map(gen_api.operator_definition, operators)},
        "ATen/core/TensorBody.h": {
            "tensor_method_declarations": map(gen_api.method_declaration, methods),
            "tensor_method_definitions": map(gen_api.method_definition, methods),
        },
        "ATen/Functions.h": {"function_definitions": map(gen_api.function_definition, functions)},
        "ATen/NativeFunctions.h": {
            "meta_declarations": gen_kernels.meta_declarations(operators),
            "native_declarations": gen_kernels.native_declarations(operators),
        },
        **{f"ATen/Register{key}.cpp": gen_kernels.registration_file(operators, key) for key in DISPATCH_KEYS},
        "ATen/RegisterBackendSelect.cpp": gen_kernels.backend_select_file(operators),
        "autograd/VariableType.cpp": gen_autograd.variable_type_file(operators, derivatives),
        "autograd/variable_factories.h": {"function_definitions": map(gen_api.factory_definition, factories)},
        "python/python_torch_functions.cpp": gen_python.bindings_file(operators),
    }
    for name, pieces in files.items():
        target = Path(name)
        template = Path(
            target.parts[0], "templates", re.sub(r"^Register\w+", "RegisterDispatchKey", target.name)
        )
        text = (engine / template).read_text("utf-8")
        text = text.replace(
            "${generated_comment}", f"Generated from {template.as_posix()}. Edit that instead."
        )
        (out / target).parent.mkdir(parents=True, exist_ok=True)
        (out / target).write_text(_fill(text, pieces), "utf-8")


def _fill(template: str, pieces: Mapping[str, Iterable[str]]) -> str:
    return re.sub(r"( *)\$\{(\w+)\}", lambda match: indent("\n\n".join(pieces[match[2]]), match[1]), template)


if __name__ == "__main__":
    try:
        generate(Path(__file__).parent.parent, Path(sys.argv[1]))
    except SchemaError as error:
        sys.exit(str(error))
