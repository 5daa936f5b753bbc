"""Follow a call through a tensor framework, from the Python name to the kernel."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if sys.platform == "win32":
    sys.exit("opwalk does not run on Windows itself. Install it inside WSL (`wsl --install`).")

from opwalk.api.index import Index
from opwalk.api.workspace import installed_source, open_index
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

if TYPE_CHECKING:
    from opwalk.api.running import load_recording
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
    from opwalk.base.profile import Profile
    from opwalk.base.recording import Recording
    from opwalk.base.run import Run, Step
else:
    # These would slow the start of every command.
    _LATE = {
        "load_recording": "api.running",
        "Profile": "base.profile",
        **dict.fromkeys(
            ("Impact", "Reached", "AffectedTest", "Difference", "Change", "Parting"), "base.changes"
        ),
        **dict.fromkeys(("DeviceCoverage", "Support"), "base.changes"),
        "Recording": "base.recording",
        "Run": "base.run",
        "Step": "base.run",
    }

    def __getattr__(name: str) -> object:
        if name not in _LATE:
            raise AttributeError(f"module 'opwalk' has no attribute {name!r}")
        return getattr(import_module(f"opwalk.{_LATE[name]}"), name)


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
