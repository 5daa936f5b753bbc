"""Derivative nodes: from an operator to its formula, and from the formula to what it calls."""

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.calls import TorchBodyLinker
from opwalk.frameworks.pytorch.link.table import Missing, TorchUnit
from opwalk.frameworks.pytorch.read.facts import Derivative
from opwalk.link.cpp.callees import Callees
from opwalk.link.symbols import node_id, operator_id
from opwalk.link.unit import Gap


def link_derivatives(unit: TorchUnit, callees: Callees) -> None:
    with_own_entry = {derivative.schema.qualified for derivative in unit.facts.derivatives}
    for derivative in unit.facts.derivatives:
        schema = derivative.schema
        if not unit.symbols.operator(schema.qualified):
            unit.gaps.append(Gap(Missing.DERIVATIVE, schema.qualified, derivative.line))
            continue
        name = derivative.node_name or f"{schema.local_name} (not differentiable)"
        identifier = unit.define(
            node_id("derivative", schema.qualified, derivative.key),
            NodeKind.DERIVATIVE,
            name,
            f"{terms.FORMULA_SCOPE.rpartition('::')[0]}::{name}",
            (derivative.line, derivative.end_line),
            signature=schema.local_name + schema.text,
        )
        key = None if derivative.key == "Default" else derivative.key
        for operator in (
            schema.qualified,
            *(o for o in _inplace_twins(unit, derivative) if o not in with_own_entry),
        ):
            unit.connect(operator_id(operator), identifier, EdgeKind.BACKWARD, derivative.line, key=key)
            if key:
                _link_own_kernel(unit, operator, key, derivative.line)
        linker = TorchBodyLinker(unit, callees, terms.FORMULA_SCOPE, derivative.body)
        linker.connect(identifier, linker.links)
        forward = TorchBodyLinker(unit, callees, terms.FORMULA_SCOPE, derivative.forward)
        for read in (linker, forward):
            for helper, step in (*read.unresolved, *read.unknown_tensor_methods):
                if not helper.startswith(f"{terms.TENSOR}::sym_"):  # the generator rewrites those
                    unit.gaps.append(
                        Gap(Missing.FORMULA, helper, read.body.steps[step].line, schema.qualified)
                    )


def _link_own_kernel(unit: TorchUnit, operator: str, key: str, line: int) -> None:
    """The generator registers a formula that is for one backend under that backend's autograd key."""
    name = f"{operator.partition('::')[2].replace('.', '_')}_{key}"
    qualified, identifier = f"torch::autograd::VariableType::{name}", node_id("wrapper", operator, key)
    unit.define(identifier, NodeKind.FUNCTION, name, qualified, (line, line), generated=True, plumbing=True)
    unit.connect(operator_id(operator), identifier, EdgeKind.DISPATCH, line, key=key)


def _inplace_twins(unit: TorchUnit, derivative: Derivative) -> list[str]:
    """`add_` has no entry of its own: it shares that of the `add` with the same arguments."""
    schema = derivative.schema
    wanted = [argument.type for argument in schema.arguments or ()]
    return [
        twin.schema.qualified
        for twin in unit.symbols.overloads(schema.namespace, f"{schema.name}_")
        if [argument.type for argument in twin.schema.arguments or ()] == wanted
    ]
