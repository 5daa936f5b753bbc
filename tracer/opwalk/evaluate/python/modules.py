"""What a module's or a class's names stand for, read from the source when first wanted."""

import re
from functools import cache
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Node
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Bound, Value
from opwalk.evaluate.visits import RaisedError, Visit
from opwalk.link.python.names import Sort
from opwalk.link.symbols import python_id
from opwalk.read.facts import PythonKind, PythonPath
from opwalk.syntax import tree as t
from opwalk.syntax.python import lower_statement


class Home(NamedTuple):
    tree: int
    path: str
    module: str
    owner: "Class | None" = None


class Module(NamedTuple):
    name: str


class Class(NamedTuple):
    qualified: str


class Definition(NamedTuple):
    node: Node
    owner: Class | None = None
    is_property: bool = False


class Aliased(NamedTuple):
    """A name that was assigned a function, so that a route shows the name that was typed."""

    node: Node
    value: Value


class Native(NamedTuple):
    """A name that has no Python source."""

    path: PythonPath


class Modules:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._store = machine.store
        self._names = machine.python_names()
        self._values: dict[tuple[str, str], Value] = {}
        self.lines = cache(lambda tree, path: self._store.text(tree, path).split("\n"))
        self.function = cache(self._function)

    def _function(self, node: Node) -> t.Function | None:
        code = "\n".join(self.lines(node.tree, node.file)[(node.line or 1) - 1 : node.end_line])
        lowered = lower_statement(code, node.line or 1)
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
            value = (
                self.member(value.name, name)
                if type(value) is Module
                else self.inherited(value, name)
                if type(value) is Class
                else Native(path)
            )
        return UNKNOWN if value is NotImplemented else value

    def member(self, module: str, name: str) -> Value:
        """`NotImplemented` if the module has no such name."""
        if (module, name) not in self._values:
            self._values[module, name] = UNKNOWN  # an import cycle ends here
            self._values[module, name] = self._member(module, name)
        return self._values[module, name]

    def _member(self, module: str, name: str) -> Value:
        if (own := self._own(module, name, None)) is not NotImplemented:
            return own
        if (found := self._names.value((module, name))) is None or found.sort == Sort.MISSING:
            inner = f"{module}.{name}."
            has_primitives = any(each.startswith(inner) for each in self.machine.primitives)
            return Module(inner[:-1]) if has_primitives else NotImplemented
        owner, _, simple = found.qualified.rpartition(".")
        if found.sort == Sort.NAMESPACE:
            return Module(found.qualified)
        own = self._own(owner, simple, None) if owner != module else NotImplemented
        return Native((module, name)) if own is NotImplemented or type(own) is Native else own

    def _own(self, owner: str, name: str, holder: Class | None) -> Value:
        qualified = f"{owner}.{name}"
        if primitive := self.machine.primitives.get(qualified):
            return Bound(primitive)
        if (constant := self.machine.constant(qualified)) is not NotImplemented:
            return constant
        for symbol in sorted(
            self._store.symbols.python(qualified), key=lambda s: s.kind == PythonKind.MODULE
        ):
            match symbol.kind:
                case PythonKind.FUNCTION | PythonKind.PROPERTY | PythonKind.KERNEL:
                    return Definition(
                        self._store.node(python_id(qualified)), holder, symbol.kind == PythonKind.PROPERTY
                    )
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
        return self._assigned(owner, name, holder)

    def _assigned(self, owner: str, name: str, holder: Class | None) -> Value:
        """The value of a name that the module or the class sets once."""
        node = self._store.node(python_id(owner)) if holder else None
        if holder is None and not any(s.kind == PythonKind.MODULE for s in self._store.symbols.python(owner)):
            return NotImplemented
        file = (node.tree, node.file) if node else self._store.module_file(owner)
        if not file or not file[1]:
            return NotImplemented
        first = (node.line or 1) if node else 0
        text = "\n".join(self.lines(*file)[first : node and node.end_line])
        indent = "    " * bool(holder)
        found = (
            list(re.finditer(rf"^{indent}{re.escape(name)} *(?::[^=\n]+)?= ", text, re.M))
            if f"{name} " in text or f"{name}:" in text
            else []
        )
        if len(found) != 1 or re.search(rf"\bglobal .*\b{re.escape(name)}\b", text):
            return UNKNOWN if found else NotImplemented
        code = text[found[0].start() :]
        # Documentation is the bulk of such statements, and no part of their value.
        code = re.sub(r'(?s)""".*?"""', '""', code[:40_000])
        end = re.search(rf"\n{indent}[\w@]", code)
        lowered = lower_statement(
            code[: end and end.start()], first + text.count("\n", 0, found[0].start()) + 1
        )
        home = self.home(node) if node else Home(file[0], file[1], owner)
        try:
            frame = Frame(self, Visit(self._store.node(""), EdgeKind.CALL, None), home)
            return self.machine.run(lowered.value, frame) if isinstance(lowered, t.Assignment) else UNKNOWN
        except RaisedError:
            return UNKNOWN

    def lineage(self, made: Class) -> list[Value]:
        declared = next(
            (s for s in self._store.symbols.python(made.qualified) if s.kind == PythonKind.CLASS), None
        )
        bases = [self.at(path) for path in declared.paths] if declared else []
        above = [
            each
            for base in bases
            if base is not UNKNOWN and base != made
            for each in (self.lineage(base) if type(base) is Class else [base])
        ]
        return [made, *[*dict.fromkeys(above[::-1])][::-1]]

    def inherited(self, made: Class, name: str, after: Class | None = None) -> Value:
        lineage = self.lineage(made)
        for each in lineage[lineage.index(after) + 1 if after in lineage else 0 :]:
            found = (
                self._own(each.qualified, name, each)
                if type(each) is Class
                else self.member(each.name, name)
                if type(each) is Module
                else NotImplemented
            )
            if found is not NotImplemented:
                return found
        return NotImplemented
