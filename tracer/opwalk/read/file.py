"""Chooses the reader for a file."""

from opwalk import profile
from opwalk.read.cpp.macros import HeaderMacros
from opwalk.read.cpp.reader import read_cpp
from opwalk.read.derivatives import read_derivatives
from opwalk.read.facts import Facts
from opwalk.read.native_functions import read_native_functions
from opwalk.read.python.reader import read_python


def read_file(path: str, text: str, module: str, macros: HeaderMacros) -> Facts:
    """`module` is a Python file's dotted name. Broken YAML raises, and so may a file past a limit."""
    if path.endswith(profile.SCHEMA_FILE):
        return read_native_functions(path, text)
    if path.endswith(profile.DERIVATIVES_FILE):
        return read_derivatives(path, text)
    return read_python(path, text, module) if path.endswith(".py") else read_cpp(path, text, macros)
