"""Names the Python frames that the child reports."""

import re
import sys

from opwalk.base.model import NodeKind
from opwalk.features.live.recording import Frame

# Builtins live in private modules and classes, and are known by other names.
_PUBLIC_NAMES = [
    (re.compile(r"\w+\._C\._?TensorBase\.|\w+\.(?:_tensor|_C)\.Tensor\."), "Tensor."),
    (re.compile(r"(\w+)\._C\._(linalg|fft|special|sparse|nested)\.(?:\2_)?"), r"\1.\2."),
    (re.compile(r"reftensor\._C\.(_VariableFunctions\.)?|reftensor\._VariableFunctions\."), "reftensor."),
]
_MODULE_CALL = ("_wrapped_call_impl", "_call_impl", "__getattr__", "decorate_context")


def python_frame(kind: str, module: str, name: str, file: str, line: int | None) -> Frame:
    if kind == "operator":
        return Frame(NodeKind.OPERATOR, name.partition("::")[2], name)
    qualified = name if module in ("__main__", "") else f"{module}.{name}"
    for pattern, public in _PUBLIC_NAMES:
        if match := pattern.match(qualified):
            qualified = match.expand(public) + qualified[match.end() :]
    last = name.rpartition(".")[2]
    standard = module.partition(".")[0] in sys.stdlib_module_names
    plumbing = standard or last.startswith("<") or (module.startswith("torch.") and last in _MODULE_CALL)
    return Frame(NodeKind.PYTHON, last, qualified, library=module, file=file, line=line, plumbing=plumbing)


def is_users_code(frame: Frame) -> bool:
    """Python that is neither the framework's nor another installed package's."""
    installed = "-packages/" in frame.file or frame.library.partition(".")[0] in ("torch", "reftensor")
    return frame.kind == "python" and not frame.plumbing and not installed
