"""What a Python module binds: functions, classes, imports and aliases."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence

from opwalk.read.facts import CALLED, Facts, PythonKind, PythonName, PythonPath
from opwalk.read.python.lowering import Definition, Source, last_name
from opwalk.read.python.module import Module
from opwalk.read.python.uses import Idioms, UseReader

# Decorators that make a function a device kernel.
_KERNEL_DECORATOR = re.compile(r"(triton\.|gluon\.|cuda\.)?jit|(cute|helion)\.kernel")


def _flatten(statements: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Later statements win, so the arm that usually runs comes last."""
    for statement in statements:
        if isinstance(statement, ast.If):
            yield from _flatten([*statement.body, *statement.orelse])
        elif isinstance(statement, ast.Try):
            yield from _flatten(
                [*(s for h in statement.handlers for s in h.body), *statement.body, *statement.orelse]
            )
        elif isinstance(statement, ast.With):
            yield from _flatten(statement.body)
        else:
            yield statement


class PythonReader:
    """A framework's subclass gives its idioms, and overrides the hooks."""

    idioms = Idioms()

    def __init__(self, facts: Facts, text: str, module: str) -> None:
        source = Source(text)
        facts.warnings += source.warnings
        self.statements = source.statements()
        self.module = Module(module, facts.path.endswith("__init__.py"))
        self.names: dict[str, PythonName] = {}
        self._facts = facts
        self._exported: list[str] | None = None

    def top_level(self, statements: Sequence[ast.stmt]) -> None:
        """Hook: all that runs on import, with the arms of `if`, `try` and `with` laid end to end."""
        for statement in statements:
            self.statement(statement, (self.module.name,))

    def function(self, node: Definition, owner: PythonPath) -> None:
        """Hook: a function of the module or of a class."""
        self.define(node, (*owner, node.name))

    def imported(self, name: str, path: PythonPath) -> None:
        """Hook: an import outside any function."""

    def assigned(self, name: str, value: ast.expr) -> None:
        """Hook: an assignment outside any function."""

    def called(self, call: ast.Call) -> None:
        """Hook: a call that is a statement outside any function."""

    def wrapped(self, call: ast.Call) -> list[ast.expr]:
        """Hook: the callables that a call's result stands for."""
        return []

    def read(self) -> None:
        module, statements = self.module, list(_flatten(self.statements))
        module.bound = {node.name for node in statements if isinstance(node, Definition | ast.ClassDef)}
        self.top_level(statements)
        exported = () if self._exported is None else (tuple(self._exported),)
        self._facts.python_names += [
            PythonName(PythonKind.MODULE, module.name, 1, 1, exported),
            *self.names.values(),
        ]

    def bind(
        self, kind: PythonKind, owner: PythonPath, name: str, node: ast.stmt, *paths: PythonPath | None
    ) -> PythonName:
        qualified = ".".join((*owner, name))
        known = tuple(path for path in paths if path)
        bound = self.names[qualified] = PythonName(
            kind, qualified, node.lineno, node.end_lineno or node.lineno, known
        )
        return bound

    def statement(self, node: ast.stmt, owner: PythonPath) -> None:
        if isinstance(node, Definition):
            decorators = map(last_name, node.decorator_list)
            if not any("overload" in name or name in ("setter", "deleter") for name in decorators):
                self.function(node, owner)
        elif isinstance(node, ast.ClassDef):
            bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
            self.bind(PythonKind.CLASS, owner, node.name, node, *map(self.module.path, bases))
            for statement in _flatten(node.body):
                self.statement(statement, (*owner, node.name))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for name, path in self.module.imports(node):
                if name == "*":
                    self._facts.python_names.append(
                        PythonName(PythonKind.STAR, ".".join(owner), node.lineno, node.lineno, (path[:1],))
                    )
                elif ".".join(path) != ".".join((*owner, name)):
                    self.module.bound.add(name)
                    self.imported(name, path)
                    self.bind(PythonKind.IMPORT, owner, name, node, path)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    self._assignment(node, owner, target.id)
                elif isinstance(target, ast.Attribute) and (holder := self._own_class(target.value)):
                    self._assignment(node, holder, target.attr)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self.called(node.value)

    def _own_class(self, node: ast.expr) -> PythonPath | None:
        path = self.module.path(node) or ()
        bound = self.names.get(".".join(path))
        return path if bound and bound.kind == PythonKind.CLASS else None

    def _assignment(
        self, node: ast.Assign | ast.AnnAssign | ast.AugAssign, owner: PythonPath, name: str
    ) -> None:
        value = node.value
        if name == "__all__" and isinstance(value, ast.List | ast.Tuple):
            listed = [str(item.value) for item in value.elts if isinstance(item, ast.Constant)]
            self._exported = [*(self._exported or ()), *listed]
        elif isinstance(node, ast.AnnAssign) and value is None:
            self.bind(PythonKind.ATTRIBUTE, owner, name, node, self.module.annotated(node.annotation))
        elif value is not None:
            self.assigned(name, value)
            paths = [self._path(wrapped, owner) for wrapped in self._callables(value, owner)]
            if any(paths):
                # `f = decorate(f)` leaves f what it was.
                if (*owner, name) not in paths:
                    self.bind(PythonKind.ALIAS, owner, name, node, *paths)
            elif isinstance(value, ast.Call) and (callee := self.module.path(value.func)):
                self.bind(PythonKind.ATTRIBUTE, owner, name, node, (*callee, CALLED))

    def _path(self, node: ast.expr, owner: PythonPath) -> PythonPath | None:
        if isinstance(node, ast.Name) and ".".join((*owner, node.id)) in self.names:
            return (*owner, node.id)
        return self.module.path(node)

    def _callables(self, value: ast.expr, owner: PythonPath) -> list[ast.expr]:
        """What an assigned value is another name for."""
        if not isinstance(value, ast.Call):
            return [value]
        name = last_name(value.func)
        if name == "cast" and len(value.args) == 2:
            return self._callables(value.args[1], owner)
        is_decorator = len(owner) > 1 and len(value.args) == 1 and not value.keywords and name.islower()
        return value.args if is_decorator else self.wrapped(value)

    def define(self, node: Definition, path: PythonPath, outer: Mapping[str, PythonPath] = {}) -> UseReader:
        """Reads a function and binds it to `path`. `outer` holds the locals of the function around it."""
        owner = path[:-1] if len(path) > 2 else ()
        decorators = {last_name(decorator) for decorator in node.decorator_list}
        has_self = bool(owner) and "staticmethod" not in decorators
        first_argument = (owner if "classmethod" in decorators else (*owner, CALLED)) if has_self else ()
        body = UseReader(node, self.module, self.idioms, outer)
        try:
            body.read(owner, first_argument)
        except (RecursionError, SyntaxError) as error:
            line, reason = getattr(error, "lineno", node.lineno), getattr(error, "msg", "it nests too deeply")
            self._facts.warnings.append((line, f"partly skipped: {reason}"))
            body = UseReader(node, self.module, self.idioms, outer)
        bound = self.bind(self._kind(node), path[:-1], path[-1], node, self.module.annotated(node.returns))
        signature = f"({', '.join(node.positional)})"
        self.names[bound.qualified] = bound._replace(uses=tuple(body.uses), signature=signature)
        for name, (value, line) in body.attributes.items() if has_self and node.name == "__init__" else ():
            qualified = ".".join((*owner, name))
            self.names.setdefault(
                qualified, PythonName(PythonKind.ATTRIBUTE, qualified, line, line, (value,))
            )
        return body

    def _kind(self, node: Definition) -> PythonKind:
        for decorator in node.decorator_list:
            named = decorator.func if isinstance(decorator, ast.Call) else decorator
            if last_name(named).endswith("property"):
                return PythonKind.PROPERTY
            if _KERNEL_DECORATOR.fullmatch(".".join((self.module.path(named) or ())[1:])):
                return PythonKind.KERNEL
        return PythonKind.FUNCTION
