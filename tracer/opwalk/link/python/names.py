"""Evaluates a dotted Python path against the symbol table, running nothing."""

from enum import Enum, auto
from typing import NamedTuple

from opwalk.link.symbols import PythonSymbol, python_id
from opwalk.link.table import SymbolTable
from opwalk.read.facts import CALLED, GUESSED_TENSOR, SUPER, PythonKind, PythonPath


class Sort(Enum):
    NAMESPACE = auto()
    CLASS = auto()
    INSTANCE = auto()
    SUPER = auto()
    CALLABLE = auto()
    OPERATORS = auto()  # a namespace whose names come into being at run time
    OPERATOR = auto()
    MISSING = auto()


class Value(NamedTuple):
    sort: Sort
    qualified: str
    targets: tuple[str, ...] = ()  # the nodes that calling it leads to
    result: PythonPath | None = None


class Names:
    """A framework's subclass adds the names that its compiled code binds, in the methods at the end."""

    call_methods: tuple[str, ...] = ("__call__",)  # what calling an instance runs: the first that it has
    tensor_class: str  # in the package

    def __init__(self, symbols: SymbolTable, package: str) -> None:
        self._symbols = symbols
        self._package = package
        self._values: dict[PythonPath, Value | None] = {}
        self._tensor = (package, self.tensor_class, CALLED)

    def targets(self, path: PythonPath) -> tuple[str, ...]:
        """The nodes that run when `path` is called."""
        value = self.value(path)
        if value and value.sort == Sort.INSTANCE:
            owner = value.qualified
            value = next(filter(None, (self._member(owner, name) for name in self.call_methods)), None)
        return value.targets if value else ()

    def constructors(self, path: PythonPath) -> tuple[str, ...]:
        """The nodes that run when the class at `path` is called."""
        return (*self.targets((*path, "__new__")), *self.targets((*path, "__init__")))

    def value(self, path: PythonPath) -> Value | None:
        if path not in self._values:
            self._values[path] = None  # an import cycle ends here
            self._values[path] = self._evaluate(path)
        return self._values[path]

    def _evaluate(self, path: PythonPath) -> Value | None:
        if path == (GUESSED_TENSOR,):
            return self.value(self._tensor)
        if len(path) == 1:
            return Value(Sort.NAMESPACE, path[0])
        owner, name = self.value(path[:-1]), path[-1]
        if owner is None:
            return None
        if name == SUPER:
            return Value(Sort.SUPER, owner.qualified)
        if name == CALLED:
            return self._called(owner)
        return self._attribute(owner, name)

    def _attribute(self, owner: Value, name: str) -> Value | None:
        if owner.sort == Sort.NAMESPACE:
            return self._in_module(owner.qualified, name)
        if owner.sort in (Sort.CLASS, Sort.INSTANCE, Sort.SUPER):
            return self._member(owner.qualified, name, skip_own=owner.sort == Sort.SUPER)
        return None

    def _called(self, callee: Value) -> Value | None:
        if callee.sort == Sort.CLASS:
            return Value(Sort.INSTANCE, callee.qualified)
        if callee.sort == Sort.INSTANCE:
            callee = self._member(callee.qualified, self.call_methods[0]) or callee
        return self.value(callee.result) if callee.result else None

    def _in_module(self, module: str, name: str, visited: frozenset[str] = frozenset()) -> Value | None:
        qualified = f"{module}.{name}"
        symbols = self._symbols.python(qualified)
        if len(symbols) > 1:
            symbols = sorted(symbols, key=lambda symbol: symbol.kind == PythonKind.MODULE)
        for symbol in symbols:
            if found := self._symbol(symbol):
                return found
        if self._is_withheld(module, name):
            return None
        for origin, listed in self._symbols.shared(("stars", module), lambda: self._star_imports(module)):
            if (not name.startswith("_") if listed is None else name in listed) and origin not in visited:
                found = self._in_module(origin, name, visited | {module})
                if (
                    found
                    and found.sort != Sort.MISSING
                    and not (found.sort == Sort.NAMESPACE and self._is_compiled(found.qualified))
                ):
                    return found
        return self._native(module, name)

    def _star_imports(self, module: str) -> list[tuple[str, frozenset[str] | None]]:
        """The modules that it imports everything from, last first, each with its `__all__`."""
        found = []
        for star in reversed(self._symbols.star_imports(module)):
            origin = star.paths[0][0]
            listed = [
                s.paths[0] for s in self._symbols.python(origin) if s.kind == PythonKind.MODULE and s.paths
            ]
            found.append((origin, frozenset(listed[0]) if listed else None))
        return found

    def _symbol(self, symbol: PythonSymbol) -> Value | None:
        kind, qualified, paths = symbol
        own = (python_id(qualified),)
        if kind == PythonKind.MODULE:
            return Value(Sort.NAMESPACE, qualified)
        if kind == PythonKind.CLASS:
            return Value(Sort.CLASS, qualified, own)
        if kind == PythonKind.BINDING:
            return Value(Sort.CALLABLE, qualified, own, self._bound_result(qualified))
        if kind in (PythonKind.FUNCTION, PythonKind.KERNEL):
            return Value(Sort.CALLABLE, qualified, own, paths[0] if paths else None)
        found = self.value(paths[0]) if paths else None
        # An alias of a function is a hop of its own, so that a route shows the name that was typed.
        if kind == PythonKind.ALIAS and found and found.sort == Sort.CALLABLE:
            return found._replace(qualified=qualified, targets=own)
        return found

    def _member(self, class_name: str, name: str, *, skip_own: bool = False, depth: int = 0) -> Value | None:
        declared = next((s for s in self._symbols.python(class_name) if s.kind == PythonKind.CLASS), None)
        if declared is None:
            return self._in_module(class_name, name) if self._is_compiled(class_name) else None
        for symbol in () if skip_own else self._symbols.python(f"{class_name}.{name}"):
            if found := self._symbol(symbol):
                return found
        for base in filter(None, map(self.value, declared.paths if depth < 20 else ())):
            if base.sort in (Sort.CLASS, Sort.NAMESPACE) and (
                found := self._member(base.qualified, name, depth=depth + 1)
            ):
                return found
        return None

    def _native(self, owner: str, name: str) -> Value | None:
        """A name that has no Python source."""
        return None

    def _is_compiled(self, qualified: str) -> bool:
        return False

    def _bound_result(self, qualified: str) -> PythonPath | None:
        """What a function that C++ binds returns."""
        return None

    def _is_withheld(self, module: str, name: str) -> bool:
        """Whether a module lacks a name that its star imports or compiled tables would seem to give it."""
        return False
