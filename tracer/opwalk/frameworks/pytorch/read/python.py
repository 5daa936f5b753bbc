"""PyTorch's Python: its idioms, and what a module registers with the dispatcher."""

import ast
from collections.abc import Iterable, Sequence

from opwalk.base.model import EdgeKind
from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.cpp import TorchCppReader
from opwalk.frameworks.pytorch.read.dialect import DIALECT
from opwalk.frameworks.pytorch.read.facts import PythonRegistration, TorchFacts
from opwalk.frameworks.pytorch.read.helpers import Expansion, Helpers, Made
from opwalk.frameworks.pytorch.read.library import LibraryReader
from opwalk.frameworks.pytorch.read.lists import read_bound_names, read_lists
from opwalk.frameworks.pytorch.read.loading import inline_cpp, may_load, read_loads
from opwalk.read.cpp.macros import HeaderMacros
from opwalk.read.facts import LOCAL, SHADOWED, PythonKind, PythonName, PythonPath, PythonUse
from opwalk.read.python.expressions import Idioms
from opwalk.read.python.lowering import Definition, Source, last_name
from opwalk.read.python.paths import SOURCES
from opwalk.read.python.reader import PythonReader
from opwalk.read.python.uses import UseReader


def read_python(path: str, text: str, module: str, macros: HeaderMacros = lambda name: None) -> TorchFacts:
    facts = TorchFacts(path)
    if path == terms.BINDING_RECORD:
        facts.lists = read_bound_names(text)
        return facts
    reader = TorchPythonReader(facts, text, module)
    facts.lists = read_lists(module, reader.statements)
    # The generator is no part of the package: only its lists matter.
    if not path.endswith(terms.BINDING_GENERATOR):
        reader.read()
    if may_load(text):
        _read_loaded(facts, reader.source, macros)
    return facts


def _read_loaded(facts: TorchFacts, source: Source, macros: HeaderMacros) -> None:
    loads = read_loads(source)
    for load in loads:
        files = (*load.files, facts.path)
        facts.python_names.append(
            PythonName(PythonKind.ATTRIBUTE, f"{SOURCES}.{load.name}", load.line, load.line, (files,))
        )
    if (code := inline_cpp(source, loads)).strip():
        TorchCppReader(facts, DIALECT, code, macros).read()


