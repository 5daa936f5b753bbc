"""Chooses the reader for a file."""

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.cpp import TorchCppReader
from opwalk.frameworks.pytorch.read.derivatives import read_derivatives
from opwalk.frameworks.pytorch.read.dialect import DIALECT
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.frameworks.pytorch.read.native_functions import read_native_functions
from opwalk.frameworks.pytorch.read.python import read_python
from opwalk.read.cpp.macros import HeaderMacros
from opwalk.read.rules import ReadRules


class TorchReading(ReadRules):
    dialect = DIALECT

    def read(self, path: str, text: str, module: str, macros: HeaderMacros) -> TorchFacts:
        if path.endswith(terms.SCHEMA_FILE):
            return read_native_functions(path, text)
        if path.endswith(terms.DERIVATIVES_FILE):
            return read_derivatives(path, text)
        if path.endswith(terms.DEPRECATED_FILE):
            return TorchFacts(path)  # it declares nothing, and is indexed for the evaluator to read
        if path.endswith(".py"):
            return read_python(path, text, module, macros)
        facts = TorchFacts(path)
        TorchCppReader(facts, DIALECT, text, macros).read()
        return facts


RULES = TorchReading()
