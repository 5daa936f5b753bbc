"""The standard templates that compute a type or a constant."""

from opwalk.evaluate.cpp.types import INTEGER, INTEGERS, REAL
from opwalk.evaluate.operators import holds
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, CppType, Value, is_known, same

TRAITS = Primitives()


def _digits(name: str) -> int:
    return 8 * INTEGERS[name] - (name[0] != "u") if name in INTEGERS else {"float": 24, "double": 53}[name]


def _is_same(use: Use, a: CppType, b: CppType) -> Value:
    """Lookup's own number types are no one type."""
    return (
        UNKNOWN
        if {a.name, b.name} & {INTEGER, REAL} or not all(map(is_known, (*a.arguments, *b.arguments)))
        else same(a, b)
    )


TRAITS.table(
    "",
    {
        "is_same": _is_same,
        "integral_constant": lambda use, of, value: CppType("integral_constant", (of, value)),
        "integral_constant::value": lambda use: use.this.arguments[1],
        "is_void": lambda use, given: given.name == "void",
        "numeric_limits": lambda use, given: CppType("numeric_limits", (given,)),
        "numeric_limits::digits": lambda use: _digits(use.this.arguments[0].name),
        "numeric_limits::is_integer": lambda use: use.this.arguments[0].name in (*INTEGERS, INTEGER, "bool"),
        "is_integral": lambda use, given: given.name in (*INTEGERS, INTEGER, "bool", "char"),
        "is_floating_point": lambda use, given: given.name in ("float", "double", REAL),
        "is_signed": lambda use, given: given.name.startswith(("int", "float", "double")),
        "is_unsigned": lambda use, given: given.name.startswith(("uint", "bool")),
        "conditional conditional_t": lambda use, test, a, b: a if holds(test) else b,
        "enable_if enable_if_t": lambda use, test, given=None: (
            given or CppType("void" if holds(test) else "disabled")
        ),
        "decay decay_t remove_const remove_const_t remove_cv_t remove_reference_t": lambda use, given: given,
    },
)
