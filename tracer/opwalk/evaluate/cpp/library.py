"""The C++ of the indexed trees, read as one evaluation needs it."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from opwalk.base.model import Node
from opwalk.evaluate.rules import Machine
from opwalk.link.cpp.callees import Callees
from opwalk.link.symbols import FunctionSymbol, function_ids
from opwalk.link.unit import Unit
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Facts, Function, Macro
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_parameters
from opwalk.syntax.files import BuiltFile


class File:
    def __init__(self, library: "Library", tree: int, path: str) -> None:
        self.tree = tree
        self.path = path
        self._library = library
        self._store = library.machine.store

    @cached_property
    def facts(self) -> Facts:
        return self._store.facts(self.tree, self.path)

    @cached_property
    def text(self) -> str:
        return self._store.indexed_text(self.tree, self.path)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def built(self) -> BuiltFile:
        library = self._library
        return BuiltFile(
            self.path, library.machine.cpp_in(self.path, self.text), library.machine.dialect, library.macro
        )

    @cached_property
    def callees(self) -> Callees:
        unit = Unit(self.facts, self._store.symbols, self.tree, self._store.sources[self.tree].layout)
        return Callees(unit, self._library.signatures)

    @cached_property
    def left_out(self) -> tuple[str, ...]:
        """The headers that it includes only in another build."""
        return tuple({*self.facts.includes} - {*self.built.includes})

    @cached_property
    def functions(self) -> dict[str | None, Function]:
        return dict(zip(function_ids(self.facts, self.tree), self.facts.functions, strict=True))


class Home(NamedTuple):
    """Where a frame's names are looked up."""

    tree: int
    path: str
    file: File
    scope: str


class Library:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.signatures = machine.store.rules.link.signatures(machine.store.symbols)
        self.home = cache(self._home)
        self.body = cache(self._body)
        self._files: dict[str, File] = {}
        self._macros: dict[str, Macro | None] = {}

    def file(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = File(self, self.machine.store.tree_of(path), path)
        return self._files[path]

    def _home(self, path: str, scope: str) -> Home:
        file = self.file(path)
        return Home(file.tree, path, file, scope)

    def callees_for(self, class_name: str, caller: File) -> Callees:
        """A template in a header uses classes that only the file which instantiates it can see."""
        scope, _, name = class_name.rpartition("::")
        namesakes = self.machine.store.symbols.types_by_scope(name).get(scope, [])
        declared = caller.callees.scopes.declaration(class_name) or (len(namesakes) == 1 and namesakes[0])
        is_hidden = declared and not caller.callees.scopes.can_see(declared.path)
        return self.file(declared.path).callees if declared and is_hidden else caller.callees

    def macro(self, name: str) -> Macro | None:
        """The build's, or else that of a header as the build compiles it."""
        if name not in self._macros:
            self._macros[name] = None  # while its own header is read
            built = self.machine.build_macro(name)
            headers = self.machine.store.symbols.macros(name) if built is None else ()
            defined = (self.file(header.path).built.macro(name) for header in headers)
            self._macros[name] = built if isinstance(built, Macro) else next(filter(None, defined), None)
        return self._macros[name]

    def is_built(self, node: Node) -> bool:
        if node.file and not self.machine.compiles(node.file):
            return False
        return not (node.condition and node.file) or self.file(node.file).built.is_built(node.line or 1)

    def definition(self, node: Node) -> Function | None:
        return self.file(node.file).functions.get(node.id) if node.file and not node.generated else None

    def _body(self, node: Node) -> t.Function | None:
        function = self.definition(node)
        return self.file(node.file or "").built.function(function) if function else None

    def prototypes(self, symbol: FunctionSymbol) -> Iterator[tuple[File, Function]]:
        wanted = (None, symbol.scope, len(symbol.parameters))
        for twin in self.machine.store.symbols.functions(symbol.name):
            if (twin.id, twin.scope, len(twin.parameters)) == wanted:
                for function in self.file(twin.path).facts.functions:
                    if (
                        function.name == twin.name
                        and tuple(p.type for p in function.parameters) == twin.parameters
                    ):
                        yield self.file(twin.path), function

    def declared_default(self, symbol: FunctionSymbol, at: int) -> t.Syntax | None:
        """A default argument that only a prototype gives. Its own comes before an overload's."""
        own_first = sorted(
            (function for _, function in self.prototypes(symbol)),
            key=lambda function: tuple(p.type for p in function.parameters) != symbol.parameters,
        )
        for function in own_first:
            listed = lower_parameters(clean(function.parameter_text), function.line)
            if default := listed[at].default if at < len(listed) else None:
                return default
        return None
