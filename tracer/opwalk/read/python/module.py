"""Names as a whole Python module sees them."""

import ast
import builtins

from opwalk.read.facts import CALLED, PythonPath

_BUILTINS = frozenset(dir(builtins))


class Module:
    """What reading any part of a module needs to know about the whole."""

    def __init__(self, name: str, is_package: bool) -> None:
        self.name = name
        self.package = name if is_package else name.rpartition(".")[0]
        self.bound: set[str] = set()

    def imports(self, node: ast.Import | ast.ImportFrom) -> list[tuple[str, PythonPath]]:
        if isinstance(node, ast.Import):
            return [
                (a.asname, (a.name,)) if a.asname else (top := a.name.split(".")[0], (top,))
                for a in node.names
            ]
        parents = self.package.split(".")
        base = parents[: max(len(parents) - node.level + 1, 0)] if node.level else []
        origin = ".".join(filter(None, [*base, node.module]))
        return [(alias.asname or alias.name, (origin, alias.name)) for alias in node.names]

    def global_path(self, name: str) -> PythonPath | None:
        return (self.name, name) if name in self.bound or name not in _BUILTINS else None

    def path(self, node: ast.expr | None) -> PythonPath | None:
        """For an expression outside any function."""
        if isinstance(node, ast.Name):
            return self.global_path(node.id)
        if isinstance(node, ast.Attribute) and (owner := self.path(node.value)):
            return (*owner, node.attr)
        return None

    def annotated(self, node: ast.expr | None) -> PythonPath | None:
        """An instance of the class that an annotation names; `Optional[X]` and `X | None` count as X."""
        if node is None:
            return None
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return (self.name, *node.value.split("."), CALLED)
        if (
            isinstance(node, ast.Subscript)
            and (generic := self.path(node.value))
            and generic[-1] == "Optional"
        ):
            return self.annotated(node.slice)
        if isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant):
            return self.annotated(node.left)
        if isinstance(node, ast.BinOp) and isinstance(node.left, ast.Constant):
            return self.annotated(node.right)
        path = self.path(node)
        return path and (*path, CALLED)
