"""Runs every linking rule over one file."""

from opwalk.base.traits import NodeTrait
from opwalk.frameworks.pytorch.link.backends import link_backend_kernels
from opwalk.frameworks.pytorch.link.bindings import link_binding_aliases, link_generated_bindings, shown_name
from opwalk.frameworks.pytorch.link.derivatives import link_derivatives
from opwalk.frameworks.pytorch.link.functions import TorchFunctionLinker
from opwalk.frameworks.pytorch.link.generated import TorchSignatures
from opwalk.frameworks.pytorch.link.operators import link_operators
from opwalk.frameworks.pytorch.link.python_edges import TorchPythonLinker
from opwalk.frameworks.pytorch.link.table import Missing, TorchUnit
from opwalk.link.cpp.callees import Callees
from opwalk.link.cpp.nanobind import link_bindings
from opwalk.link.unit import Gap


def link_file(unit: TorchUnit, signatures: TorchSignatures) -> None:
    facts = unit.facts
    callees = Callees(unit, signatures, ["at::*"] if facts.derivatives else [])
    TorchFunctionLinker(unit, callees).link()
    link_operators(unit, signatures)
    link_backend_kernels(unit, signatures)
    link_generated_bindings(unit)
    link_binding_aliases(unit)
    link_bindings(unit, callees, shown_name, NodeTrait.ENTERS_CPP)
    link_derivatives(unit, callees)
    if facts.python_names:
        TorchPythonLinker(unit).link()
    unit.gaps += [Gap(Missing.OPEN_NAMESPACE, *found) for found in facts.open_namespaces]
    unit.gaps += [Gap(Missing.NAMESPACE, *found) for found in facts.misplaced]
    unit.gaps += map(Gap._make, facts.remarks)
    for operator in facts.operators:
        schema = operator.schema
        namesakes = unit.symbols.overloads(schema.namespace, schema.name)
        if sum(other.qualified == schema.qualified for other in namesakes) > 1:
            unit.gaps.append(
                Gap(Missing.RIVAL_SCHEMA, schema.qualified, operator.line, condition=operator.condition)
            )
