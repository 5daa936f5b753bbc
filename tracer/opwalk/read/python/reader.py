"""What a Python module binds: functions, classes, imports and aliases."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.frameworks.pytorch.read.helpers import Expansion, Helpers
from opwalk.frameworks.pytorch.read.library import LibraryReader
from opwalk.frameworks.pytorch.read.lists import read_bound_names, read_lists
from opwalk.read.facts import CALLED, LOCAL, SHADOWED, PythonKind, PythonName, PythonPath
from opwalk.read.python.body import Bodies, Reading
from opwalk.read.python.module import Definition, Module, last_name

_KERNEL_DECORATOR = re.compile(terms.KERNEL_DECORATORS)
_OUTSIDE = Reading()


def read_python(path: str, text: str, module_name: str) -> TorchFacts:
    facts = TorchFacts(path)
    if path == terms.BINDING_RECORD:
        facts.lists = read_bound_names(text)
        return facts
    module = Module(module_name, path.endswith("__init__.py"))
    with warnings.catch_warnings(action="ignore"):
        try:
            bodies = Bodies(text, module)
            tree = bodies.outline()
        except (SyntaxError, ValueError, MemoryError) as error:
            reason = getattr(error, "msg", None) or str(error) or "it nests too deeply"
            facts.warnings.append((getattr(error, "lineno", None) or 1, f"skipped: {reason}"))
        else:
            facts.lists = read_lists(module_name, tree.body, bodies.whole)
            # The generator is no part of the package: only its lists matter.
            if not path.endswith(terms.BINDING_GENERATOR):
                _ModuleReader(module, bodies, facts).read(tree)
    return facts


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


class _ModuleReader:
    def __init__(self, module: Module, bodies: Bodies, facts: TorchFacts) -> None:
        self._bodies = bodies
        self._module = module
        self._facts = facts
        self._library = LibraryReader(module, facts)
        self._helpers = Helpers(module.name, self._library.operator_arguments)
        self._names: dict[str, PythonName] = {}
        self._last_definitions: dict[str, Definition] = {}
        self._exported: list[str] | None = None

    def read(self, tree: ast.Module) -> None:
        module, statements = self._module, list(_flatten(tree.body))
        module.bound = {node.name for node in statements if isinstance(node, Definition | ast.ClassDef)}
        self._last_definitions = {node.name: node for node in statements if isinstance(node, Definition)}
        for statement in statements:
            self._statement(statement, (module.name,))
            if self._helpers.functions or isinstance(statement, ast.For):
                self._expand_on_import(statement)
        self._expand_in_functions()
        exported = () if self._exported is None else (tuple(self._exported),)
        self._facts.python_names += [
            PythonName(PythonKind.MODULE, module.name, 1, 1, exported),
            *self._names.values(),
        ]

    def _bind(
        self, kind: PythonKind, owner: PythonPath, name: str, node: ast.stmt, *paths: PythonPath | None
    ) -> PythonName:
        qualified = ".".join((*owner, name))
        known = tuple(path for path in paths if path)
        bound = self._names[qualified] = PythonName(
            kind, qualified, node.lineno, node.end_lineno or node.lineno, known
        )
        return bound

    def _statement(self, node: ast.stmt, owner: PythonPath) -> None:
        if isinstance(node, Definition):
            self._function(node, owner)
        elif isinstance(node, ast.ClassDef):
            bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
            self._bind(PythonKind.CLASS, owner, node.name, node, *map(self._module.path, bases))
            for statement in _flatten(node.body):
                self._statement(statement, (*owner, node.name))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for name, path in self._module.imports(node):
                if name == "*":
                    self._facts.python_names.append(
                        PythonName(PythonKind.STAR, ".".join(owner), node.lineno, node.lineno, (path[:1],))
                    )
                elif ".".join(path) != ".".join((*owner, name)):
                    self._module.bound.add(name)
                    self._library.imported(name, path)
                    self._helpers.imported(name, path)
                    self._bind(PythonKind.IMPORT, owner, name, node, path)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    self._assignment(node, owner, target.id)
                elif isinstance(target, ast.Attribute) and (holder := self._own_class(target.value)):
                    self._assignment(node, holder, target.attr)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self._library.call(node.value)

    def _own_class(self, node: ast.expr) -> PythonPath | None:
        path = self._module.path(node) or ()
        bound = self._names.get(".".join(path))
        return path if bound and bound.kind == PythonKind.CLASS else None

    def _assignment(
        self, node: ast.Assign | ast.AnnAssign | ast.AugAssign, owner: PythonPath, name: str
    ) -> None:
        value = node.value
        if name == "__all__" and isinstance(value, ast.List | ast.Tuple):
            listed = [str(item.value) for item in value.elts if isinstance(item, ast.Constant)]
            self._exported = [*(self._exported or ()), *listed]
        elif isinstance(node, ast.AnnAssign) and value is None:
            self._bind(PythonKind.ATTRIBUTE, owner, name, node, self._module.annotated(node.annotation))
        elif value is not None:
            self._library.assignment(name, value)
            self._helpers.assignment(name, value)
            paths = [self._path(wrapped, owner) for wrapped in _wrapped(value, in_class=len(owner) > 1)]
            if any(paths):
                # `f = decorate(f)` leaves f what it was.
                if (*owner, name) not in paths:
                    self._bind(PythonKind.ALIAS, owner, name, node, *paths)
            elif isinstance(value, ast.Call) and (callee := self._module.path(value.func)):
                self._bind(PythonKind.ATTRIBUTE, owner, name, node, (*callee, CALLED))

    def _path(self, node: ast.expr, owner: PythonPath) -> PythonPath | None:
        if isinstance(node, ast.Name) and ".".join((*owner, node.id)) in self._names:
            return (*owner, node.id)
        return self._module.path(node)

    def _function(self, node: Definition, owner: PythonPath) -> None:
        decorators = {last_name(decorator) for decorator in node.decorator_list}
        if any("overload" in name or name in ("setter", "deleter") for name in decorators):
            return
        name, in_class = node.name, len(owner) > 1
        operator = self._library.defined_by(node) if decorators and not in_class else None
        is_rebound = not in_class and self._last_definitions.get(name) is not node
        if operator or (is_rebound and self._library.is_registered(node)):
            # The dispatcher keeps the function, though its name comes to mean something else.
            name = f"{name}{SHADOWED}{len(self._names)}"
        has_self = in_class and "staticmethod" not in decorators
        first_argument = (owner if "classmethod" in decorators else (*owner, CALLED)) if has_self else ()
        reading = self._read(node, owner if in_class else (), first_argument, _OUTSIDE)
        self._define(node, (*owner, name), reading, self._library)
        if operator:
            self._bind(PythonKind.ALIAS, owner, node.name, node, _operator_path(operator))
        for attribute, (path, line) in reading.attributes.items() if has_self and name == "__init__" else ():
            qualified = ".".join((*owner, attribute))
            self._names.setdefault(
                qualified, PythonName(PythonKind.ATTRIBUTE, qualified, line, line, (path,))
            )
        if reading.registrars:
            calls = [c for c in reading.registrars if isinstance(c, ast.Call) and last_name(c.func)]
            if not in_class:
                self._library.wrapper(node, calls)
                if self._registers_for_others(node, reading):
                    self._helpers.functions[node.name] = self._bodies.whole(node)
            self._inner_registrations(reading)

    def _read(
        self, node: Definition, owner: PythonPath, first_argument: PythonPath, outer: Reading
    ) -> Reading:
        try:
            return self._bodies.read(node, owner, first_argument, outer)
        except RecursionError:
            self._facts.warnings.append((node.lineno, "partly skipped: it nests too deeply"))
        except SyntaxError as error:
            line = max(error.lineno or 1, node.lineno)
            self._facts.warnings.append((line, f"partly skipped: {error.msg}"))
        return Reading()

    def _define(
        self, node: Definition, path: PythonPath, reading: Reading, library: LibraryReader | None = None
    ) -> None:
        bound = self._bind(self._kind(node), path[:-1], path[-1], node, self._module.annotated(node.returns))
        parameters = ", ".join(argument.arg for argument in (*node.args.posonlyargs, *node.args.args))
        self._names[bound.qualified] = bound._replace(uses=reading.uses, signature=f"({parameters})")
        if library and node.decorator_list:
            library.decorators(node, path)

    def _kind(self, node: Definition) -> PythonKind:
        for decorator in node.decorator_list:
            named = decorator.func if isinstance(decorator, ast.Call) else decorator
            if last_name(named).endswith("property"):
                return PythonKind.PROPERTY
            if _KERNEL_DECORATOR.fullmatch(".".join((self._module.path(named) or ())[1:])):
                return PythonKind.KERNEL
        return PythonKind.FUNCTION

    def _inner_registrations(self, outer: Reading) -> None:
        library = self._library.inside(outer.locals)
        for registrar in outer.registrars:
            if isinstance(registrar, tuple):
                library.assignment(*registrar)
            elif isinstance(registrar, ast.Call):
                library.call(registrar)
            elif library.is_registered(registrar):
                path = (self._module.name, f"{registrar.name}{LOCAL}{len(self._names)}")
                self._define(registrar, path, self._read(registrar, (), (), outer), library)

    def _registers_for_others(self, function: Definition, reading: Reading) -> bool:
        calls = [
            call.func if isinstance(call.func, ast.Call) else call
            for registrar in reading.registrars
            for call in (registrar.decorator_list if isinstance(registrar, Definition) else [registrar])
            if isinstance(call, ast.Call)
        ]
        given = [argument for call in calls for argument in self._library.operator_arguments(call)]
        is_computed = not all(isinstance(argument, ast.Constant) for argument in given)
        return is_computed and not self._library.is_registrar(function.name)

    def _expand_on_import(self, node: ast.stmt) -> None:
        if isinstance(node, Definition):
            for decorator in node.decorator_list:
                self._register(
                    self._helpers.decorating(decorator, node.name), self._library, decorator.lineno
                )
        elif isinstance(node, ast.For):
            self._register(self._helpers.block([node], {}), self._library)
        else:
            name = last_name(node.targets[0]) if isinstance(node, ast.Assign) else ""
            self._register(self._helpers.block([node], {}), self._library, node.lineno, name)

    def _expand_in_functions(self) -> None:
        """Helpers' callers, and then the helpers that nothing in the module calls."""
        helpers, module, library = self._helpers, self._module.name, self._library.inside(())
        paths = {(module, name) for name in helpers.functions}
        for name, function in self._last_definitions.items() if paths else ():
            bound = self._names.get(f"{module}.{name}")
            if bound and name not in helpers.functions and any(use[0] in paths for use in bound.uses):
                self._register(helpers.unprompted(self._bodies.whole(function)), library)
        for name, function in reversed(helpers.functions.items()):
            if name not in helpers.used:
                self._register(helpers.unprompted(function), library)

    def _register(
        self, expansions: Iterable[Expansion], library: LibraryReader, line: int = 0, name: str = ""
    ) -> None:
        """`line` is of the helper's use, and `name` is what its result is called."""
        for call, kernel, scope in expansions:
            call.lineno = line or call.lineno
            if isinstance(kernel, Definition):
                path = (self._module.name, f"{name or kernel.name}{LOCAL}{len(self._names)}")
                known = {n: self._module.path(v) or () for n, v in scope.items() if isinstance(v, ast.expr)}
                self._define(kernel, path, self._read(kernel, (), (), Reading(locals=known)))
                library.register(call, path, call.lineno)
            else:
                library.register(call, self._module.path(kernel), call.lineno if kernel else None)


def _operator_path(qualified: str) -> PythonPath:
    namespace, _, name = qualified.partition("::")
    return (terms.PYTORCH.package, "ops", namespace, *name.split("."))


def _wrapped(value: ast.expr, *, in_class: bool) -> list[ast.expr]:
    """The callables that an assigned value is another name for."""
    if not isinstance(value, ast.Call):
        return [value]
    arms = [keyword.value for keyword in value.keywords if keyword.arg in ("if_true", "if_false")]
    if arms:
        return arms[::-1]
    name = last_name(value.func)
    if name == "cast" and len(value.args) == 2:
        return _wrapped(value.args[1], in_class=in_class)
    is_decorator = in_class and len(value.args) == 1 and not value.keywords and name.islower()
    return value.args[:1] if name.endswith("add_docstr") or is_decorator else []
