"""Follow a call through a tensor framework, from the Python name to the kernel."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if sys.platform == "win32":
    sys.exit("opwalk does not run on Windows itself. Install it inside WSL (`wsl --install`).")

if TYPE_CHECKING:
    from opwalk.api.index import Index
    from opwalk.api.workspace import installed_source, open_index
    from opwalk.base.errors import AmbiguousError, InputError, NotFoundError, NotReachedError, OpwalkError
    from opwalk.base.findings import Finding, Report
    from opwalk.base.model import (
        Definition,
        DispatchTable,
        Edge,
        Failure,
        Graph,
        Node,
        Result,
        TableRow,
        Tree,
    )
else:
    # Each is imported when first used, since every command starts by importing this package.
    _HOMES = {
        "api.index": ("Index",),
        "api.workspace": ("installed_source", "open_index"),
        "base.errors": ("AmbiguousError", "InputError", "NotFoundError", "NotReachedError", "OpwalkError"),
        "base.findings": ("Finding", "Report"),
        "base.model": (
            *("Definition", "DispatchTable", "Edge", "Failure", "Graph"),
            *("Node", "Result", "TableRow", "Tree"),
        ),
    }

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"opwalk.{module}"), name)
        raise AttributeError(f"module 'opwalk' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AmbiguousError",
    "Definition",
    "DispatchTable",
    "Edge",
    "Failure",
    "Finding",
    "Graph",
    "Index",
    "InputError",
    "Node",
    "NotFoundError",
    "NotReachedError",
    "OpwalkError",
    "Report",
    "Result",
    "TableRow",
    "Tree",
    "installed_source",
    "open_index",
]
