"""Declarations of the hand-written kernels, and the wrappers that register them with the dispatcher."""

from collections.abc import Sequence
from dataclasses import replace

from codegen import cpp
from codegen.model import Operator, SchemaError


def meta_declarations(operators: Sequence[Operator]) -> list[str]:
    declarations = []
    for out in (operator for operator in operators if operator.structured):
        functional = _functional_form(out, operators)
        head = f"struct structured_{functional.cpp_name} : at::{out.structured_inherits}"
        declarations.append(cpp.block(head, [f"void meta({cpp.parameters(functional.arguments)});"], ";"))
    return declarations


def native_declarations(operators: Sequence[Operator]) -> list[str]:
    declarations = []
    for operator in (operator for operator in operators if not operator.structured_delegate):
        for kernel in dict.fromkeys(operator.dispatch.values()):
            if operator.structured:
                base = f"meta::structured_{_functional_form(operator, operators).cpp_name}"
                parameters = cpp.parameters(replace(a, mutable=False) for a in operator.arguments)
                declaration = cpp.block(f"struct structured_{kernel} : {base}", [f"void impl({parameters});"])
            else:
                declaration = f"{cpp.return_type(operator)} {kernel}({cpp.parameters(operator.arguments)})"
            declarations.append(declaration + ";")
    return declarations


def registration_file(operators: Sequence[Operator], key: str) -> dict[str, list[str]]:
    registered = [operator for operator in operators if key in operator.dispatch]
    return {
        "wrappers": [_wrapper(operator, key) for operator in registered],
        "registrations": [
            cpp.registrations(key, {op.full_name: _wrapper_name(op, key) for op in registered})
        ],
    }


def backend_select_file(operators: Sequence[Operator]) -> dict[str, list[str]]:
    factories = [operator for operator in operators if operator.has_options]
    return {
        "wrappers": [_backend_select(operator) for operator in factories],
        "registrations": [
            cpp.registrations("BackendSelect", {op.full_name: op.cpp_name for op in factories})
        ],
    }


def _functional_form(out: Operator, operators: Sequence[Operator]) -> Operator:
    for operator in operators:
        if operator.structured_delegate == out.full_name and not operator.written:
            return operator
    raise SchemaError(f"{out.full_name} is structured, but no functional operator delegates to it")


def _wrapper_name(operator: Operator, key: str) -> str:
    return f"wrapper_{key}_{operator.cpp_name}"


def _wrapper(operator: Operator, key: str) -> str:
    head = f"{cpp.return_type(operator)} {_wrapper_name(operator, key)}({cpp.parameters(operator.arguments)})"
    kernel = operator.dispatch[key]
    if not (operator.structured or operator.structured_delegate):
        return cpp.block(head, [f"return at::native::{kernel}({cpp.names(operator.arguments)});"])
    inputs = cpp.names(operator.arguments[:-1] if operator.is_out else operator.arguments)
    written = operator.written
    resizable = cpp.literal(str(operator.is_out))
    body = [
        f"at::native::structured_{kernel} op;",
        *([f"op.provide_output({written.name}, /*resizable=*/{resizable});"] if written else []),
        f"op.meta({inputs});",
        f"op.impl({inputs}, op.maybe_get_output());",
        f"return {written.name if written else 'op.maybe_get_output()'};",
    ]
    return cpp.block(head, body)


def _backend_select(operator: Operator) -> str:
    keys = "(ks & c10::DispatchKeySet::after(c10::DispatchKey::BackendSelect)) | backend"
    body = [
        "const at::AutoDispatchBelowADInplaceOrView guard;",
        "const c10::DispatchKeySet backend{c10::computeDispatchKey(device ? device->type() : at::kCPU)};",
        f"return {cpp.redispatch_call(operator, keys)};",
    ]
    return cpp.redispatching_kernel(operator, body)
