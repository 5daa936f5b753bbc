"""Evaluates a dotted Python path against the symbol table, running nothing."""

import sys
from functools import cache
from typing import NamedTuple

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.tables import bound_overloads, is_exported
from opwalk.link.symbols import PythonSymbol, operator_id, python_id
from opwalk.link.table import SymbolTable
from opwalk.read.facts import CALLED, GUESSED_TENSOR, SUPER, Operator, PythonPath

_COMPILED_ON_IMPORT = "<compiled>"
_NOT_EXTENSIONS = sys.stdlib_module_names | terms.THIRD_PARTY_MODULES


class Value(NamedTuple):
    # namespace, class, instance, super, callable, operators (`torch.ops` or a namespace in it), operator,
    # or missing
    kind: str
    qualified: str
    targets: tuple[str, ...] = ()  # the nodes that calling it leads to
    result: PythonPath | None = None


@cache
def _dynamic_names(package: str) -> dict[str, Value]:
    """The names that only running the package would bind."""
    found = {f"{package}.{name}": Value("operators", "") for name in ("ops", "_ops.ops")}
    for name, meant in terms.DYNAMIC_ALIASES.items():
        found[f"{package}.{name}"] = Value("namespace", f"{package}.{meant}")
    return found


class Names:
    def __init__(self, symbols: SymbolTable, package: str) -> None:
        self._symbols = symbols
        self._package = package
        self._values: dict[PythonPath, Value | None] = {}
        self._dynamic = _dynamic_names(package)
        self._tensor = (package, "Tensor", CALLED)

    def targets(self, path: PythonPath) -> tuple[str, ...]:
        """The nodes that run when `path` is called."""
        value = self.value(path)
        if value and value.kind == "instance":
            value = self._member(value.qualified, "forward") or self._member(value.qualified, "__call__")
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
            return self._dynamic.get(path[0]) or Value("namespace", path[0])
        owner, name = self.value(path[:-1]), path[-1]
        if owner is None:
            return None
        if name == SUPER:
            return Value("super", owner.qualified)
        if name == CALLED:
            return self._called(owner)
        if owner.kind == "missing" and "::" in owner.qualified:
            return owner
        if owner.kind == "namespace":
            return self._in_module(owner.qualified, name)
        if owner.kind in ("operators", "operator"):
            return self._operators(owner, name)
        if owner.kind == "missing" and "::" in owner.qualified:
            return self._missing_overload(owner, name)
        if owner.kind not in ("class", "instance", "super"):
            return None
        # An autograd Function's `apply` runs its `forward`.
        found = (
            self._member(owner.qualified, "forward") if name == "apply" and owner.kind == "class" else None
        )
        return found or self._member(owner.qualified, name, skip_own=owner.kind == "super")

    def _missing_overload(self, operator: Value, name: str) -> Value | None:
        """Without the framework there is no telling an overload from another attribute, but by its look."""
        if name == "default":
            return operator
        is_overload = "." not in operator.qualified and not name.startswith(("_", "overload"))
        if is_overload and not self._symbols.has_framework():
            return Value("missing", f"{operator.qualified}.{name}")
        return None

    def _called(self, callee: Value) -> Value | None:
        if callee.qualified in terms.EXTENSION_LOADERS:
            return Value("namespace", _COMPILED_ON_IMPORT)
        if callee.kind == "class" or callee.qualified.partition(".")[2] in terms.BINDING_TABLES.values():
            return Value("instance", callee.qualified)
        if callee.kind == "instance":
            callee = self._member(callee.qualified, "forward") or callee
        return self.value(callee.result) if callee.result else None

    def _in_module(self, module: str, name: str, visited: frozenset[str] = frozenset()) -> Value | None:
        qualified = f"{module}.{name}"
        if qualified in self._dynamic:
            return self._dynamic[qualified]
        symbols = self._symbols.python(qualified)
        if len(symbols) > 1:
            symbols = sorted(symbols, key=lambda symbol: symbol.kind == "module")
        for symbol in symbols:
            if found := self._symbol(symbol):
                return found
        if module == self._package and not is_exported(self._symbols, name):
            return None
        for origin, listed in self._symbols.shared(("stars", module), lambda: self._star_imports(module)):
            if (not name.startswith("_") if listed is None else name in listed) and origin not in visited:
                found = self._in_module(origin, name, visited | {module})
                if (
                    found
                    and found.kind != "missing"
                    and not (found.kind == "namespace" and "._C." in found.qualified)
                ):
                    return found
        return self._native(module, name)

    def _star_imports(self, module: str) -> list[tuple[str, frozenset[str] | None]]:
        """The modules that it imports everything from, last first, each with its `__all__`."""
        found = []
        for star in reversed(self._symbols.star_imports(module)):
            origin = star.paths[0][0]
            listed = [s.paths[0] for s in self._symbols.python(origin) if s.kind == "module" and s.paths]
            found.append((origin, frozenset(listed[0]) if listed else None))
        return found

    def _native(self, owner: str, name: str) -> Value | None:
        """Names that have no Python source."""
        package = self._package
        if owner.partition(".")[0] in _NOT_EXTENSIONS:
            return None
        if owner.partition(".")[0] != package:
            bound = [*self._symbols.python(f"*.{owner.rpartition('.')[2]}.{name}")]
            is_indexed = self._symbols.python(owner)
            bound += [] if is_indexed else self._symbols.python(f"*.*.{name}")
            if bound:
                return self._symbol(bound[0])
            return Value("namespace", f"{owner}.{name}") if is_indexed and name.startswith("_") else None
        if not self._symbols.has_framework():
            return Value("namespace", f"{owner}.{name}")
        if owner == package and name != "_C":
            if name == "Tensor":
                return Value("namespace", f"{package}.{terms.METHOD_TABLE}")
            found = self._in_module(f"{package}.{terms.FUNCTION_TABLE}", name)
            return None if found and found.kind == "missing" else found
        table = owner.removeprefix(f"{package}.")
        if table in (package, "_C"):
            return Value("namespace", f"{owner}.{name}")
        if not table.startswith("_C."):
            return None
        if overloads := bound_overloads(self._symbols, table, name):
            return Value(
                "callable", f"{owner}.{name}", (python_id(f"{owner}.{name}"),), self._result(overloads)
            )
        return Value("missing", f"{owner}.{name}") if table in (terms.FUNCTION_TABLE, "_C._nn") else None

    def _result(self, overloads: list[Operator]) -> PythonPath | None:
        returns_tensor = any([result.type for result in o.schema.returns] == ["Tensor"] for o in overloads)
        return self._tensor if returns_tensor else None

    def _symbol(self, symbol: PythonSymbol) -> Value | None:
        kind, qualified, paths = symbol
        own = (python_id(qualified),)
        if kind == "module":
            return Value("namespace", qualified)
        if kind == "class":
            return Value("class", qualified, own)
        if kind == "binding":
            name = qualified.rpartition(".")[2]
            is_arithmetic = name.startswith("__") and name not in (
                "__len__",
                "__bool__",
                "__int__",
                "__float__",
            )
            overloads = list(self._symbols.overloads(terms.OPERATOR_NAMESPACE, name))
            return Value(
                "callable", qualified, own, self._tensor if is_arithmetic else self._result(overloads)
            )
        if kind in ("function", "kernel"):
            return Value("callable", qualified, own, paths[0] if paths else None)
        found = self.value(paths[0]) if paths else None
        # An alias of a function is a hop of its own, so that a route shows the name that was typed.
        if kind == "alias" and found and found.kind == "callable":
            return found._replace(qualified=qualified, targets=own)
        return found

    def _member(self, class_name: str, name: str, *, skip_own: bool = False, depth: int = 0) -> Value | None:
        declared = next((s for s in self._symbols.python(class_name) if s.kind == "class"), None)
        if declared is None:
            return self._in_module(class_name, name) if "._C." in class_name else None
        for symbol in () if skip_own else self._symbols.python(f"{class_name}.{name}"):
            if found := self._symbol(symbol):
                return found
        for base in filter(None, map(self.value, declared.paths if depth < 20 else ())):
            if base.kind in ("class", "namespace") and (
                found := self._member(base.qualified, name, depth=depth + 1)
            ):
                return found
        return None

    def _operators(self, owner: Value, name: str) -> Value | None:
        if not owner.qualified:
            return Value("operators", name) if name != "load_library" and name != "import_module" else None
        if owner.kind == "operator":
            found = self._symbols.operator(
                owner.qualified if name == "default" else f"{owner.qualified}.{name}"
            )
            overloads, qualified = [found] if found else [], f"{owner.qualified}.{name}"
            if not overloads and ("." in owner.qualified or name[0] == "_" or name in ("op", "overloads")):
                return None
        else:
            overloads, qualified = (
                list(self._symbols.overloads(owner.qualified, name)),
                f"{owner.qualified}::{name}",
            )
        if not overloads:
            return Value("missing", qualified)
        usual = [operator for operator in overloads if not operator.generated_from] or overloads
        targets = tuple(dict.fromkeys(operator_id(operator.schema.qualified) for operator in usual))
        return Value("operator", qualified, targets, self._result(overloads))
