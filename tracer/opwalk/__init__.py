"""Follow a call through a tensor framework, from the Python name to the kernel."""

import sys

if sys.platform == "win32":
    sys.exit("opwalk does not run on Windows itself. Install it inside WSL (`wsl --install`).")

from opwalk.api import Index, installed_source, open_index
from opwalk.errors import AmbiguousError, InputError, NotFoundError, OpwalkError
from opwalk.model import Edge, Graph, Node, Tree
from opwalk.query.source import Definition
from opwalk.query.table import DispatchTable, TableRow

__all__ = [
    "AmbiguousError",
    "Definition",
    "DispatchTable",
    "Edge",
    "Graph",
    "Index",
    "InputError",
    "Node",
    "NotFoundError",
    "OpwalkError",
    "TableRow",
    "Tree",
    "installed_source",
    "open_index",
]
