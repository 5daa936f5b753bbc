"""How MLX's names, conversions and build are evaluated."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import MappingProxyType
from typing import TYPE_CHECKING

from opwalk.base.model import Edge, Node, NodeKind, Place, Result
from opwalk.evaluate.cpp.nanobind import NANOBIND, bound_constant, call_bound
from opwalk.evaluate.cpp.standard import STANDARD
from opwalk.evaluate.cpp.traits import TRAITS
from opwalk.evaluate.cpp.variants import SOURCELESS_TYPES, VARIANTS
from opwalk.evaluate.python.builtins import BUILTINS
from opwalk.evaluate.python.modules import Module
from opwalk.evaluate.rules import Machine, Primitive, Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Cell,
    CppType,
    Enumerator,
    Instance,
    Items,
    Unknown,
    Value,
    is_known,
    shown,
)
from opwalk.evaluate.visits import Visit
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import CPU, METAL, backend_of
from opwalk.frameworks.mlx.evaluate import backends, environment, graph, python
from opwalk.frameworks.mlx.evaluate import values as v
from opwalk.frameworks.mlx.evaluate.arrays import ARRAYS
from opwalk.frameworks.mlx.link.conventions import is_op
from opwalk.frameworks.mlx.link.python import MlxNames
from opwalk.frameworks.mlx.read.dialect import DIALECT
from opwalk.link.python.names import Names
from opwalk.link.symbols import FunctionSymbol
from opwalk.read.facts import Macro, PythonPath
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

if TYPE_CHECKING:
    from opwalk.evaluate.forms import Form

_IDLE = re.compile(
    r"mlx::core::((allocator|scheduler|simd|Event|Fence|\w+::CommandEncoder|\w*ContiguousIterator)\b.*"
    # These only prepare a kernel's arguments, or its text.
    r"|cu::(malloc_async|KernelArgs.*)|gpu_ptr|const_param|get_launch_args\w*|get_(block|2d_grid)_dims\w*"
    r"|get_grid_and_block\w*|elem_to_loc|check_kernel_threadgroup_size|debug_\w+|einsum_path_helper"
    r"|(\w+::)?get_(cublas\w*|cudnn)_handle)"
)
_KERNEL_GETTER = re.compile(DIALECT.kernel_lookups)
_DEVICE_TYPES = {"cpu": v.CPU, "gpu": v.GPU}
_is_idle = cache(lambda qualified: _IDLE.fullmatch(qualified) is not None)


class MlxMachine(Machine):
    dialect = DIALECT
    primitives = Primitives(
        STANDARD | BUILTINS | VARIANTS | NANOBIND | ARRAYS | graph.GRAPH | backends.BACKENDS | python.PYTHON
    )
    type_traits = TRAITS
    type_spellings = MappingProxyType(
        {"ShapeElem": "int32_t", "mx::ShapeElem": "int32_t"}
        | {"std::complex<float>": "std::complex", "std::complex<double>": "std::complex128"}
    )
    type_sizes = MappingProxyType(
        {f"{terms.CORE}::{name}": size for name, size in terms.NUMBER_SIZES.items()}
    )

    def __init__(self, store: Store, device: str, changed: Mapping[str, Value]) -> None:
        super().__init__(store, device, changed)
        self.default_device = v.CPU if device == CPU else v.GPU
        # Metal kernels that are compiled at run time, and their templates.
        self.instantiated: dict[str, str] = {}
        self.is_in_task = False  # on the CPU's worker thread
        self._names = MlxNames(store.symbols, terms.PACKAGE)

    def restart(self) -> None:
        super().restart()
        self.unmet: dict[str, Place] = {}  # the names asked for that no Metal kernel has

    def default_assumptions(self) -> Mapping[str, Value]:
        return environment.defaults(self.device)

    def python_names(self) -> Names:
        return self._names

    def build_macro(self, name: str) -> Macro | bool | None:
        if name in self.assumptions:
            return bool(value := self.assumptions[name]) and Macro(None, str(int(value)))
        own = environment.COMPILER_MACROS.get(name) or environment.PLATFORM_MACROS[self.device].get(name)
        return Macro(None, own) if own else False if name.startswith("_") else None

    def compiles(self, path: str) -> bool:
        return environment.compiles(path, self.device, self.assumptions)

    def setting(self, name: str, default: Value) -> Value:
        """An environment variable is unset, unless it is among the assumptions."""
        return self.assume(name) if name in self.assumptions else default

    def macro_use(self, name: str) -> Callable[[Use, t.Call], Value] | None:
        return (lambda use, call: None) if name == "assert" else None

    def call_by_idiom(self, frame: Frame, name: str, arguments: Sequence[Cell]) -> Value:
        """The op of the same name takes arrays."""
        if name == DIALECT.appenders and len(arguments) > 1 and type(arguments[0].value) is str:
            return backends.concatenate(Use(self, frame), *arguments)
        return NotImplemented

    def is_idle(self, qualified: str) -> bool:
        return _is_idle(qualified)

    def stand_in(self, symbol: FunctionSymbol) -> Primitive | None:
        """Precompiled or written at run time, a Metal kernel is the one that its name stands for."""
        if self.is_in_task and is_op(symbol):
            return lambda use, *_: UNKNOWN
        is_getter = backend_of(symbol.path) == METAL and _KERNEL_GETTER.fullmatch(symbol.name)
        return backends.launch_metal if is_getter else None

    def dtype(self, name: str) -> Enumerator:
        listed = self.cpp.enumerators(f"{terms.DTYPE}::Val").get(name)
        return Enumerator(terms.DTYPE, name, listed.number if listed else UNKNOWN)

    def constant(self, name: str) -> Value:
        if "." in name:
            return self._python_constant(name)
        qualifier, _, simple = name.rpartition("::")
        if simple in terms.DTYPES and not qualifier.startswith("nb"):
            return self.dtype(simple)
        if simple in _DEVICE_TYPES and qualifier.endswith(("Device", "DeviceType")):
            return _DEVICE_TYPES[simple]
        return SOURCELESS_TYPES.get(name, NotImplemented)

    def _python_constant(self, name: str) -> Value:
        module, _, simple = name.rpartition(".")
        if module == terms.CORE_MODULE and simple in _DEVICE_TYPES:
            return _DEVICE_TYPES[simple]
        found = bound_constant(self, name)
        return python.special_callable(self, name) if found is NotImplemented else found

    def as_array(self, value: Value) -> v.Array:
        if type(value) is v.Array:
            return value
        unknown = v.fresh(UNKNOWN, UNKNOWN)
        flags = unknown.value.flags if self.has_plain_arguments else v.Flags(UNKNOWN, UNKNOWN, UNKNOWN)
        return v.Array(unknown.value._replace(flags=flags, needs_gradient=UNKNOWN, made_by=UNKNOWN))

    def converted(self, value: Value, wanted: CppType) -> Value:
        if wanted.name == terms.ARRAY and type(value) in (Unknown, v.Array):
            return self.as_array(value)
        if wanted == v.DEVICE and type(value) is Enumerator:
            return v.device(value)
        return value if wanted.name == terms.DTYPE and type(value) is Enumerator else NotImplemented

    def streamed(self, value: Value) -> str:
        if type(value) is Items and is_known(value.value):
            return f"({','.join(map(shown, value))})"
        return "bool" if getattr(value, "name", "") == "bool_" else shown(value)

    def formatted(self, value: Value) -> str:
        is_dtype = type(value) is Enumerator and value.enum == terms.DTYPE
        return f"{terms.CORE_MODULE}.{self.streamed(value)}" if is_dtype else super().formatted(value)

    def described_name(self, name: str) -> Value:
        if of := next((each for each, known in terms.DTYPES.items() if known.short == name), None):
            return Instance(python.NOTATION, dtype=self.dtype(of))
        if name in terms.ABBREVIATIONS:
            return Module(f"{terms.PACKAGE}.{terms.ABBREVIATIONS[name]}")
        if name == terms.PACKAGE or self.store.symbols.python(name):
            return Module(name)
        found = self.python.member("builtins", name)
        return Unknown(name) if found is NotImplemented else found

    def call_native(
        self, frame: Frame, path: PythonPath, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        qualified = ".".join(path)
        meant = None if self.store.symbols.binding_files(qualified) else self._names.value(path)
        if meant is None and v.Array.python_name in path and not self.store.symbols.python(qualified):
            raise self.fail(frame, ["an array has no attribute ", path[-1]])
        return call_bound(self, frame, meant.qualified if meant else qualified, arguments, keywords)

    def served_by(self, node: Node) -> list[Edge]:
        return graph.evaluations(self, node, self.device) if node.kind == NodeKind.OPERATOR else []

    def result_of(self, value: Value) -> Result | None:
        if type(value) is not v.Array:
            return None
        dtype, shape = value.value.dtype, value.value.shape
        is_sized = is_known(shape) and all(map(is_known, shape))
        return Result(self.streamed(dtype) if is_known(dtype) else None, tuple(shape) if is_sized else None)

    def ordinary_forms(self, typed: str, nodes: Sequence[Node]) -> list["Form"]:
        from opwalk.frameworks.mlx.evaluate.ordinary import forms

        return forms(self, typed, nodes)

    def want_gradients(self, operands: Sequence[Value]) -> None:
        graph.want_gradients(self, operands)

    def makers(self, value: Value) -> list[Visit] | None:
        return graph.makers(value)


RULES = MlxMachine
