"""What a module's or a class's names stand for, read from the source when first wanted."""

import math
import re
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Node
from opwalk.evaluate.python import statements
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Bound,
    Cell,
    Instance,
    Items,
    Pairs,
    Unknown,
    Value,
    code,
    is_code,
    is_known,
    one_of,
    options_of,
)
from opwalk.evaluate.visits import RaisedError, Visit
from opwalk.link.python.names import Sort
from opwalk.link.python.names import Value as Linked
from opwalk.link.symbols import PythonSymbol, python_id
from opwalk.read.facts import PythonKind, PythonPath
from opwalk.syntax import tree as t
from opwalk.syntax.python import lower_module, lower_statement

# The standard library's, which has no source in the trees.
CONSTANTS: dict[str, Value] = {
    "math.inf": math.inf,
    "math.pi": math.pi,
    "typing.TYPE_CHECKING": False,
    "logging.DEBUG": 10,
    "logging.INFO": 20,
    "logging.WARNING": 30,
}
_NO_STATEMENTS = (PythonKind.MODULE, PythonKind.ATTRIBUTE, PythonKind.BINDING)


class Home(NamedTuple):
    tree: int
    path: str
    module: str
    owner: "Class | None" = None


@code
class Module(NamedTuple):
    name: str


@code
class Class(NamedTuple):
    qualified: str


@code
class Definition(NamedTuple):
    node: Node
    owner: Class | None = None
    is_property: bool = False


@code
class Aliased(NamedTuple):
    """A name that was assigned a function, so that a route shows the name that was typed."""

    node: Node
    value: Value


@code
class Native(NamedTuple):
    """A name that has no Python source."""

    path: PythonPath


