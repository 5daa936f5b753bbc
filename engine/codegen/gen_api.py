"""The C++ entry points: at::_ops, at:: functions, Tensor methods and torch:: factories."""

from codegen import cpp
from codegen.model import Operator


def operator_declaration(operator: Operator) -> str:
    returns, parameters = cpp.return_type(operator), cpp.parameters(operator.arguments)
    members = [
        f"using schema = {returns}({parameters});",
        f"static {returns} call({parameters});",
        f"static {returns} redispatch(c10::DispatchKeySet ks, {parameters});",
    ]
    return cpp.block(f"struct {operator.cpp_name}", members, ";")


def operator_definition(operator: Operator) -> str:
    returns, parameters = cpp.return_type(operator), cpp.parameters(operator.arguments)
    name, values = operator.cpp_name, cpp.names(operator.arguments)
    entry = f'c10::Dispatcher::singleton().findOrRegisterName("aten::{operator.full_name}")'
    handle = f"static const c10::TypedOperatorHandle<schema> op({entry});"
    call = cpp.block(f"{returns} {name}::call({parameters})", [handle, f"return op.call({values});"])
    redispatch = cpp.block(
        f"{returns} {name}::redispatch(c10::DispatchKeySet ks, {parameters})",
        [handle, f"return op.redispatch(ks, {values});"],
    )
    return f"{call}\n\n{redispatch}"


def function_definition(operator: Operator) -> str:
    return cpp.block(_function_head(operator), [f"return {cpp.dispatcher_call(operator)};"])


def factory_definition(operator: Operator) -> str:
    call = f"at::{operator.name}({cpp.names(cpp.public_arguments(operator))})"
    body = [
        f"at::Tensor result = {call};",
        "result.requires_grad_(options.requires_grad());",
        "return result;",
    ]
    return cpp.block(_function_head(operator), body)


def method_declaration(operator: Operator) -> str:
    parameters = cpp.parameters(cpp.public_arguments(operator)[1:], defaults=True)
    return f"{cpp.return_type(operator)} {operator.name}({parameters}) const;"


def method_definition(operator: Operator) -> str:
    parameters = cpp.parameters(cpp.public_arguments(operator)[1:])
    head = f"inline {cpp.return_type(operator)} Tensor::{operator.name}({parameters}) const"
    return cpp.block(head, [f"return {cpp.dispatcher_call(operator, 'const_cast<Tensor&>(*this)')};"])


def _function_head(operator: Operator) -> str:
    parameters = cpp.parameters(cpp.public_arguments(operator), defaults=True)
    return f"inline {cpp.return_type(operator)} {cpp.public_name(operator)}({parameters})"
