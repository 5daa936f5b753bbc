"""Chooses the reader for a file."""

from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.read.dialect import DIALECT
from opwalk.frameworks.mlx.read.facts import MlxFacts
from opwalk.frameworks.mlx.read.python import MlxPythonReader
from opwalk.read.cpp.macros import HeaderMacros
from opwalk.read.cpp.reader import CppReader
from opwalk.read.rules import ReadRules


class MlxReading(ReadRules):
    dialect = DIALECT

    def read(self, path: str, text: str, module: str, macros: HeaderMacros) -> MlxFacts:
        facts = MlxFacts(path)
        if path.endswith(".py"):
            MlxPythonReader(facts, text, _module(path) or module).read()
        else:
            CppReader(facts, DIALECT, text, macros).read()
        return facts


def _module(path: str) -> str | None:
    """`mlx` is a namespace package, so no `__init__.py` says where its names start."""
    if not path.startswith(f"{terms.PYTHON_FOLDER}{terms.PACKAGE}/"):
        return None
    dotted = path.removeprefix(terms.PYTHON_FOLDER).removesuffix(".py").replace("/", ".")
    return dotted.removesuffix(".__init__")


RULES = MlxReading()
