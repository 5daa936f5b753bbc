"""The idioms of `mlx.nn`: layers that a decorator makes of a function, and compiled functions."""

import ast

from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.read.facts import MlxFacts
from opwalk.read.facts import PythonKind, PythonPath
from opwalk.read.python.expressions import Idioms
from opwalk.read.python.lowering import Definition
from opwalk.read.python.reader import PythonReader

_COMPILE = f"{terms.CORE_MODULE}.compile"


class MlxPythonReader(PythonReader):
    _facts: MlxFacts
    idioms = Idioms(tensor_parameters=frozenset({"x", "y", "inputs", "logits", "targets", "gradient"}))

    def statement(self, node: ast.stmt, owner: PythonPath) -> None:
        super().statement(node, owner)
        if isinstance(node, ast.ClassDef) and ".".join((*owner, node.name, "__call__")) not in self.names:
            for decorator in node.decorator_list:
                self._layer_of_function(decorator, (*owner, node.name), node)

    def _layer_of_function(self, decorator: ast.expr, layer: PythonPath, node: ast.ClassDef) -> None:
        """`@make(f)` on a class that has no `__call__` of its own gives it one that calls `f`."""
        given = decorator.args if isinstance(decorator, ast.Call) else []
        path = self.module.path(given[0]) if len(given) == 1 else None
        known = self.names.get(".".join(path or ()))
        if known and known.kind == PythonKind.FUNCTION:
            self.bind(PythonKind.ALIAS, layer, "__call__", node, path)
            self._facts.function_layers.append(".".join(layer))

    def function(self, node: Definition, owner: PythonPath) -> None:
        super().function(node, owner)
        for decorator in node.decorator_list:
            parts = [decorator.func, *decorator.args[:1]] if isinstance(decorator, ast.Call) else [decorator]
            if any(self._meant(part) == _COMPILE for part in parts):
                self._facts.compiled.append(".".join((*owner, node.name)))

    def _meant(self, node: ast.expr) -> str:
        """The dotted name, with the module's own imports undone."""
        path = self.module.path(node) or ()
        imported = self.names.get(".".join(path[:2]))
        if imported and imported.kind == PythonKind.IMPORT:
            path = (*imported.paths[0], *path[2:])
        return ".".join(path)
