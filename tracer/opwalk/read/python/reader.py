"""What a Python module binds: functions, classes, imports and aliases."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from opwalk.read.facts import CALLED, GUESSED_TENSOR, SHADOWED, Facts, PythonKind, PythonName, PythonPath
from opwalk.read.python.expressions import Idioms, PathReader
from opwalk.read.python.lowering import Definition, Source, field, last_name, parts
from opwalk.read.python.module import Module
from opwalk.read.python.paths import HEIRS, HELD, may_be_code
from opwalk.read.python.uses import UseReader

# Decorators that make a function a device kernel.
_KERNEL_DECORATOR = re.compile(r"(triton\.|gluon\.|cuda\.)?jit|(cute|helion)\.kernel")
_MOST_RETURNED = 8
_WITH_NODES = (PythonKind.FUNCTION, PythonKind.PROPERTY, PythonKind.KERNEL, PythonKind.ALIAS)

# The arms that a statement stands in, outermost first: the identity of each `if`, and which way it went.
Arms = tuple[tuple[int, bool], ...]


def _only_raises(function: Definition) -> bool:
    code = [each for each in parts(field(function.node, "body")) if each.children[0].type != "string"]
    return not function.decorator_list and [each.type for each in code] == ["raise_statement"]


class PythonReader:
    """A framework's subclass gives its idioms, and overrides the hooks."""

    idioms = Idioms()

    def __init__(self, facts: Facts, text: str, module: str) -> None:
        self.source = source = Source(text)
        facts.warnings += source.warnings
        self.statements = source.statements()
        self.module = Module(module, facts.path.endswith("__init__.py"))
        self.names: dict[str, PythonName] = {}
        self._facts = facts
        self._exported: list[str] | None = None
        self._arms: dict[ast.stmt, Arms] = {}
        self._bound_in: dict[str, Arms] = {}  # where each of `names` was bound
        self._rivals: dict[str, list[tuple[Arms, PythonName]]] = {}  # what else a name may stand for
        self._stored: dict[tuple[str, PythonPath], int] = {}  # what is put under a name later, and the line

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
        module, statements = self.module, list(self._flatten(self.statements))
        module.bound = {node.name for node in statements if isinstance(node, Definition | ast.ClassDef)}
        self.top_level(statements)
        exported = () if self._exported is None else (tuple(self._exported),)
        self._facts.python_names += [
            PythonName(PythonKind.MODULE, module.name, 1, 1, exported),
            *self.names.values(),
            *(rival for rivals in self._rivals.values() for _, rival in reversed(rivals)),
            *self._stored_names(),
        ]

    def _flatten(self, statements: Sequence[ast.stmt], arms: Arms = ()) -> Iterator[ast.stmt]:
        """Later statements win, so the part of a `try` that usually runs comes last."""
        for statement in statements:
            if isinstance(statement, ast.If) and last_name(statement.test) == "TYPE_CHECKING":
                yield from self._flatten([*statement.body, *statement.orelse], arms)
            elif isinstance(statement, ast.If):
                yield from self._flatten(statement.body, (*arms, (id(statement), True)))
                yield from self._flatten(statement.orelse, (*arms, (id(statement), False)))
            elif isinstance(statement, ast.Try):
                fallbacks = [each for handler in statement.handlers for each in handler.body]
                usual = [*statement.body, *statement.orelse, *statement.finalbody]
                yield from self._flatten([*fallbacks, *usual], arms)
            elif isinstance(statement, ast.With):
                yield from self._flatten(statement.body, arms)
            else:
                self._arms[statement] = arms
                yield statement

    def _stored_names(self) -> Iterator[PythonName]:
        """A method or a property is not displaced by what is assigned to its name on `self`."""
        for (qualified, path), line in self._stored.items():
            if qualified not in self.names or self.names[qualified].kind not in _WITH_NODES[:3]:
                yield PythonName(PythonKind.ATTRIBUTE, qualified, line, line, (path,))

    def bind(
        self, kind: PythonKind, owner: PythonPath, name: str, node: ast.stmt, *paths: PythonPath | None
    ) -> PythonName:
        qualified = ".".join((*owner, name))
        known = tuple(path for path in paths if path)
        self._make_way(qualified, (*owner, name), self._arms.get(node, ()))
        bound = self.names[qualified] = PythonName(
            kind, qualified, node.lineno, node.end_lineno or node.lineno, known
        )
        return bound

    def _make_way(self, qualified: str, path: PythonPath, arms: Arms) -> None:
        """An earlier binding stays as a rival, unless the new one runs wherever that one did."""
        earlier, earlier_arms = self.names.get(qualified), self._bound_in.get(qualified, ())
        self._bound_in[qualified] = arms
        if earlier is None:
            return
        rivals = [each for each in self._rivals.get(qualified, ()) if each[0][: len(arms)] != arms]
        if earlier_arms[: len(arms)] != arms and earlier.kind != PythonKind.CLASS:
            rivals.append((earlier_arms, self._set_aside(earlier, path)))
        self._rivals[qualified] = rivals

    def _set_aside(self, bound: PythonName, path: PythonPath) -> PythonName:
        """A node needs a name of its own. Returns what leads to it under the old one."""
        if bound.kind not in _WITH_NODES:
            return bound
        suffix = f"{SHADOWED}{len(self.names)}"
        self.names[bound.qualified + suffix] = replace(bound, qualified=bound.qualified + suffix)
        moved = (*path[:-1], path[-1] + suffix)
        return PythonName(PythonKind.IMPORT, bound.qualified, bound.line, bound.end_line, (moved,))

    def statement(self, node: ast.stmt, owner: PythonPath) -> None:
        if isinstance(node, Definition):
            decorators = map(last_name, node.decorator_list)
            is_aside = any("overload" in name or name in ("setter", "deleter") for name in decorators)
            # What stands in for a name where the real thing is missing is no route.
            is_stopgap = self._arms.get(node) and ".".join((*owner, node.name)) in self.names
            if not is_aside and not (is_stopgap and _only_raises(node)):
                self.function(node, owner)
        elif isinstance(node, ast.ClassDef):
            bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
            bound = self.bind(PythonKind.CLASS, owner, node.name, node, *map(self.module.path, bases))
            for base in bound.paths:
                self._stored.setdefault((f"{HEIRS}.{base[-1]}", (*owner, node.name)), node.lineno)
            for statement in self._flatten(node.body):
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
                elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
                    for path in filter(may_be_code, self._paths_of(node.value)):
                        self._stored.setdefault(
                            (".".join((*owner, target.value.id)), (*path, HELD)), node.lineno
                        )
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
            before = self.names.get(qualified := ".".join((*owner, name)))
            self.assigned(name, value)
            if self.names.get(qualified) is not before:
                return  # the hook has bound it
            paths = [self._path(wrapped, owner) for wrapped in self._callables(value, owner)]
            if any(paths):
                # `f = decorate(f)` leaves f what it was.
                if (*owner, name) not in paths:
                    self.bind(PythonKind.ALIAS, owner, name, node, *paths)
            elif (computed := self._paths_of(value)) and (*owner, name) not in computed:
                self.bind(PythonKind.ATTRIBUTE, owner, name, node, *computed)

    def _paths_of(self, value: ast.expr | None) -> list[PythonPath]:
        """What an assigned value may be."""
        if value and not isinstance(value, ast.Constant) and (node := self.source.assigned_nodes.get(value)):
            with suppress(SyntaxError, RecursionError):
                return PathReader(self.source, self.module, self.idioms, {}).paths_of(node)
        return []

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
        body = UseReader(node.source, self.module, self.idioms, outer)
        try:
            body.read(node, owner, first_argument)
        except (RecursionError, SyntaxError) as error:
            line, reason = getattr(error, "lineno", node.lineno), getattr(error, "msg", "it nests too deeply")
            self._facts.warnings.append((line, f"partly skipped: {reason}"))
            body = UseReader(node.source, self.module, self.idioms, outer)
        returned = [each for each in dict.fromkeys(body.returned) if each[0] != GUESSED_TENSOR]
        results = [self.module.annotated(node.returns), *returned[:_MOST_RETURNED]]
        bound = self.bind(self._kind(node), path[:-1], path[-1], node, *results)
        signature = f"({', '.join(node.positional)})"
        self.names[bound.qualified] = replace(bound, uses=tuple(body.uses), signature=signature)
        for stored in body.stored:
            if stored.is_global or (has_self and (node.name == "__init__" or may_be_code(stored.path))):
                holder = (self.module.name,) if stored.is_global else owner
                self._stored.setdefault((".".join((*holder, stored.name)), stored.path), stored.line)
        return body

    def _kind(self, node: Definition) -> PythonKind:
        for decorator in node.decorator_list:
            named = decorator.func if isinstance(decorator, ast.Call) else decorator
            if last_name(named).endswith("property"):
                return PythonKind.PROPERTY
            if _KERNEL_DECORATOR.fullmatch(".".join((self.module.path(named) or ())[1:])):
                return PythonKind.KERNEL
        return PythonKind.FUNCTION
