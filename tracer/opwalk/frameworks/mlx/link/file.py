"""Runs every linking rule over one file."""

from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.link.conventions import MlxCallees
from opwalk.frameworks.mlx.link.functions import MlxFunctionLinker
from opwalk.frameworks.mlx.link.primitives import link_primitives
from opwalk.frameworks.mlx.link.python import MlxNames, MlxPythonLinker, shown_name
from opwalk.link.cpp.nanobind import link_bindings
from opwalk.link.cpp.signatures import Signatures
from opwalk.link.unit import Unit


def link_file(unit: Unit, signatures: Signatures) -> None:
    callees = MlxCallees(unit, signatures)
    MlxFunctionLinker(unit, callees).link()
    link_primitives(unit, callees.scopes)
    link_bindings(unit, callees, shown_name)
    if unit.facts.python_names:
        MlxPythonLinker(unit, MlxNames(unit.symbols, terms.PACKAGE), terms.TITLE).link()
