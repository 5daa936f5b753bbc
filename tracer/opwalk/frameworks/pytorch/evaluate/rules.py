"""How PyTorch's names, conversions and generated code are evaluated."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from opwalk.base.model import Node, Result
from opwalk.evaluate.cpp.standard import STANDARD
from opwalk.evaluate.python.builtins import BUILTINS
from opwalk.evaluate.python.modules import Module
from opwalk.evaluate.rules import Primitive, Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Braces,
    Cell,
    CppType,
    Enumerator,
    Instance,
    Unknown,
    Value,
    is_known,
    shown,
)
from opwalk.evaluate.visits import Evaluation
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate import (
    bindings,
    collectives,
    constants,
    environment,
    macros,
    modes,
    python,
)
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.absent import ABSENT
from opwalk.frameworks.pytorch.evaluate.arguments import default_of
from opwalk.frameworks.pytorch.evaluate.autocast import CASTS
from opwalk.frameworks.pytorch.evaluate.cpp_api import in_schema_order
from opwalk.frameworks.pytorch.evaluate.extension_builds import ExtensionBuilds
from opwalk.frameworks.pytorch.evaluate.extensions import EXTENSIONS, apply_in_cpp
from opwalk.frameworks.pytorch.evaluate.handles import HANDLES, call_shim
from opwalk.frameworks.pytorch.evaluate.iterator import ITERATOR
from opwalk.frameworks.pytorch.evaluate.layers import LAYERS
from opwalk.frameworks.pytorch.evaluate.libtorch import LIBTORCH
from opwalk.frameworks.pytorch.evaluate.metal import METAL
from opwalk.frameworks.pytorch.evaluate.natives import NativeNames
from opwalk.frameworks.pytorch.evaluate.scalars import SCALARS
from opwalk.frameworks.pytorch.evaluate.tensors import TENSORS, device_named, plain, with_option
from opwalk.frameworks.pytorch.evaluate.traits import TYPE_TRAITS
from opwalk.frameworks.pytorch.evaluate.views import VIEWS
from opwalk.frameworks.pytorch.evaluate.vmap import BATCHING
from opwalk.frameworks.pytorch.link.kernels import shimmed_operator
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.frameworks.pytorch.read.schema import Argument
from opwalk.link.cpp.overloads import Candidate
from opwalk.link.python.names import Names
from opwalk.link.symbols import FunctionSymbol
from opwalk.read.facts import Macro
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

if TYPE_CHECKING:
    from opwalk.evaluate.forms import Form

_IDLE = re.compile(
    r".*(Guard|::namedinference::\w+|::propagate_names\w*|::assert_no_\w+|::alert\w+|::warn|::Log\w+|::str|::lazyInit\w+)"
    r"|c10::cuda::\w*(Stream|Allocator)(?!.*memcpy).*|at::cuda::getCurrent\w+(Handle|Stream)"
    r"|at::(native::)?\w+Descriptor(::\w+)?"
    r"|ska::.*|at::vec::.*|c10::DataPtr|c10::cuda::\w*etDevice|c10::call_once|at::native::getCudnnHandle"
    rf"|{collectives.BOOKKEEPING}|at::mps::(Profiler::.*|getMPSProfiler)"
    # These only prepare a kernel's arguments, or its text.
    r"|.*(OffsetCalculator|IntDivider|make_\w*(offset|input|output)_calculator)"
    r"|at::cuda::jit::(generate_\w+|jit_pwise_function|make_kernel_descriptor|initializeCudaContext)"
)
_BUILDS_IR = re.compile(r"(?<!TensorBox)\.create\w*$|(?<!Layout)(?<!Box)\.__init__$")
_COMPILERS_HELPERS = re.compile(
    r"torch\.(_inductor\.(sizevars|utils|virtualized|graph|codegen)|fx\.experimental|utils\._(sympy|pytree))\."
)

_BEHIND_A_TENSOR = re.compile(r"(Tensor|Storage)Impl::|^c10::impl::")
_ROCM_ONLY = re.compile(r"\.hip$|/hip/|ATen/miopen/")


class TorchMachine(NativeNames):
    dialect = macros.EvaluatedDialect()
    primitives = Primitives(
        STANDARD
        | BUILTINS
        | TENSORS
        | SCALARS
        | ITERATOR
        | environment.ENVIRONMENT
        | python.PYTHON
        | LAYERS
        | bindings.BINDINGS
        | EXTENSIONS
        | modes.MODE_TESTS
        | CASTS
        | BATCHING
        | HANDLES
        | collectives.COLLECTIVES
        | METAL
        | LIBTORCH
    )
    known_modes = modes.MODES
    type_traits = TYPE_TRAITS
    type_sizes = {"c10::Half": 2, "c10::BFloat16": 2}  # noqa: RUF012

    def __init__(self, store: Store, device: str, changed: Mapping[str, Value]) -> None:
        super().__init__(store, device, changed)
        modes.check_dtype(self.assumptions[modes.AUTOCAST_DTYPE])
        collectives.check_backend(self.assumptions[collectives.BACKEND])
        self._symbols = torch_symbols(store.symbols)
        self.primitives = self.habits.primitives(self.primitives)
        if not self._symbols.has_framework():
            self.primitives = Primitives(ABSENT | self.primitives)
        self.context = Instance(CppType("at::Context"))
        self.batched: set[Cell] = set()  # under vmap, the memory of the tensors that stand for a batch
        self.shapes: list[Value] = []  # the tuples that Python was given as a `torch.Size`
        self._names = TorchNames(self._symbols, store.package)

    def default_assumptions(self) -> Mapping[str, Value]:
        return environment.defaults(self.device, self.store.trees[0].version)

    def python_names(self) -> Names:
        return self._names

    def ordinary_forms(self, typed: str, nodes: Sequence[Node]) -> list["Form"]:
        from opwalk.frameworks.pytorch.evaluate.ordinary import forms  # a described call needs none of it

        return forms(self, typed, nodes)

    def objection(self, evaluation: Evaluation) -> str | None:
        from opwalk.frameworks.pytorch.evaluate.ordinary import objection

        return objection(evaluation)

    def build_macro(self, name: str) -> Macro | bool | None:
        if name in self.assumptions:
            value = self.assumptions[name]
            # The generated configuration's macros are written as calls.
            is_call = name.startswith("AT_")
            return bool(value or is_call) and Macro(() if is_call else None, str(int(value)))
        if name == "__is_target_os":
            return Macro(("system",), str(int(self.device == "mps")))
        own = environment.COMPILER_MACROS.get(name) or (
            name in environment.PLATFORM_MACROS[self.device == "mps"] and "1"
        )
        if own or name.startswith("__"):
            return Macro(None, own) if own else False
        return self._extensions.macro(name)

    @cached_property
    def _extensions(self) -> ExtensionBuilds:
        return ExtensionBuilds(self)

    def cpp_in(self, path: str, text: str) -> str:
        if not path.endswith(".py"):
            return text
        from opwalk.frameworks.pytorch.read.loading import inline_cpp_of

        return inline_cpp_of(text)

    def call_by_idiom(self, frame: Frame, name: str, arguments: Sequence[Cell]) -> Value:
        return apply_in_cpp(Use(self, frame), name, arguments)

    def is_list_view(self, written: str) -> bool:
        return written.endswith("ArrayRef")

    def compiles(self, path: str) -> bool:
        is_for_platform = not _ROCM_ONLY.search(path) or bool(self.assume("USE_ROCM"))
        return is_for_platform and self._extensions.compiles(path)

    def macro_use(self, name: str) -> Callable[[Use, t.Call], Value] | None:
        return _macro_use(name)

    def formatted(self, value: Value) -> str:
        if any(value is shape for shape in self.shapes):
            return f"torch.Size({shown(value)})"
        if type(value) is Enumerator and value.enum == v.SCALAR_TYPE and value.name in v.DTYPES:
            return f"torch.{v.facts(value).python}"
        return super().formatted(value)

    def ends_at(self, function: Node) -> str | None:
        """A lowering runs while a graph is compiled, on values that describe no tensor."""
        if function.qualified.startswith("torch._inductor.ir."):
            return "it builds Inductor's IR" if _BUILDS_IR.search(function.qualified) else ""
        return "" if _COMPILERS_HELPERS.match(function.qualified) else None

    def is_idle(self, qualified: str) -> bool:
        return _is_idle(qualified)

    def keeps_books(self, qualified: str) -> bool:
        is_behind = _BEHIND_A_TENSOR.search(qualified) is not None
        return is_behind or _is_idle(qualified) or self.habits.keeps_books(qualified)

    def constant(self, name: str) -> Value:
        return constants.constant(self, name)

    def converted(self, value: Value, wanted: CppType) -> Value:
        kind, name = type(value), wanted.name
        if name in (terms.TENSOR, terms.TENSOR_BASE):
            return self.as_tensor((value[0] if value else None) if kind is Braces else value)
        if name == v.SCALAR:
            return v.Scalar((value[0] if value else 0) if kind is Braces else plain(value))
        if name == v.DEVICE and kind is not Braces:
            return value if kind is v.Device else device_named(value) if kind is str else v.Device(value)
        if name == v.OPTIONS and kind is not Braces:
            return v.attempt(lambda: with_option(v.Options(), value))
        return value if name in ("c10::SymBool", "caffe2::TypeMeta") else NotImplemented

    def assign_into(self, frame: Frame, view: Value, value: Value) -> Value:
        name = "copy_" if type(value) is v.Tensor else "fill_.Scalar"
        return self.call_operator(frame, name, view, value)

    def forget(self, value: Value, *, is_output: bool = False) -> None:
        """An empty tensor is most often an output that is yet to be sized."""
        if type(value) is not v.Tensor:
            return
        self.forget_elements(value)
        if value.value.is_defined is not True:
            if is_output:
                self.set(value, self.as_tensor(UNKNOWN).value)
        elif is_output or v.attempt(lambda: bool(value.numel == 0)) is True:
            self.set(value, value.value._replace(shape=UNKNOWN, strides=UNKNOWN))

    def generated_defaults(self, symbol: FunctionSymbol) -> Mapping[int, Value]:
        users = self._symbols.kernel_users(symbol.name, before=len(self.store.trees))
        arguments = next(
            (a for user in users if len(a := user.schema.arguments or ()) == len(symbol.parameters)), ()
        )
        use = Use(self, Frame(self.cpp, self.top, None))
        return {at: default_of(use, each) for at, each in enumerate(arguments) if each.default is not None}

    def call_generated(
        self, frame: Frame, candidate: Candidate, name: str, this: Value, arguments: list[Value]
    ) -> Value:
        operator = candidate.symbol
        assert isinstance(operator, Operator)
        values = in_schema_order(Use(self, frame, this), operator, candidate, name, arguments)
        return self.dispatch(frame, operator, values, candidate.key)

    def result_of(self, value: Value) -> Result | None:
        if type(value) is not v.Tensor:
            return None
        dtype, shape = value.value.dtype, value.value.shape
        return Result(
            v.DTYPES[dtype.name].python if is_known(dtype) and dtype.name in v.DTYPES else None,
            tuple(shape) if is_known(shape) and all(map(is_known, shape)) else None,
        )

    def generated_method(self, this: Value, name: str, arguments: list[Value]) -> Value:
        if type(this) is Instance and this.type == bindings.PARSED:
            return bindings.parsed_argument(this, name, arguments)
        if type(this) is not Instance or this.type != macros.PRECOMPUTED or len(arguments) != 1:
            return NotImplemented
        earlier = {field: this[field] for field in this.fields}
        return Instance(this.type, **earlier | {name.removeprefix("set_"): arguments[0]})

    def stand_in(self, symbol: FunctionSymbol) -> Primitive | None:
        """A kernel that is called directly does what its operator does."""
        if operator := shimmed_operator(self._symbols, symbol.name):
            return partial(call_shim, operator)
        if symbol.scope != terms.NATIVE_SCOPE or re.sub("_(symint|cpu|cuda)$", "", symbol.name) not in VIEWS:
            return None
        for user in self._symbols.kernel_users(symbol.name, before=len(self.store.trees)):
            declared, view = user.schema.arguments or (), VIEWS.get(user.schema.name)
            if view and len(declared) == len(symbol.parameters) and not user.schema.is_out:
                return partial(_by_position, view, declared)
        return None

    def described_name(self, name: str) -> Value:
        package = self.store.package
        if of := next((v.dtype(each) for each, known in v.DTYPES.items() if known.short == name), None):
            self.habits.check_dtype(self, of)
            return Instance(python.NOTATION, dtype=of)
        if name in terms.PREFIXES:
            return self.python.at((package, *terms.PREFIXES[name].split(".")))
        if name in ("torch", "rt", package) or self._symbols.python(name):
            return Module(package if name in ("torch", "rt") else name)
        found = self.python.member("builtins", name)
        return Unknown(name) if found is NotImplemented else found


_macro_use = cache(macros.macro_use)
_is_idle = cache(lambda qualified: _IDLE.fullmatch(qualified) is not None)


def _by_position(view: Primitive, declared: Sequence[Argument], use: Use, *given: Value) -> Value:
    values = [*given, *(default_of(use, each) for each in declared[len(given) :])]
    return view(use, **{each.name: plain(value) for each, value in zip(declared, values, strict=True)})


RULES = TorchMachine
