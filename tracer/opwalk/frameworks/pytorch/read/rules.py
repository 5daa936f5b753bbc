"""Chooses the reader for a file."""

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.derivatives import read_derivatives
from opwalk.frameworks.pytorch.read.native_functions import read_native_functions
from opwalk.read.cpp.macros import HeaderMacros
from opwalk.read.cpp.reader import read_cpp
from opwalk.read.facts import Facts
from opwalk.read.python.reader import read_python


def read_file(path: str, text: str, module: str, macros: HeaderMacros) -> Facts:
    """`module` is a Python file's dotted name. Broken YAML raises, and so may a file past a limit."""
    if path.endswith(terms.SCHEMA_FILE):
        return read_native_functions(path, text)
    if path.endswith(terms.DERIVATIVES_FILE):
        return read_derivatives(path, text)
    return read_python(path, text, module) if path.endswith(".py") else read_cpp(path, text, macros)
