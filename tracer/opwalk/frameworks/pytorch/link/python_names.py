"""The Python names that PyTorch and its extensions bind without Python source."""

import sys
from functools import cache

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.modules import bindings_in, is_compiled_module, is_extensions
from opwalk.frameworks.pytorch.link.table import TorchSymbols
from opwalk.frameworks.pytorch.link.tables import bound_overloads, is_exported
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.python.names import Names, Sort, Value, either
from opwalk.link.symbols import operator_id, python_id
from opwalk.read.facts import PythonPath
from opwalk.read.python.paths import LOADED

_EXTENSION_LOADERS = frozenset({"torch.utils.cpp_extension.load", "torch.utils.cpp_extension.load_inline"})
# With the standard library, the modules that are surely not an extension's compiled one.
_THIRD_PARTY_MODULES = frozenset({"numpy", "scipy", "sympy", "triton", "cutlass", "einops", "transformers"})
# Names that are bound at run time, by a loop or a module's `__getattr__`.
_DYNAMIC_ALIASES = {
    "_VF": terms.FUNCTION_TABLE,
    "_C._TensorBase": terms.METHOD_TABLE,
    "_C._ImperativeEngine": "_C._EngineBase",
}
_NOT_EXTENSIONS = sys.stdlib_module_names | _THIRD_PARTY_MODULES


@cache
def _dynamic_names(package: str) -> dict[str, Value]:
    """The names that only running the package would bind."""
    found = {f"{package}.{name}": Value(Sort.OPERATORS, "") for name in ("ops", "_ops.ops")}
    for name, meant in _DYNAMIC_ALIASES.items():
        found[f"{package}.{name}"] = Value(Sort.NAMESPACE, f"{package}.{meant}")
    return found


class TorchNames(Names):
    _symbols: TorchSymbols
    call_methods = ("forward", "__call__")
    tensor_class = "Tensor"

    def _attribute(self, owner: Value, name: str) -> Value | None:
        if owner.sort == Sort.MISSING and "::" in owner.qualified:
            return owner
        if owner.sort in (Sort.OPERATORS, Sort.OPERATOR):
            return self._operators(owner, name)
        # An autograd Function's `apply` runs its `forward`.
        is_apply = name == "apply" and owner.sort == Sort.CLASS
        return (self._member(owner.qualified, "forward") if is_apply else None) or super()._attribute(
            owner, name
        )

    def _called(self, callee: Value) -> Value | None:
        if callee.qualified in _EXTENSION_LOADERS:
            return Value(Sort.NAMESPACE, f"{LOADED}.{callee.given}")
        if callee.qualified.partition(".")[2] in terms.BINDING_TABLES.values():
            return Value(Sort.INSTANCE, callee.qualified)
        return super()._called(callee)

    def _in_module(self, module: str, name: str, visited: frozenset[str] = frozenset()) -> Value | None:
        return _dynamic_names(self._package).get(f"{module}.{name}") or super()._in_module(
            module, name, visited
        )

    def _is_withheld(self, module: str, name: str) -> bool:
        return module == self._package and not is_exported(self._symbols, name)

    def _is_compiled(self, qualified: str) -> bool:
        return "._C." in qualified

    def _bound_result(self, qualified: str) -> PythonPath | None:
        if is_extensions(qualified):
            return None
        name = qualified.rpartition(".")[2]
        if name.startswith("__") and name not in ("__len__", "__bool__", "__int__", "__float__"):
            return self._tensor
        return self._result(list(self._symbols.overloads(terms.OPERATOR_NAMESPACE, name)))

    def _native(self, owner: str, name: str) -> Value | None:
        """Names that have no Python source."""
        package = self._package
        if owner.partition(".")[0] in _NOT_EXTENSIONS:
            return None
        if owner.partition(".")[0] != package:
            return self._in_extension(owner, name)
        if not self._symbols.has_framework():
            return Value(Sort.NAMESPACE, f"{owner}.{name}")
        if owner == package and name != "_C":
            if name == "Tensor":
                return Value(Sort.NAMESPACE, f"{package}.{terms.METHOD_TABLE}")
            found = self._in_module(f"{package}.{terms.FUNCTION_TABLE}", name)
            return None if found and found.sort == Sort.MISSING else found
        table = owner.removeprefix(f"{package}.")
        if table in (package, "_C"):
            return Value(Sort.NAMESPACE, f"{owner}.{name}")
        if not table.startswith("_C."):
            return None
        if overloads := bound_overloads(self._symbols, table, name):
            return Value(
                Sort.CALLABLE, f"{owner}.{name}", (python_id(f"{owner}.{name}"),), self._result(overloads)
            )
        return Value(Sort.MISSING, f"{owner}.{name}") if table in (terms.FUNCTION_TABLE, "_C._nn") else None

    def _in_extension(self, owner: str, name: str) -> Value | None:
        if bound := bindings_in(self._symbols, owner, name):
            return either(map(self._symbol, bound))
        qualified = f"{owner}.{name}"
        is_module = self._symbols.python(owner) and (
            name.startswith("_") or is_compiled_module(self._symbols, qualified)
        )
        return Value(Sort.NAMESPACE, qualified) if is_module else None

    def _result(self, overloads: list[Operator]) -> PythonPath | None:
        returns_tensor = any([result.type for result in o.schema.returns] == ["Tensor"] for o in overloads)
        return self._tensor if returns_tensor else None

    def _operators(self, owner: Value, name: str) -> Value | None:
        if not owner.qualified:
            return Value(Sort.OPERATORS, name) if name != "load_library" and name != "import_module" else None
        if owner.sort == Sort.OPERATOR:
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
            return Value(Sort.MISSING, qualified)
        usual = [operator for operator in overloads if not operator.generated_from] or overloads
        targets = tuple(dict.fromkeys(operator_id(operator.schema.qualified) for operator in usual))
        return Value(Sort.OPERATOR, qualified, targets, self._result(overloads))
