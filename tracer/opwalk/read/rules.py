"""What reading needs to know about a framework."""

from abc import ABC, abstractmethod

from opwalk.read.cpp.dialect import Dialect
from opwalk.read.cpp.macros import HeaderMacros
from opwalk.read.facts import Facts


class ReadRules(ABC):
    dialect: Dialect

    @abstractmethod
    def read(self, path: str, text: str, module: str, macros: HeaderMacros) -> Facts:
        """`module` is a Python file's dotted name. May raise for a file past a limit."""
