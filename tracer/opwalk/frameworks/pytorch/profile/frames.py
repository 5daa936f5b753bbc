"""Python frames, as the profiler names them: `model.py(12): forward`."""

import re
import sys

from opwalk.base.profile import Line
from opwalk.frameworks.pytorch import terms

_FRAME = re.compile(r"(.+?)\((\d{1,9})\): (.*)")
_INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages|python3\.\d+t?|Lib)/")
_OWN = {terms.PYTORCH.package, terms.ENGINE.package, "functorch", "triton", *sys.stdlib_module_names}
# The start of the names that Inductor gives the files it writes.
_GENERATED = re.compile(r"torchinductor_|(^|/)c[a-z2-7]{51}\.py$|^<(frozen|string|eval_with_key)")


def from_package(file: str) -> str:
    """`torch/optim/adam.py`, however much of its path was recorded."""
    return _INSTALLED.sub("", file.replace("\\", "/"))


def library_file(file: str) -> str:
    path = from_package(file)
    return path if path.partition("/")[0].removesuffix(".py") in _OWN or _GENERATED.search(path) else ""


def read_frame(text: str, *, is_exact: bool) -> tuple[str, Line | None] | None:
    """A library's file, or else the user's line. None for a built-in function."""
    if not (found := _FRAME.fullmatch(text)):
        return None
    file, number, function = found.groups()
    if library := library_file(file):
        return library, None
    return "", Line(file, int(number), function, is_exact)


def read_stack(text: str) -> tuple[str, Line | None]:
    """For the stack that old traces give each operator, innermost first. It has the lines of the calls."""
    inside = ""
    for file, line in filter(None, (read_frame(frame, is_exact=True) for frame in text.split(";"))):
        if line:
            return inside, line
        inside = file
    return inside, None
