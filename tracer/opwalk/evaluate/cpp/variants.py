"""`std::variant`, which is the value that it holds, and the test of a value's type."""

from opwalk.evaluate.cpp.calls import class_of
from opwalk.evaluate.cpp.standard import STANDARD
from opwalk.evaluate.cpp.types import BOOL, INTEGER, INTEGERS, REAL, STRING
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import (
    UNKNOWN,
    Braces,
    Cell,
    CppType,
    Items,
    Maybe,
    Pairs,
    Pointer,
    Value,
    is_known,
)
from opwalk.link.cpp.types import LIST, TUPLE

VARIANTS = Primitives()
# Types that lookup has no source for, by their names as written.
_SOURCELESS: dict[str, tuple[type, ...]] = {
    "std::monostate": (type(None),),
    "std::complex": (complex,),
}
_OBJECTS: dict[str, tuple[type, ...]] = {
    "nb::bool_": (bool,),
    "nb::int_": (int,),
    "nb::float_": (float,),
    "nb::str": (str,),
    "nb::tuple": (tuple,),
    "nb::list": (Items,),
    "nb::sequence": (tuple, Items),
    "nb::dict": (Pairs,),
    "nb::slice": (slice,),
    "nb::ellipsis": (type(...),),
    "nb::ndarray": (),  # a described call holds no other library's arrays
}
SOURCELESS_TYPES = {name: CppType(name) for name in (*_SOURCELESS, *_OBJECTS)}
_HELD_AS: dict[str, tuple[type, ...]] = {
    **_SOURCELESS,
    **_OBJECTS,
    BOOL: (bool,),
    **dict.fromkeys((INTEGER, *INTEGERS, "int32_t"), (int,)),
    **dict.fromkeys(("float", "double", REAL), (float,)),
    STRING: (str,),
}


def is_of_type(value: Value, wanted: Value) -> Value:
    value = value.value if type(value) is Maybe else None if type(value) is Braces and not value else value
    if not is_known(value) or type(wanted) is not CppType:
        return UNKNOWN if is_known(value) else value
    if wanted.name in _HELD_AS:
        return type(value) in _HELD_AS[wanted.name]
    if wanted.name not in (LIST, TUPLE):
        return class_of(value) == wanted.name
    items = value.value if type(value) is Items else value
    if type(value) not in (Items, tuple) or not is_known(items):
        return type(value) is Items
    if wanted.name == TUPLE and len(items) != len(wanted.arguments):
        return False
    return not items or not wanted.arguments or is_of_type(items[0], wanted.arguments[0]) is not False


def as_type(use: Use, value: Value) -> Value:
    """The value as the first template argument."""
    wanted = use.types[0] if use.types and type(use.types[0]) is CppType else None
    is_pair = wanted and wanted.name == TUPLE and type(value) is Items
    return use.machine.cpp.converted(value.value if is_pair else value, wanted, use.frame)


@VARIANTS.add("std::", "get")
def _get(use: Use, whole: Value) -> Value:
    return STANDARD["std::get"](use, whole) if type(use.types[0]) is int else as_type(use, whole)


@VARIANTS.add("std::", "get_if")
def _get_if(use: Use, variant: Pointer) -> Value:
    if not is_of_type(variant.cell.value, use.types[0]):
        return None
    return Pointer(Cell(as_type(use, variant.cell.value))) if use.types[0].name == TUPLE else variant


@VARIANTS.add("std::", "visit")
def _visit(use: Use, visitor: Value, *variants: Value) -> Value:
    """The visitor may ask for the type of what it is given."""
    names = {types[0]: name for name, types in _HELD_AS.items() if types and name not in _OBJECTS} | {
        Items: LIST
    }
    cells = [Cell(each, CppType(names[type(each)]) if type(each) in names else None) for each in variants]
    return use.machine.cpp.call_value(visitor, cells, use.frame)


VARIANTS["std::holds_alternative"] = lambda use, variant: is_of_type(variant, use.types[0])
