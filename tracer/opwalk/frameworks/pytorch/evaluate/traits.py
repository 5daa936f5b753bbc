"""The templates that compute types, which PyTorch writes with tricks that are not evaluated."""

from opwalk.evaluate.cpp.traits import TRAITS
from opwalk.evaluate.cpp.types import CALLABLE
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, CppType, Enumerator, Value
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.scalars import SCALARS
from opwalk.syntax import tree as t

TYPE_TRAITS = Primitives(TRAITS)
SIGNATURE = "function_traits"  # a type whose arguments are a function's result and parameters


def _returned(function: t.Function) -> str:
    """A lambda's return type as declared or, where that is plain to see, as deduced."""
    match function.body.statements if isinstance(function.body, t.Block) and not function.returns else ():
        case [t.Leave(value=t.Name(name=name))]:
            return next((each.type for each in function.parameters if each.name == name), "")
        case [t.Leave(value=t.Unary(sign="not") | t.Binary(sign="and" | "or"))]:
            return "bool"
    return function.returns


def _signature(use: Use, function: CppType) -> CppType:
    """What a lambda or a functor returns, and then what it takes."""
    cpp = use.machine.cpp
    if function.name == SIGNATURE:
        return function
    if function.name == CALLABLE:
        written, home, scopes = function.arguments[0]
        texts = [_returned(written), *(each.type for each in written.parameters if each.default is None)]
        inside = Frame(cpp, home.visit, home.home, scopes)
    else:
        found = cpp.templates.instantiated(function, use.frame)
        (written,) = (
            f for f in found.home.file.facts.functions if f.name == "operator()" and found.holds(f.line)
        )
        texts = [written.returns, *(each.type for each in written.parameters)]
        inside = cpp.templates.frame(found.home, found.bound)
    return CppType(SIGNATURE, tuple(cpp.type_of(text, inside) or UNKNOWN for text in texts))


TYPE_TRAITS.table(
    "",
    {
        "opmath_type OpMathType vec_scalar_t": lambda use, of: (
            v.facts(SCALARS["c10::toOpMathType"](use, v.dtype_for(of))).cpp
        ),
        "acc_type": lambda use, of, on_gpu: _accumulating(v.dtype_for(of), on_gpu),
        "acc_type_device": lambda use, of, device: _accumulating(v.dtype_for(of), v.name_of(device) != "CPU"),
        "function_traits": _signature,
        "function_traits::arity": lambda use: len(use.this.arguments) - 1,
        "function_traits::result_type": lambda use: use.this.arguments[0],
        "function_traits::arg::type": lambda use, at: use.this.arguments[at + 1],
        "CppTypeToScalarType": lambda use, of: CppType("CppTypeToScalarType", (of,)),
        "CppTypeToScalarType::value": lambda use: v.dtype_for(use.this.arguments[0]),
        "identity::type_identity": lambda use, given: given,
        "SmallBuffer": lambda use, item, *_: CppType("list", (item,)),
        "Array": lambda use, item, size, *_: CppType("list", (item, size, "array")),
        "scalar_value_type": lambda use, of: of.arguments[0] if of.arguments else of,
        "is_reduced_floating_point": lambda use, of: of.name in ("c10::Half", "c10::BFloat16"),
        "is_complex": lambda use, of: of.name == "c10::complex",
        "ScalarTypeToCPPType ScalarTypeToCPPTypeT": lambda use, of: v.facts(of).cpp,
    },
)


def _accumulating(of: Enumerator, on_gpu: Value) -> CppType:
    if v.facts(of).sort < v.REALS:
        return v.facts(of if of.name == "Bool" else v.LONG).cpp
    return v.facts(v.promoted(of, v.FLOAT if on_gpu or v.facts(v.real_of(of)).size == 2 else v.DOUBLE)).cpp
