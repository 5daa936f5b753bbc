"""Just enough of C++'s types to tell a Tensor from a vector and to choose among overloads."""

import re
from functools import lru_cache
from typing import NamedTuple

from opwalk.frameworks.pytorch import terms
from opwalk.read._native import blank_angles, split_commas


class Type(NamedTuple):
    name: str  # a class's qualified name, or one of the categories below
    arguments: tuple["Type | None", ...] = ()

    @property
    def item(self) -> "Type | None":
        return self.arguments[0] if self.arguments else None


LIST, OPTIONAL, POINTER, TUPLE, BRACES, CALLABLE = (
    "list",
    "optional",
    "pointer",
    "tuple",
    "braces",
    "callable",
)
INT, DOUBLE, BOOL, STRING, NULL = Type("int"), Type("double"), Type("bool"), Type("string"), Type("null")
TENSOR, TENSOR_BASE = Type(terms.TENSOR), Type(terms.TENSOR_BASE)
ANY = Type("any")  # a template parameter, which deduction makes an exact match
SIMD = Type("simd")  # any of `terms.OPAQUE_TYPES`
NUMBERS = (INT, DOUBLE, BOOL)

_INTEGER = re.compile(
    r"(?:(?:u?int\d*(?:_t)?|s?size_t|ptrdiff_t|index_t|unsigned|long|short|SymInt|DeviceIndex) ?)+"
)
_INTS = Type(LIST, (INT,))
# Stand-ins for standard and framework types whose source is absent or too intricate to follow.
_PLAIN = {
    **dict.fromkeys(
        ("double", "float", "long double", "scalar_t", "accscalar_t", "opmath_t", "SymFloat"), DOUBLE
    ),
    **dict.fromkeys(("string", "string_view", "char*"), STRING),
    **dict.fromkeys(("IntArrayRef", "SymIntArrayRef", "DimVector", "SymDimVector", "IntList"), _INTS),
    **dict.fromkeys(("OptionalIntArrayRef", "OptionalSymIntArrayRef"), Type(OPTIONAL, (_INTS,))),
    **dict.fromkeys(
        ("TensorList", "ITensorListRef", "MaterializedITensorListRef", "variable_list"), Type(LIST, (TENSOR,))
    ),
    "OptionalTensorRef": Type(OPTIONAL, (TENSOR,)),
    "bool": BOOL,
    "char": INT,
    "nullptr_t": NULL,
}
_TEMPLATES = {
    **dict.fromkeys(
        ("vector", "ArrayRef", "SmallVector", "array", "initializer_list", "List", "IListRef"), LIST
    ),
    **dict.fromkeys(("unique_ptr", "shared_ptr", "intrusive_ptr", "MaybeOwned", "ExclusivelyOwned"), POINTER),
    **dict.fromkeys(("tuple", "pair"), TUPLE),
    "optional": OPTIONAL,
}
# What each of the schema's own types can be made from, beyond itself.
_CONVERTS_FROM = {
    "Scalar": {"int", "double", "bool", "complex", "Half", "BFloat16"},
    "TensorOptions": {"ScalarType", "TypeMeta", "Device", "DeviceType", "Layout", "MemoryFormat"},
    "Device": {"DeviceType", "string"},
    "Tensor": {"TensorBase"},
    "TensorBase": {"Tensor"},
    **{name: set() for name in ("ScalarType", "Layout", "MemoryFormat", "Dimname", "Generator", "Storage")},
    **{name: set() for name in ("TypeMeta", "DeviceType")},
}
_CLOSED = {*_CONVERTS_FROM, LIST, OPTIONAL, POINTER, TUPLE, "int", "double", "bool", "string", "null", "simd"}
_UNKNOWN = 4
_USER_CONVERSION = 7
_DOUBTFUL = 25


