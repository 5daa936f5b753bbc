"""Just enough of C++'s types to tell a tensor from a vector and to choose among overloads."""

import re
from collections.abc import Mapping, Set
from functools import lru_cache
from typing import NamedTuple

from opwalk.read import _native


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
ANY = Type("any")  # a template parameter, which deduction makes an exact match
SIMD = Type("simd")  # any of a framework's opaque types
NUMBERS = (INT, DOUBLE, BOOL)

INTEGERS = r"u?int\d*(?:_t)?|s?size_t|ptrdiff_t|unsigned|long|short"
_CLOSED = frozenset({LIST, OPTIONAL, POINTER, TUPLE, "int", "double", "bool", "string", "null", "simd"})
_UNKNOWN = 4
_USER_CONVERSION = 7
DOUBTFUL = 25


class WrittenType(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    pointers: int


@lru_cache(maxsize=65536)
def parse_type(text: str) -> WrittenType:
    bare = text.rstrip("*. ")
    flat = _native.blank_angles(bare)
    listed = bare[flat.rfind("<") + 1 : -1] if flat.endswith(">") else ""
    name = re.sub(r"< *>", "", flat).removeprefix("::")
    arguments = tuple(_native.split_commas(listed)) if listed else ()
    return WrittenType(name, arguments, text.count("*", len(bare)))


def pointer_to(found: Type | None, levels: int) -> Type | None:
    for _ in range(levels):
        found = Type(POINTER, (found,))
    return found


def innermost_name(wrapped: Type | None) -> str:
    """`T` for an optional list of them."""
    while wrapped and wrapped.item:
        wrapped = wrapped.item
    return wrapped.name.rpartition("::")[2] if wrapped else ""


class TypeSystem:
    """Stand-ins for types whose source is absent or too intricate to follow. A framework adds its own."""

    tensor = Type("tensor")
    integers = INTEGERS
    plain: Mapping[str, Type] = {
        **dict.fromkeys(("double", "float", "long double"), DOUBLE),
        **dict.fromkeys(("string", "string_view", "char*"), STRING),
        "bool": BOOL,
        "char": INT,
        "nullptr_t": NULL,
    }
    templates: Mapping[str, str] = {
        **dict.fromkeys(("vector", "array", "initializer_list"), LIST),
        **dict.fromkeys(("unique_ptr", "shared_ptr"), POINTER),
        "tuple": TUPLE,
        "pair": TUPLE,
        "optional": OPTIONAL,
    }
    converts_from: Mapping[
        str, Set[str]
    ] = {}  # the classes for which all that they can be made from is known
    bases: Set[str] = frozenset()  # among those, the ones that need no constructor for it
    rare: Set[str] = frozenset()  # too rare to be what an unknown value is
    item_methods: tuple[str, ...] = ("value", "value_or", "front", "back", "at")

    def __init__(self) -> None:
        self._closed = _CLOSED.union(self.converts_from)
        self.plain_type = lru_cache(maxsize=65536)(self._plain_type)
        self.conversion_cost = lru_cache(maxsize=65536)(self._conversion_cost)

    def _plain_type(self, simple_name: str) -> Type | None:
        is_integer = re.fullmatch(f"(?:(?:{self.integers}) ?)+", simple_name)
        return self.plain.get(simple_name) or (INT if is_integer else None)

    def template_type(self, simple_name: str, arguments: tuple[Type | None, ...]) -> Type | None:
        if simple_name == "reference_wrapper":
            return arguments[0]
        category = self.templates.get(simple_name)
        return Type(category, arguments if category == TUPLE else arguments[:1]) if category else None

    def assumed(self, simple_name: str) -> Type | None:
        """The framework's own types keep their meaning when its headers are not in the index."""
        return None

    def _conversion_cost(self, given: Type | None, wanted: Type | None) -> int | None:
        """Lower is better, in the order of C++'s own ranking; None when it cannot convert."""
        if given is None:
            return _UNKNOWN + 9 * (innermost_name(wanted) in self.rare)
        if wanted is None or wanted == ANY:
            return 0 if wanted else 2
        source, target = given.name.rpartition("::")[2], wanted.name.rpartition("::")[2]
        if source == BRACES:
            return self._braces_cost(given.arguments, wanted)
        if source == target == POINTER:
            return 0 if wanted.item in (ANY, None, given.item) or given.item is None else 5
        if source == target:
            return self.conversion_cost(given.item, wanted.item) if source in (LIST, OPTIONAL) else 0
        if source == "null":
            return 1 if target in (OPTIONAL, POINTER) else None if target in self._closed else DOUBTFUL
        if target in (OPTIONAL, LIST) and source != OPTIONAL:
            inner = self.conversion_cost(given, wanted.item)
            is_one_item = target == LIST and (inner is None or inner > 3)
            return None if inner is None or is_one_item else inner + _USER_CONVERSION + (target == LIST)
        if given in NUMBERS and (wanted in NUMBERS or wanted == SIMD):
            return 3
        if source in self.converts_from.get(target, ()):
            return 1 if target in self.bases else _USER_CONVERSION
        if target == POINTER:
            # Taking an address is not always tracked, so a value may stand for a pointer to its own type.
            is_other = source in self._closed and wanted.item not in (None, ANY, given)
            return None if is_other and self.conversion_cost(given, wanted.item) not in (0, 1) else DOUBTFUL
        return None if source in self._closed and target in self._closed else DOUBTFUL

    def _braces_cost(self, items: tuple[Type | None, ...], wanted: Type) -> int | None:
        if not items:
            return 1 if wanted.name in (LIST, OPTIONAL) or wanted in NUMBERS else 2
        if wanted.name == OPTIONAL:
            inner = self._braces_cost(items, wanted.item) if wanted.item else 2
            return None if inner is None else inner + 1
        if wanted.name == LIST:
            costs = [self.conversion_cost(item, wanted.item) for item in items]
            known = [cost for cost in costs if cost is not None]
            if len(known) == len(costs):
                return min(known)
        if len(items) == 1 and (inner := self.conversion_cost(items[0], wanted)) is not None:
            return inner + 5
        return None if wanted.name.rpartition("::")[2] in self._closed and wanted.name != TUPLE else 10

    def builtin_method(self, receiver: Type, method: str) -> Type | None:
        """What a method of a container, an optional or a smart pointer returns."""
        if method in self.item_methods:
            return receiver.item
        if method == "get":
            return receiver if receiver.name == POINTER else receiver.item
        if method in ("vec", "slice", "materialize", "substr"):
            return receiver
        if method in ("data", "begin", "end"):
            return Type(POINTER, receiver.arguments)
        return (
            INT
            if method in ("size", "length")
            else BOOL
            if method in ("empty", "has_value", "equals")
            else None
        )
