"""Runs every linking rule over one file."""

from opwalk.frameworks.pytorch.link.backends import link_backend_kernels
from opwalk.frameworks.pytorch.link.bindings import link_binding_aliases, link_generated_bindings
from opwalk.frameworks.pytorch.link.derivatives import link_derivatives
from opwalk.frameworks.pytorch.link.operators import link_operators
from opwalk.link.cpp.callees import Callees
from opwalk.link.cpp.functions import link_functions
from opwalk.link.cpp.includes import IncludeGraph
from opwalk.link.cpp.scopes import Scopes
from opwalk.link.python.edges import link_python
from opwalk.link.unit import Gap, Unit


def link_file(unit: Unit, includes: IncludeGraph) -> None:
    facts = unit.facts
    inner_usings = [using for function in facts.functions if function.body for using in function.body.usings]
    formula_usings = ["at::*"] if facts.derivatives else []
    usings = list(dict.fromkeys([*facts.usings, *inner_usings, *formula_usings]))
    callees = Callees(unit, Scopes(unit, includes, usings))
    link_functions(unit, callees)
    link_operators(unit, callees)
    link_backend_kernels(unit, callees)
    link_generated_bindings(unit)
    link_binding_aliases(unit)
    link_derivatives(unit, callees)
    link_python(unit)
    unit.gaps += [Gap("open-namespace", *found) for found in facts.open_namespaces]
    unit.gaps += [Gap("namespace", *found) for found in facts.misplaced]
