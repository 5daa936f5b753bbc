"""Follow a call through a tensor framework, from the Python name to the kernel."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if sys.platform == "win32":
    sys.exit("opwalk does not run on Windows itself. Install it inside WSL (`wsl --install`).")

if TYPE_CHECKING:
    from opwalk.api.index import Index
    from opwalk.api.running import load_recording
    from opwalk.api.workspace import installed_source, open_index
    from opwalk.base.changes import (
        AffectedTest,
        Change,
        DeviceCoverage,
        Difference,
        Impact,
        Parting,
        Reached,
        Support,
    )
    from opwalk.base.errors import AmbiguousError, InputError, NotFoundError, NotReachedError, OpwalkError
    from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
    from opwalk.base.findings import Coverage, Finding, Report, Severity
    from opwalk.base.model import (
        Definition,
        DispatchTable,
        Edge,
        Failure,
        Graph,
        Node,
        Place,
        Result,
        TableRow,
        Tree,
    )
    from opwalk.base.profile import Profile
    from opwalk.base.recording import Recording
    from opwalk.base.run import Run, Step
else:
    # Each is imported when first used, since every command starts by importing this package.
    _HOMES = {
        "api.index": ("Index",),
        "api.running": ("load_recording",),
        "api.workspace": ("installed_source", "open_index"),
        "base.changes": (
            *("AffectedTest", "Change", "DeviceCoverage", "Difference"),
            *("Impact", "Parting", "Reached", "Support"),
        ),
        "base.errors": ("AmbiguousError", "InputError", "NotFoundError", "NotReachedError", "OpwalkError"),
        "base.explanation": ("Entry", "Explanation", "ExplanationKind", "Section"),
        "base.findings": ("Coverage", "Finding", "Report", "Severity"),
        "base.model": (
            *("Definition", "DispatchTable", "Edge", "Failure", "Graph"),
            *("Node", "Place", "Result", "TableRow", "Tree"),
        ),
        "base.profile": ("Profile",),
        "base.recording": ("Recording",),
        "base.run": ("Run", "Step"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"opwalk.{module}"), name)
        raise AttributeError(f"module 'opwalk' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AffectedTest",
    "AmbiguousError",
    "Change",
    "Coverage",
    "Definition",
    "DeviceCoverage",
    "Difference",
    "DispatchTable",
    "Edge",
    "Entry",
    "Explanation",
    "ExplanationKind",
    "Failure",
    "Finding",
    "Graph",
    "Impact",
    "Index",
    "InputError",
    "Node",
    "NotFoundError",
    "NotReachedError",
    "OpwalkError",
    "Parting",
    "Place",
    "Profile",
    "Reached",
    "Recording",
    "Report",
    "Result",
    "Run",
    "Section",
    "Severity",
    "Step",
    "Support",
    "TableRow",
    "Tree",
    "installed_source",
    "load_recording",
    "open_index",
]