class TorchPythonReader(PythonReader):
    _facts: TorchFacts
    idioms = Idioms(
        tensor_parameters=frozenset(
            {
                "input",
                "input1",
                "input2",
                "tensor",
                "weight",
                "bias",
                "grad",
                "grad_output",
                "target",
                "other",
            }
            | {"x", "query", "logits", "boxes", "mat1", "mat2"}
        ),
        override_hooks=frozenset({"handle_torch_function", "handle_torch_function_indexing"}),
        override_tests=("torch_function",),
        kernel_wrappers=frozenset({"wrap_triton", "capture_triton", "autotune", "heuristics"}),
        registrars=frozenset({"define", "impl", *terms.PYTHON_REGISTRARS}),
        registries=frozenset({"Library"}),
    )

    def __init__(self, facts: TorchFacts, text: str, module: str) -> None:
        super().__init__(facts, text, module)
        self._library = LibraryReader(self.module, facts)
        self._helpers = Helpers(module, self._library.operator_arguments)
        self._last_definitions: dict[str, Definition] = {}

    def top_level(self, statements: Sequence[ast.stmt]) -> None:
        self._last_definitions = {node.name: node for node in statements if isinstance(node, Definition)}
        for statement in statements:
            self.statement(statement, (self.module.name,))
            if isinstance(statement, ast.For):
                self._library.loop(statement)
            if self._helpers.has_work or isinstance(statement, ast.For):
                self._expand_on_import(statement)
        self._expand_in_functions()

    def imported(self, name: str, path: PythonPath) -> None:
        self._library.imported(name, path)
        self._helpers.imported(name, path)

    def assigned(self, name: str, value: ast.expr) -> None:
        self._library.assignment(name, value)
        self._helpers.assignment(name, value)
        match value:
            case ast.Call(func=ast.Name("dict"), keywords=entries):
                self._pointwise_table(entries)
            case ast.Call(func=callee):
                if self._library.operator_arguments(callee if isinstance(callee, ast.Call) else value):
                    self.called(value, name)

    def called(self, call: ast.Call, name: str = "") -> None:
        match call:
            case ast.Call(ast.Call() as registrar, [ast.Call(func=maker)]) if (
                self._library.operator_arguments(registrar)
            ):
                self._register([Expansion(registrar, Made(maker), {})], self._library, call.lineno, name)
            case _:
                self._library.call(call)

    def _pointwise_table(self, entries: Sequence[ast.keyword]) -> None:
        """Each entry names an operator and holds the code that Inductor writes for it."""
        for entry in entries:
            if isinstance(made := entry.value, ast.Call) and last_name(made.func) == terms.POINTWISE_ENTRY:
                fields = {keyword.arg: getattr(keyword.value, "value", None) for keyword in made.keywords}
                kernel = self._made(
                    f"{entry.arg}{LOCAL}{len(self.names)}", None, made.lineno, made.end_lineno
                )
                operator = (terms.PYTORCH.package, "ops", terms.OPERATOR_NAMESPACE, str(fields.get("name")))
                registration = PythonRegistration(operator, "Lowering", made.lineno, kernel, is_optional=True)
                self._facts.python_registrations.append(registration)

    def _made(
        self, name: str, maker: PythonPath | None, line: int, end_line: int | None = None
    ) -> PythonPath:
        """A function that has no `def`. It stands where it is made, and leads to what makes it."""
        qualified = f"{self.module.name}.{name}"
        self.module.bound.add(name)
        uses = (PythonUse(maker, line, (), EdgeTrait.RESULT, EdgeKind.CALL),) if maker else ()
        self.names[qualified] = PythonName(PythonKind.FUNCTION, qualified, line, end_line or line, (), uses)
        return (self.module.name, name)

    def wrapped(self, call: ast.Call) -> list[ast.expr]:
        # The two functions of a `boolean_dispatch`.
        arms = [keyword.value for keyword in call.keywords if keyword.arg in ("if_true", "if_false")]
        return arms[::-1] or (call.args[:1] if last_name(call.func).endswith("add_docstr") else [])

    def function(self, node: Definition, owner: PythonPath) -> None:
        name, in_class, library = node.name, len(owner) > 1, self._library
        operator = None if in_class else library.defined_by(node)
        is_rebound = not in_class and self._last_definitions.get(name) is not node
        if operator or (is_rebound and library.is_registered(node)):
            # The dispatcher keeps the function, though its name comes to mean something else.
            name = f"{name}{SHADOWED}{len(self.names)}"
        body = self.define(node, (*owner, name))
        library.decorators(node, (*owner, name))
        if operator:
            namespace, _, overload = operator.partition("::")
            path = (terms.PYTORCH.package, "ops", namespace, *overload.split("."))
            self.bind(PythonKind.ALIAS, owner, node.name, node, path)
        if not in_class and self._hands_on_operator(node, body):
            self._helpers.functions[node.name] = node
        if body.noted:
            if not in_class:
                calls = [call for call in body.noted if isinstance(call, ast.Call)]
                if not any(_registers_own_kernel(node, call) for call in calls):
                    library.wrapper(node, [call for call in calls if last_name(call.func)])
                if self._registers_for_others(node, body):
                    self._helpers.functions[node.name] = node
            self._inner_registrations(body)

    def _inner_registrations(self, outer: UseReader) -> None:
        library = self._library.inside(outer.locals)
        for noted in outer.noted:
            if isinstance(noted, ast.Assign):
                library.assignment(last_name(noted.targets[0]), noted.value)
            elif isinstance(noted, ast.Call):
                library.call(noted)
            elif isinstance(noted, Definition) and library.is_registered(noted):
                path = (self.module.name, f"{noted.name}{LOCAL}{len(self.names)}")
                self.define(noted, path, outer.locals)
                library.decorators(noted, path)

    def _registers_for_others(self, function: Definition, body: UseReader) -> bool:
        calls = [
            call.func if isinstance(call.func, ast.Call) else call
            for noted in body.noted
            for call in (noted.decorator_list if isinstance(noted, Definition) else [noted])
            if isinstance(call, ast.Call)
        ]
        given = [argument for call in calls for argument in self._library.operator_arguments(call)]
        is_computed = not all(isinstance(argument, ast.Constant) for argument in given)
        return is_computed and not self._library.is_registrar(function.name)

    def _hands_on_operator(self, function: Definition, body: UseReader) -> bool:
        """It is a few lines around a helper, which it gives its own first parameter."""
        helpers = self._helpers.functions
        if not helpers or not any(len(use.path) == 2 and use.path[1] in helpers for use in body.uses):
            return False
        calls = (node for node in ast.walk(function) if isinstance(node, ast.Call) and node.args)
        given = (call.args[0] for call in calls if last_name(call.func) in helpers)
        return any(isinstance(first, ast.Name) and first.id in function.positional[:1] for first in given)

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
        helpers, module, library = self._helpers, self.module.name, self._library.inside(())
        paths = {(module, name) for name in helpers.functions}
        for name, function in self._last_definitions.items() if paths else ():
            bound = self.names.get(f"{module}.{name}")
            if bound and name not in helpers.functions and any(use.path in paths for use in bound.uses):
                self._register(helpers.unprompted(function), library)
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
                path = (self.module.name, f"{name or kernel.name}{LOCAL}{len(self.names)}")
                known = {n: self.module.path(v) or () for n, v in scope.items() if isinstance(v, ast.expr)}
                self.define(kernel, path, known)
                library.register(call, path, call.lineno)
            elif isinstance(kernel, Made):
                local = f"{_operator_name(call)}{LOCAL}{len(self.names)}"
                made = self._made(name or local, self.module.path(kernel.maker), call.lineno)
                library.register(call, made, call.lineno)
            else:
                library.register(call, self.module.path(kernel), call.lineno if kernel else None)


def _registers_own_kernel(function: Definition, call: ast.Call) -> bool:
    """`register(op)(made)`, where `made` is one of the function's variables."""
    if not (isinstance(call.func, ast.Call) and call.args):
        return False
    assigned = (each for node in function.body if isinstance(node, ast.Assign) for each in node.targets)
    return last_name(call.args[0]) in filter(None, map(last_name, assigned))


def _operator_name(registration: ast.Call) -> str:
    """`exp` for `aten.exp` and for `aten.exp.default`."""
    node = registration.args[0] if registration.args else None
    while isinstance(node, ast.Attribute) and isinstance(node.value, ast.Attribute):
        if last_name(node.value.value) == "ops":
            break
        node = node.value
    return last_name(node) or "kernel"
