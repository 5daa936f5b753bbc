"""Chooses the reader for a file. Errors are raised in the same ways in every framework."""

from opwalk.files.listing import CPP_SUFFIXES
from opwalk.read.raises.cpp import cpp_raises
from opwalk.read.raises.python import python_raises
from opwalk.read.raises.sites import Raise


def read_raises(path: str, text: str) -> list[Raise]:
    if path.endswith(".py"):
        return python_raises(text)
    return cpp_raises(text) if path.endswith(CPP_SUFFIXES) else []
