"""Evaluates a dotted Python path against the symbol table, running nothing."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from opwalk.link.symbols import PythonSymbol, python_id
from opwalk.link.table import SymbolTable
from opwalk.read.facts import CALLED, GUESSED_TENSOR, SUPER, PythonKind, PythonPath
from opwalk.read.python.paths import HEIRS, HELD, ITEM, NAMED

C_LIBRARY = "<C>"  # the module that stands for whatever ctypes loads
C_LOADERS = "ctypes.CDLL ctypes.PyDLL ctypes.WinDLL ctypes.cdll.LoadLibrary ctypes.pydll.LoadLibrary"
_NOT_EXPORTED = frozenset({"static", "anonymous", "member", "__global__"})
_LOOKUPS = ("get", "pop", "setdefault")
_MOST_OPTIONS, _MOST_HEIRS, _MOST_OVERRIDES = 64, 32, 8


class Sort(Enum):
    NAMESPACE = auto()
    CLASS = auto()
    INSTANCE = auto()
    SUPER = auto()
    CALLABLE = auto()
    OPERATORS = auto()  # a namespace whose names come into being at run time
    OPERATOR = auto()
    MISSING = auto()
    EITHER = auto()  # any of its options
    TABLE = auto()  # a list or a dictionary of its one option
    LOOKUP = auto()  # a table's method that gives an item


class Value(NamedTuple):
    sort: Sort
    qualified: str
    targets: tuple[str, ...] = ()  # the nodes that calling it leads to
    result: PythonPath | None = None
    returned: tuple[PythonPath, ...] = ()  # a Python function's results
    options: tuple["Value", ...] = ()
    given: str = ""  # the name that it is about to be called with

    @property
    def each(self) -> tuple["Value", ...]:
        return self.options if self.sort == Sort.EITHER else (self,)


def either(values: Iterable[Value | None]) -> Value | None:
    """Of those that are known. A name that is missing on one side only is not missing."""
    options = [*dict.fromkeys(each for value in values if value for each in value.each)]
    options = [each for each in options if each.sort != Sort.MISSING] or options[:1]
    if len(options) < 2:
        return options[0] if options else None
    targets = tuple(dict.fromkeys(target for each in options for target in each.targets))
    return Value(Sort.EITHER, "", targets, options=(*options,)) if len(options) <= _MOST_OPTIONS else None


_STANDARD = {
    **{name: Value(Sort.CALLABLE, name, result=(C_LIBRARY,)) for name in C_LOADERS.split()},
    **{name: Value(Sort.NAMESPACE, name) for name in ("ctypes.cdll", "ctypes.pydll")},
}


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
        return tuple(dict.fromkeys(t for each in (value.each if value else ()) for t in self.runs(each)))

    def runs(self, value: Value) -> tuple[str, ...]:
        """The same for one value."""
        if value.sort != Sort.INSTANCE:
            return value.targets
        method = next(filter(None, (self._member(value.qualified, name) for name in self.call_methods)), None)
        return method.targets if method else ()

    def constructors(self, made: Value) -> tuple[str, ...]:
        """The nodes that run when the class is called."""
        methods = (self._member(made.qualified, name) for name in ("__new__", "__init__"))
        return tuple(target for method in methods if method for target in method.targets)

    def overrides(self, class_name: str, name: str) -> list[str]:
        """What `self.name()` may run in a class below, unless there are too many to be an answer."""
        heirs = self._symbols.shared(("heirs", class_name), lambda: self._heirs(class_name))
        methods = (self._symbol(s) for heir in heirs for s in self._symbols.python(f"{heir}.{name}"))
        found = [target for method in methods if method for target in method.targets]
        return found if len(found) <= _MOST_OVERRIDES else []

    def _heirs(self, class_name: str) -> list[str]:
        fresh = type(self)(self._symbols, self._package)  # a shared answer must ask the table itself
        family = [class_name]
        for base in family:  # it grows
            filed = self._symbols.python(f"{HEIRS}.{base.rpartition('.')[2]}")
            if len(family) + len(filed) > _MOST_HEIRS:
                return []
            for heir in (".".join(symbol.paths[0]) for symbol in filed):
                if heir not in family and base in (each.qualified for each in fresh._bases(heir)):
                    family.append(heir)
        return family[1:]

    def _bases(self, class_name: str) -> list[Value]:
        declared = next((s for s in self._symbols.python(class_name) if s.kind == PythonKind.CLASS), None)
        bases = filter(None, map(self.value, declared.paths if declared else ()))
        return [each for base in bases for each in base.each]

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
        if name == HELD:
            return Value(Sort.TABLE, "", options=(owner,))
        if owner.sort == Sort.EITHER:
            return either(self._step(each, name) for each in owner.options)
        return self._step(owner, name)

    def _step(self, owner: Value, name: str) -> Value | None:
        if name == SUPER:
            return Value(Sort.SUPER, owner.qualified)
        if name == CALLED:
            return self._called(owner)
        if name == ITEM:
            return owner.options[0] if owner.sort == Sort.TABLE else None
        if name.startswith(NAMED):
            return owner._replace(given=name.removeprefix(NAMED)) if name != NAMED else None
        return self._attribute(owner, name)

    def _attribute(self, owner: Value, name: str) -> Value | None:
        if owner.sort == Sort.NAMESPACE:
            return self._in_module(owner.qualified, name)
        if owner.sort == Sort.TABLE:
            return owner._replace(sort=Sort.LOOKUP) if name in _LOOKUPS else None
        if owner.sort not in (Sort.CLASS, Sort.INSTANCE, Sort.SUPER):
            return None
        found = self._member(owner.qualified, name, skip_own=owner.sort == Sort.SUPER)
        if found is None and owner.sort == Sort.INSTANCE:
            fallback = self._member(owner.qualified, "__getattr__")
            return fallback and either(
                self.value(_with_name(p, name)) for p in fallback.returned if NAMED in p
            )
        return found

    def _called(self, callee: Value) -> Value | None:
        if callee.sort == Sort.CLASS:
            return Value(Sort.INSTANCE, callee.qualified)
        if callee.sort == Sort.LOOKUP:
            return callee.options[0]
        if callee.sort == Sort.INSTANCE:
            callee = self._member(callee.qualified, self.call_methods[0]) or callee
        if callee.result:
            return self.value(callee.result)
        return either(self.value(_with_name(path, callee.given)) for path in callee.returned)

    def _in_module(self, module: str, name: str, visited: frozenset[str] = frozenset()) -> Value | None:
        qualified = f"{module}.{name}"
        if module == C_LIBRARY:
            return self._c_function(name)
        if found := self._any_of(self._symbols.python(qualified)) or _STANDARD.get(qualified):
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

    def _any_of(self, symbols: Sequence[PythonSymbol]) -> Value | None:
        """All that is bound to one name. A submodule gives way to what its package binds."""
        if len(symbols) < 2:
            return self._symbol(symbols[0]) if symbols else None
        bound = either(self._symbol(symbol) for symbol in symbols if symbol.kind != PythonKind.MODULE)
        return bound or either(self._symbol(symbol) for symbol in symbols if symbol.kind == PythonKind.MODULE)

    def _c_function(self, name: str) -> Value | None:
        return either(
            Value(Sort.CALLABLE, f"{C_LIBRARY}.{name}", (symbol.id,))
            for symbol in self._symbols.functions(name)
            if symbol.id and not symbol.template_parameters and _NOT_EXPORTED.isdisjoint(symbol.specifiers)
        )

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
            return Value(Sort.CALLABLE, qualified, own, returned=paths)
        if kind == PythonKind.ATTRIBUTE:
            return either(map(self.value, paths))
        found = self.value(paths[0]) if paths else None
        # An alias of a function is a hop of its own, so that a route shows the name that was typed.
        if kind == PythonKind.ALIAS and found and found.sort == Sort.CALLABLE:
            return found._replace(qualified=qualified, targets=own)
        return found

    def _member(self, class_name: str, name: str, *, skip_own: bool = False, depth: int = 0) -> Value | None:
        declared = next((s for s in self._symbols.python(class_name) if s.kind == PythonKind.CLASS), None)
        if declared is None:
            return self._in_module(class_name, name) if self._is_compiled(class_name) else None
        if not skip_own and (found := self._any_of(self._symbols.python(f"{class_name}.{name}"))):
            return found
        for base in self._bases(class_name) if depth < 20 else ():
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


def _with_name(path: PythonPath, name: str) -> PythonPath:
    """What a function returns, once the name that it is given is known."""
    return tuple(name if part == NAMED else part for part in path) if name else path