class Modules:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._store = machine.store
        self._names = machine.python_names()
        self._values: dict[tuple[str, str], Value] = {}
        self._running: set[tuple[str, str]] = set()
        self._text = cache(self._store.indexed_text)
        self.lines = cache(lambda tree, path: self._text(tree, path).split("\n"))
        self.function = cache(self._function)
        self._whole = cache(lambda tree, path: lower_module(self._text(tree, path)))

    def text_of(self, node: Node) -> str:
        return "\n".join(self.lines(node.tree, node.file)[(node.line or 1) - 1 : node.end_line])

    def _function(self, node: Node) -> t.Function | None:
        lowered = lower_statement(self.text_of(node), node.line or 1)
        return (
            lowered.value
            if isinstance(lowered, t.Assignment) and isinstance(lowered.value, t.Function)
            else None
        )

    def decorators(self, node: Node) -> str:
        above = self.lines(node.tree, node.file)[max((node.line or 1) - 4, 0) : (node.line or 1) - 1]
        return "\n".join(above).rpartition("\n\n")[2]

    def home(self, node: Node, owner: Class | None = None) -> Home:
        module = node.qualified
        while "." in module and not any(
            s.kind == PythonKind.MODULE for s in self._store.symbols.python(module)
        ):
            module = module.rpartition(".")[0]
        return Home(node.tree, node.file or "", module, owner)

    def at(self, path: PythonPath) -> Value:
        value: Value = Module(path[0])
        for name in path[1:]:
            if type(value) is Module:
                module, value = value.name, self.member(value.name, name)
                if value is NotImplemented and module.partition(".")[0] != self._store.package:
                    value = Unknown(outside=f"{module}.{name}")
            elif type(value) is Class:
                value = self.inherited(value, name)
            elif type(value) is Unknown and value.outside:
                value = self.member(value.outside, name)
            else:
                value = Native(path)
        return UNKNOWN if value is NotImplemented else value

    def _as_indexed(self, path: PythonPath) -> Value:
        """What linking makes of a path, for where running the code tells less."""
        found = self._names.value(path)
        return one_of(self._indexed(each, path) for each in found.each) if found else UNKNOWN

    def _indexed(self, found: Linked, path: PythonPath) -> Value:
        is_frameworks = found.qualified.startswith(f"{self._store.package}.")
        if found.sort == Sort.NAMESPACE:
            return UNKNOWN if is_frameworks else Module(found.qualified)
        if found.sort in (Sort.CLASS, Sort.INSTANCE):
            made = Class(found.qualified)
            return made if found.sort == Sort.CLASS else UNKNOWN if is_frameworks else Instance(made)
        if not found.targets:
            return UNKNOWN
        owner, _, name = found.qualified.rpartition(".")
        own = self._own(owner, name, None) if self._store.symbols.python(owner) else None
        return own if type(own) in (Definition, Aliased) else Native(path)

    def member(self, module: str, name: str) -> Value:
        """`NotImplemented` if the module has no such name."""
        if (module, name) not in self._values:
            self._values[module, name] = UNKNOWN  # an import cycle ends here
            self._values[module, name] = self._member(module, name)
        return self._values[module, name]

    def _member(self, module: str, name: str) -> Value:
        if (own := self._own(module, name, None)) is not NotImplemented:
            return own
        found = self._names.value((module, name))
        package = module.partition(".")[0]
        # The framework's compiled modules have no source either, but their names are known.
        is_absent = not self._store.symbols.python(package if package == self._store.package else module)
        is_unread = is_absent and found == Linked(Sort.NAMESPACE, f"{module}.{name}")
        if found is None or found.sort == Sort.MISSING or is_unread:
            inner = f"{module}.{name}."
            if any(each.startswith(inner) for each in self.machine.primitives):
                return Module(inner[:-1])
            is_lacking = module != "builtins" if is_absent else self._imports_itself(module, name)
            return Unknown(outside=inner[:-1]) if is_lacking else NotImplemented
        owner, _, simple = found.qualified.rpartition(".")
        if found.sort == Sort.NAMESPACE:
            return Module(found.qualified)
        own = self._own(owner, simple, None) if owner != module else NotImplemented
        return Native((module, name)) if own is NotImplemented or type(own) is Native else own

    def _imports_itself(self, package: str, name: str) -> bool:
        file = self._store.module_file(package)
        if not file or not file[1].endswith("__init__.py") or self._store.sources[file[0]].layout.marker:
            return False
        return statements.is_own_submodule(self._text(*file), name)

    def _own(self, owner: str, name: str, holder: Class | None) -> Value:
        qualified = f"{owner}.{name}"
        if primitive := self.machine.primitives.get(qualified):
            return Bound(primitive)
        if qualified in CONSTANTS:
            return CONSTANTS[qualified]
        if (constant := self.machine.constant(qualified)) is not NotImplemented:
            return constant
        symbols = sorted(self._store.symbols.python(qualified), key=lambda s: s.kind == PythonKind.MODULE)
        rivals = [each for each in symbols if each.kind not in _NO_STATEMENTS]
        if len(rivals) > 1 and not holder and (value := self._by_running(owner, name)) is not UNKNOWN:
            return value
        for symbol in symbols:
            if (value := self._meant(symbol, owner, holder)) is not NotImplemented:
                return value
        value = self._assigned(owner, name, holder)
        paths = [path for each in symbols if each.kind == PythonKind.ATTRIBUTE for path in each.paths]
        if paths and (value is NotImplemented or not (is_known(value) or is_code(value))):
            # The index notes no assignment of None, so that may be what it holds.
            indexed = one_of([*filter(is_code, map(self._as_indexed, paths)), None])
            return value if indexed is None else indexed
        return value

    def _meant(self, symbol: PythonSymbol, owner: str, holder: Class | None) -> Value:
        """`NotImplemented` if only its statement can tell."""
        qualified, name = symbol.qualified, symbol.qualified[len(owner) + 1 :]
        match symbol.kind:
            case PythonKind.FUNCTION | PythonKind.PROPERTY | PythonKind.KERNEL:
                node = self._store.node(python_id(qualified))
                return Definition(node, holder, symbol.kind == PythonKind.PROPERTY)
            case PythonKind.CLASS:
                return Class(qualified)
            case PythonKind.MODULE:
                # A module may put another object in its own place.
                meant = self._names.value((owner, name))
                return Module(meant.qualified if meant and meant.sort == Sort.NAMESPACE else qualified)
            case PythonKind.IMPORT if (found := self.at(symbol.paths[0])) is not UNKNOWN:
                return found
            case PythonKind.BINDING:
                return Native((owner, name))
            case PythonKind.ALIAS:
                node = self._store.node(python_id(qualified))
                value = self._assigned(owner, name, holder)
                value = self.at(symbol.paths[0]) if value is NotImplemented or value is UNKNOWN else value
                if value is UNKNOWN and symbol.paths[0][-1] == name:
                    return Native((owner, name))  # it documents the native function that it hides
                return Aliased(node, value) if node.file else value
        return NotImplemented

    def _assigned(self, owner: str, name: str, holder: Class | None) -> Value:
        """The value of a name that the module or the class sets, unless something changes it later."""
        node = self._store.node(python_id(owner)) if holder else None
        if holder is None and not any(s.kind == PythonKind.MODULE for s in self._store.symbols.python(owner)):
            return NotImplemented
        file = (node.tree, node.file) if node else self._store.module_file(owner)
        if not file or not file[1]:
            return NotImplemented
        first = (node.line or 1) if node else 0
        text = "\n".join(self.lines(*file)[first : node.end_line]) if node else self._text(*file)
        indent = "    " * bool(holder)
        found = statements.assignments(text, name, indent)
        is_in_arm = not holder and statements.is_set_in_arm(text, name)
        if not (found or is_in_arm):
            return NotImplemented
        if statements.is_global(text, name) or statements.is_set_on_class(
            text, owner.rpartition(".")[2], name
        ):
            return UNKNOWN
        if len(found) > 1 or is_in_arm:
            value = UNKNOWN if holder else self._by_running(owner, name)
        else:
            # Documentation is the bulk of such statements, and no part of their value.
            written = re.sub(r'(?s)""".*?"""', '""', text[found[0] :][:40_000])
            end = re.search(rf"\n{indent}[\w@]", written)
            line = first + text.count("\n", 0, found[0]) + 1
            home = self.home(node) if node else Home(file[0], file[1], owner)
            value = self._on_import(lower_statement(written[: end and end.start()], line), name, home)
        return UNKNOWN if type(value) in (Items, Pairs) and statements.is_filled_later(text, name) else value

    def _by_running(self, module: str, name: str) -> Value:
        """Runs those of a module's statements that bind the name, under the conditions around them."""
        file = self._store.module_file(module)
        if file is None or (module, name) in self._running:
            return UNKNOWN
        self._running.add((module, name))
        try:
            return self._on_import(self._whole(*file), name, Home(*file, module))
        finally:
            self._running.discard((module, name))

    def _on_import(self, syntax: t.Syntax, name: str, home: Home) -> Value:
        frame = Frame(self, Visit(self._store.node(""), EdgeKind.CALL, None), home)
        with self.machine.before_any_fork(), suppress(RaisedError):
            if isinstance(syntax, t.Assignment):
                return self.machine.run(syntax.value, frame)
            cell = frame.scopes[-1][name] = Cell(None)
            if self.machine.changes_anything(lambda: self._bind_only(name, syntax, frame)):
                return cell.value
        return UNKNOWN

    def _bind_only(self, name: str, syntax: t.Syntax, frame: Frame) -> None:
        if not statements.binds(syntax, name):
            return
        if isinstance(syntax, t.If):
            run = partial(self._bind_only, name)
            self.machine.branch(syntax.test, frame, syntax.then, syntax.otherwise, run)
        elif isinstance(syntax, t.Block | t.Try):
            for statement in (
                syntax.statements if isinstance(syntax, t.Block) else [syntax.body, *syntax.on_success]
            ):
                self._bind_only(name, statement, frame)
        elif isinstance(syntax, t.Assignment) and not isinstance(syntax.value, t.Function):
            self.machine.run(syntax, frame)
        else:
            tree, path, module, _ = frame.home
            for bound in self._store.facts(tree, path).python_names:
                if (bound.qualified, bound.line) == (f"{module}.{name}", syntax.line):
                    value = self._meant(PythonSymbol(bound.kind, bound.qualified, bound.paths), module, None)
                    self.machine.set(frame.scopes[-1][name], UNKNOWN if value is NotImplemented else value)

    def lineage(self, made: Class) -> list[Value]:
        declared = next(
            (s for s in self._store.symbols.python(made.qualified) if s.kind == PythonKind.CLASS), None
        )
        written = [options_of(self.at(path))[-1] for path in declared.paths] if declared else []
        bases = [Module(each.outside) if not is_known(each) and each.outside else each for each in written]
        above = [
            each
            for base in bases
            if type(base) in (Class, Module, Native) and base != made
            for each in (self.lineage(base) if type(base) is Class else [base])
        ]
        return [made, *[*dict.fromkeys(above[::-1])][::-1]]

    def inherited(self, made: Class, name: str, after: Class | None = None) -> Value:
        lineage = self.lineage(made)
        for each in lineage[lineage.index(after) + 1 if after in lineage else 0 :]:
            if type(each) is Class and (found := self._own(each.qualified, name, each)) is not NotImplemented:
                return found
            if (
                type(each) is Module
                and is_known(found := self.member(each.name, name))
                and found is not NotImplemented
            ):
                return found
        return NotImplemented

    def defines(self, made: Class, name: str, *, below: str) -> bool:
        """Whether the class has the name, other than from the bases that are in a package."""
        own = (each for each in self.lineage(made) if type(each) is Class and not each[0].startswith(below))
        return any(self._store.symbols.python(f"{each.qualified}.{name}") for each in own)
