"""Backward nodes, and the Autograd and ADInplaceOrView kernels that build the graph from them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from codegen import cpp
from codegen.model import IMPLICIT, Derivative, Operator

# Written by hand in autograd/VariableTypeManual.cpp.
MANUAL_AUTOGRAD = {"copy_", "detach"}
# Properties of a tensor that are saved without the tensor: their type, and how to read them.
_PROPERTIES = {"sizes": ("at::DimVector", "sizes().vec()"), "options": ("at::TensorOptions", "options()")}


class _Saved(NamedTuple):
    """A value from the forward call that a formula needs."""

    name: str
    type: str
    value: str


def variable_type_file(
    operators: Sequence[Operator], derivatives: dict[str, Derivative]
) -> dict[str, list[str]]:
    wrapped = [
        operator
        for operator in operators
        if operator.tensors
        and IMPLICIT not in operator.dispatch
        and operator.full_name not in MANUAL_AUTOGRAD
    ]
    aliasing = [operator for operator in wrapped if operator.written or operator.is_view]
    return {
        "nodes": [_node(derivative) for derivative in derivatives.values()],
        "autograd_kernels": [_autograd_kernel(op, _derivative_for(op, derivatives)) for op in wrapped],
        "autograd_registrations": [
            cpp.registrations("Autograd", {op.full_name: op.cpp_name for op in wrapped})
        ],
        "inplace_or_view_kernels": [_inplace_or_view_kernel(operator) for operator in aliasing],
        "inplace_or_view_registrations": [
            cpp.registrations("ADInplaceOrView", {op.full_name: op.cpp_name for op in aliasing})
        ],
    }


def _derivative_for(operator: Operator, derivatives: dict[str, Derivative]) -> Derivative | None:
    functional = operator.name.removesuffix("_") + operator.full_name.removeprefix(operator.name)
    return derivatives.get(operator.full_name) or derivatives.get(functional)


def _analyse(formula: str, operator: Operator) -> tuple[str, list[_Saved]]:
    """The formula as the node evaluates it, and what must be saved for that."""
    saved = []
    for argument in operator.arguments:
        name = argument.name
        for attribute, (type_name, read) in _PROPERTIES.items():
            formula, uses = re.subn(rf"\b{name}\.{attribute}\(\)", f"{name}_{attribute}", formula)
            if uses:
                saved.append(_Saved(f"{name}_{attribute}", type_name, f"{name}.{read}"))
        if not re.search(rf"(?<![\w.]){name}\b", formula):
            continue
        if argument.type == "Tensor":
            formula = re.sub(rf"(?<![\w.]){name}\b", f"{name}_.unpack(*this)", formula)
            saved.append(_Saved(f"{name}_", "SavedVariable", name))
        elif argument.type == "int[]":
            saved.append(_Saved(name, "at::DimVector", f"{name}.vec()"))
        else:
            saved.append(_Saved(name, cpp.type_of(argument).removeprefix("const ").removesuffix("&"), name))
    return formula, saved


def _node(derivative: Derivative) -> str:
    body = [f"variable_list grads({len(derivative.formulas)});"]
    members: dict[str, str] = {}
    for index, source in enumerate(derivative.formulas.values()):
        formula, saved = _analyse(source, derivative.operator)
        body.append(cpp.block(f"if (should_compute_output({index}))", [f"grads[{index}] = {formula};"]))
        members |= {item.name: item.type for item in saved}
    releases = [
        f"{name}.reset_data();" for name, type_name in members.items() if type_name == "SavedVariable"
    ]
    return cpp.block(
        f"struct {derivative.node} : Node",
        [
            cpp.block("variable_list apply(const Variable& grad) override", [*body, "return grads;"]),
            f'std::string name() const override {{ return "{derivative.node}"; }}',
            *([cpp.block("void release_variables() override", releases)] if releases else []),
            *(f"{type_name} {name}{{}};" for name, type_name in members.items()),
        ],
        ";",
    )


def _make_node(operator: Operator, derivative: Derivative | None, inputs: str) -> list[str]:
    node = f"generated::{derivative.node}>(" if derivative else f'NotImplemented>("aten::{operator.name}"'
    lines = [f"auto node = std::make_shared<{node});", f"node->next_edges = collect_next_edges({inputs});"]
    for index, formula in enumerate(derivative.formulas.values() if derivative else ()):
        saves = []
        for item in _analyse(formula, operator)[1]:
            # An in-place operator is about to overwrite `self`.
            value = "self.detach().clone()" if operator.is_inplace and item.value == "self" else item.value
            saves.append(f"node->{item.name} = {item.type}({value});")
        if saves:
            lines.append(cpp.block(f"if (node->should_compute_output({index}))", saves))
    return [*lines, "grad_fn = node;"]


def _autograd_kernel(operator: Operator, derivative: Derivative | None) -> str:
    inputs = "{" + ", ".join(operator.tensors) + "}"
    below = "Autograd" if operator.written or operator.is_view else "ADInplaceOrView"
    guard = f"const at::AutoDispatchBelow{below} guard;"
    call = cpp.redispatch_call(operator, "ks & c10::after_autograd_keyset")
    if operator.returns == "Scalar":
        return cpp.redispatching_kernel(operator, [guard, f"return {call};"])
    body = [f"const bool requires_grad = compute_requires_grad({inputs});"]
    if operator.is_out:
        problem = f"{operator.name}(): functions with out= arguments don't support automatic differentiation"
        body += [f'TORCH_CHECK(!requires_grad, "{problem}");', guard, f"return {call};"]
        return cpp.redispatching_kernel(operator, body)
    if operator.is_inplace:
        body.append("check_inplace(self, requires_grad);")
    body += [
        "std::shared_ptr<Node> grad_fn;",
        cpp.block("if (requires_grad)", _make_node(operator, derivative, inputs)),
        guard,
        f"{cpp.return_type(operator)} result = {call};",
        f"{'rebase' if operator.is_inplace else 'set'}_history(result, grad_fn);",
        "return result;",
    ]
    return cpp.redispatching_kernel(operator, body)


def _inplace_or_view_kernel(operator: Operator) -> str:
    call = cpp.redispatch_call(operator, "ks & c10::after_ADInplaceOrView_keyset")
    note = (
        "increment_version(result)"
        if operator.written
        else "as_view(self, result, /*is_differentiable=*/true)"
    )
    body = [
        "const at::AutoDispatchBelowADInplaceOrView guard;",
        f"{cpp.return_type(operator)} result = {call};",
        f"torch::autograd::{note};",
        "return result;",
    ]
    return cpp.redispatching_kernel(operator, body)