class WrittenType(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    pointers: int


@lru_cache(maxsize=65536)
def parse_type(text: str) -> WrittenType:
    bare = text.rstrip("*. ")
    flat = blank_angles(bare)
    listed = bare[flat.rfind("<") + 1 : -1] if flat.endswith(">") else ""
    name = re.sub(r"< *>", "", flat).removeprefix("::")
    return WrittenType(name, tuple(split_commas(listed)) if listed else (), text.count("*", len(bare)))


@lru_cache(maxsize=65536)
def plain_type(simple_name: str) -> Type | None:
    return _PLAIN.get(simple_name) or (INT if _INTEGER.fullmatch(simple_name) else None)


def is_builtin_template(simple_name: str) -> bool:
    return simple_name in _TEMPLATES


def template_type(simple_name: str, arguments: tuple[Type | None, ...]) -> Type | None:
    if simple_name == "OptionalArrayRef":
        return Type(OPTIONAL, (Type(LIST, arguments),))
    if simple_name == "reference_wrapper":
        return arguments[0]
    category = _TEMPLATES.get(simple_name)
    return Type(category, arguments if category == TUPLE else arguments[:1]) if category else None


def pointer_to(found: Type | None, levels: int) -> Type | None:
    for _ in range(levels):
        found = Type(POINTER, (found,))
    return found


def innermost_name(wrapped: Type | None) -> str:
    """`Tensor` for an optional list of them."""
    while wrapped and wrapped.item:
        wrapped = wrapped.item
    return wrapped.name.rpartition("::")[2] if wrapped else ""


def is_schema_type(simple_name: str) -> bool:
    return simple_name in _CONVERTS_FROM


@lru_cache(maxsize=65536)
def conversion_cost(given: Type | None, wanted: Type | None) -> int | None:
    """Lower is better, in the order of C++'s own ranking; None when it cannot convert."""
    if given is None:
        # Named dimensions are too rare to be what an unknown value is.
        return _UNKNOWN + 9 * (innermost_name(wanted) == "Dimname")
    if wanted is None or wanted == ANY:
        return 0 if wanted else 2
    source, target = given.name.rpartition("::")[2], wanted.name.rpartition("::")[2]
    if source == BRACES:
        return _braces_cost(given.arguments, wanted)
    if source == target == POINTER:
        return 0 if wanted.item in (ANY, None, given.item) or given.item is None else 5
    if source == target:
        return conversion_cost(given.item, wanted.item) if source in (LIST, OPTIONAL) else 0
    if source == "null":
        return 1 if target in (OPTIONAL, POINTER) else None if target in _CLOSED else _DOUBTFUL
    if target in (OPTIONAL, LIST) and source != OPTIONAL:
        inner = conversion_cost(given, wanted.item)
        is_one_item = target == LIST and (inner is None or inner > 3)
        return None if inner is None or is_one_item else inner + _USER_CONVERSION + (target == LIST)
    if given in NUMBERS and (wanted in NUMBERS or wanted == SIMD):
        return 3
    if source in _CONVERTS_FROM.get(target, ()):
        return 1 if target == "TensorBase" else _USER_CONVERSION
    if target == POINTER:
        # Taking an address is not tracked.
        return _DOUBTFUL
    return None if source in _CLOSED and target in _CLOSED else _DOUBTFUL


def _braces_cost(items: tuple[Type | None, ...], wanted: Type) -> int | None:
    if not items:
        return 1 if wanted.name in (LIST, OPTIONAL) or wanted in NUMBERS else 2
    if wanted.name == OPTIONAL:
        inner = _braces_cost(items, wanted.item) if wanted.item else 2
        return None if inner is None else inner + 1
    if wanted.name == LIST:
        costs = [conversion_cost(item, wanted.item) for item in items]
        known = [cost for cost in costs if cost is not None]
        if len(known) == len(costs):
            return min(known)
    if len(items) == 1 and (inner := conversion_cost(items[0], wanted)) is not None:
        return inner + 5
    return None if wanted.name.rpartition("::")[2] in _CLOSED and wanted.name != TUPLE else 10


def builtin_method(receiver: Type, method: str) -> Type | None:
    """What a method of a container, an optional or a smart pointer returns."""
    if method in ("value", "value_or", "front", "back", "at", "getTensorRef"):
        return receiver.item
    if method == "get":
        return receiver if receiver.name == POINTER else receiver.item
    if method in ("vec", "slice", "materialize", "substr"):
        return receiver
    if method in ("data", "begin", "end"):
        return Type(POINTER, receiver.arguments)
    return (
        INT if method in ("size", "length") else BOOL if method in ("empty", "has_value", "equals") else None
    )
