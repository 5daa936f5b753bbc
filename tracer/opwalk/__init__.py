"""Follow a call through a tensor framework, from the Python name to the kernel."""

import sys

if sys.platform == "win32":
    sys.exit("opwalk does not run on Windows itself. Install it inside WSL (`wsl --install`).")

from opwalk.api.index import Index
from opwalk.api.workspace import installed_source, open_index
from opwalk.base.errors import AmbiguousError, InputError, NotFoundError, OpwalkError
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.findings import Coverage, Finding, Report, Severity
from opwalk.base.model import Definition, DispatchTable, Edge, Graph, Node, Place, TableRow, Tree

__all__ = [
    "AmbiguousError",
    "Coverage",
    "Definition",
    "DispatchTable",
    "Edge",
    "Entry",
    "Explanation",
    "ExplanationKind",
    "Finding",
    "Graph",
    "Index",
    "InputError",
    "Node",
    "NotFoundError",
    "OpwalkError",
    "Place",
    "Report",
    "Section",
    "Severity",
    "TableRow",
    "Tree",
    "installed_source",
    "open_index",
]
