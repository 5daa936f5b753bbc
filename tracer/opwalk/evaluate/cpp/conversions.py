"""What becomes of a value that is given a type, and the type that a value has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from opwalk.evaluate.cpp.types import (
    BITSET,
    BOOL,
    CALLABLE,
    CONSTANT,
    INTEGER,
    INTEGERS,
    MAP,
    REAL,
    SET,
    SIZES,
    STRING,
    VIEW,
    Types,
    type_argument,
)
from opwalk.evaluate.operators import truth_of
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Address,
    Braces,
    Cell,
    Char,
    CppType,
    Enumerator,
    Instance,
    Items,
    Maybe,
    Pairs,
    Pointer,
    Position,
    Unknown,
    Value,
    is_known,
    same,
)
from opwalk.link.cpp import types as linked
from opwalk.link.cpp.types import LIST, OPTIONAL, POINTER, TUPLE, Type

_FIRST_ADDRESS = 1 << 20  # fresh memory is aligned
_LARGEST_ARRAY = 4096
_NUMBERS = frozenset({*SIZES, INTEGER, REAL})
_REALS = ("float", "double", REAL)
_LINKED: dict[type, Type] = {
    bool: linked.BOOL,
    int: linked.INT,
    Char: linked.INT,
    float: linked.DOUBLE,
    str: linked.STRING,
}


class Conversions(Types, ABC):
    @abstractmethod
    def construct(self, made: CppType, arguments: Sequence[Cell], frame: Frame) -> Value: ...

    @abstractmethod
    def enumerators(self, qualified: str) -> dict[str, Enumerator]: ...

    def linked_type(self, cell: Cell) -> Type | None:
        """For choosing among overloads."""
        value = cell.value
        kind = type(value)
        if kind in _LINKED:
            return _for_lookup(cell.type) if cell.type and cell.type.name in _NUMBERS else _LINKED[kind]
        if kind is Unknown or value is None:
            return _for_lookup(cell.type or (value is not None and value.type) or None) or (
                linked.NULL if value is None else None
            )
        if kind is Maybe:
            return (
                Type(OPTIONAL, (self.linked_type(Cell(value.value)),))
                if value.value is not None
                else _for_lookup(cell.type) or linked.NULL
            )
        if kind is Items and value.type and _is_bitset(value.type):
            return None
        if kind is Items:
            first = value.value[0] if is_known(value.value) and value.value else UNKNOWN
            return Type(LIST, (self.linked_type(Cell(first, type_argument(value.type or cell.type))),))
        if kind in (Braces, tuple):
            return Type(
                linked.BRACES if kind is Braces else TUPLE,
                tuple(self.linked_type(Cell(each)) for each in value[:8]),
            )
        if kind in (Address, Pointer, Position):
            return Type(POINTER, (_for_lookup(value.type) if kind is Address else None,))
        name = getattr(value, "cpp_name", None)
        if kind in (Instance, Enumerator):
            name = value.type.name if kind is Instance else value.enum
        if name and cell.type and cell.type.name in self.library.signatures.headers.lineage(name):
            name = cell.type.name
        return Type(name) if name else None

    def converted(self, value: Value, wanted: CppType | None, frame: Frame) -> Value:
        if wanted is None:
            return value
        name, kind = wanted.name, type(value)
        if name == OPTIONAL:
            if value is None or (kind is Braces and not value):
                return Maybe()
            if kind is Unknown and (value.type is None or value.type.name == OPTIONAL):
                return Unknown(value.why, wanted)
            inner = value.value if kind is Maybe else value
            return Maybe(None if inner is None else self.converted(inner, type_argument(wanted), frame))
        if kind is Maybe and value.value is not None and name != BOOL:
            return self.converted(value.value, wanted, frame)
        if name in _NUMBERS:
            return _number(value, wanted)
        if name == LIST:
            return self._list(value, wanted, frame)
        if name == POINTER and kind is Unknown and not (value.type or value.options):
            is_to_object = "::" in (type_argument(wanted) or wanted).name
            return Unknown(value.why, wanted) if is_to_object else value
        if name == POINTER:
            return (
                value._replace(type=type_argument(wanted))
                if kind is Address and type_argument(wanted)
                else value
            )
        if name == TUPLE and kind in (Braces, tuple) and len(value) == len(wanted.arguments):
            return tuple(
                self.converted(each, type_argument(wanted, at), frame) for at, each in enumerate(value)
            )
        if name == MAP and kind is Braces:
            return Pairs(UNKNOWN if value else {})
        if (own := self.machine.converted(value, wanted)) is not NotImplemented:
            return own
        if kind is Braces:
            return self.construct(wanted, [*map(Cell, value)], frame)
        if kind is Enumerator and value.enum != name and self._is_made_from(name, value.enum, frame):
            return self.construct(wanted, [Cell(value)], frame)
        if kind is int and self.is_enum(name):
            numbered = (each for each in self.enumerators(name).values() if is_known(each.number))
            return next((each for each in numbered if each.number == value), UNKNOWN)
        return Unknown(value.why, wanted) if kind is Unknown else value

    def _is_made_from(self, made: str, given: str, frame: Frame) -> bool:
        makers = self.library.callees_for(made, frame.home.file).constructors(made) if "::" in made else ()
        return any(each.parameters == (Type(given),) for each in makers)

    def _list(self, value: Value, wanted: CppType, frame: Frame) -> Value:
        if type(value) is Items:
            first = value.value[0] if is_known(value.value) and value.value else UNKNOWN
            is_one_item = is_known(first) and type(first) not in (Items, Braces, tuple)
            holds_lists = (type_argument(wanted) or CppType("")).name == LIST
            return Items((value,), wanted) if holds_lists and is_one_item else value
        if _is_bitset(wanted):
            number, count = _number(value, CppType("uint64_t")), wanted.arguments[1]
            is_sure = type(number) is int and type(count) is int and count < _LARGEST_ARRAY
            return Items(tuple(bool(number >> at & 1) for at in range(count)) if is_sure else UNKNOWN, wanted)
        if not is_known(value) and (value.type is None or value.type.name == LIST):
            return Items(Unknown(value.why), wanted)
        is_array = len(wanted.arguments) > 2 and same(wanted.arguments[-1], "array")
        if is_array and type(value) is Braces and len(value) == 1 and type(value[0]) is Braces:
            value = value[0]  # its one field is a plain array
        if (
            type(value) is Braces
            and len(value) == 1
            and type(value[0]) in (Items, Braces)
            and (type_argument(wanted) or wanted).name in _NUMBERS
        ):
            return self._list(value[0], wanted, frame)
        if type(value) is Braces and value and type(value[0]) is Position:
            return self.construct(wanted, [*map(Cell, value)], frame)
        given = value if type(value) in (Braces, tuple) else (value,)
        items = tuple(self._element(each, type_argument(wanted), frame) for each in given)
        return Items(as_set(items) if is_set(wanted) else items, wanted)

    def _element(self, value: Value, wanted: CppType | None, frame: Frame) -> Value:
        """A list's item may be made by its class's converting constructor."""
        made = self.converted(value, wanted, frame)
        if not wanted or "::" not in wanted.name or made is not value or not is_known(value):
            return made
        own = value.type.name if type(value) is Instance else getattr(value, "cpp_name", "")
        if own == wanted.name or self.machine.converted(value, wanted) is not NotImplemented:
            return made
        built = self.construct(wanted, [Cell(value)], frame) if type(value) is not Enumerator else None
        return built if type(built) is Instance else made

    def empty(self, wanted: CppType | None, frame: Frame) -> Value:
        """A variable that was given no value."""
        name = wanted.name if wanted else ""
        return (
            Unknown(type=wanted)
            if not wanted or name in _NUMBERS or name == POINTER
            else self.construct(wanted, (), frame)
        )

    def standard_object(self, made: CppType, values: list[Value], frame: Frame) -> Value:
        """What a constructor that has no source makes, or `NotImplemented`."""
        name = made.name
        if _is_bitset(made):
            return copied(self._list(values[0] if values else 0, made, frame))
        if is_set(made):
            listed = self.standard_object(CppType(LIST, made.arguments[:1]), values, frame)
            return Items(as_set(listed.value), made)
        if name == LIST:
            return self._new_list(made, values, frame)
        if name == CONSTANT:
            return made.arguments[1]
        if name == TUPLE:
            if len(values) == 1 and (len(made.arguments) != 1 or type(values[0]) is tuple):
                return values[0]
            empties = (self.empty(type_argument(made, at), frame) for at in range(len(made.arguments)))
            return self.converted(tuple(values), made, frame) if values else tuple(empties)
        if name in (*_NUMBERS, OPTIONAL, POINTER, STRING, MAP):
            nothing = {OPTIONAL: None, POINTER: None, STRING: "", MAP: Braces()}.get(name, 0)
            return (
                self.converted(values[0] if values else nothing, made, frame) if len(values) < 2 else UNKNOWN
            )
        return NotImplemented

    def _new_list(self, made: CppType, values: list[Value], frame: Frame) -> Value:
        match values:
            case []:
                size = made.arguments[1] if len(made.arguments) > 1 and made.arguments[-1] == "array" else 0
                is_sized = type(size) is int and size < _LARGEST_ARRAY
                return Items((UNKNOWN,) * size if is_sized else UNKNOWN, made)
            case [Position(items, start), end] if is_known(items.value) and is_known(start):
                stop = end.at if type(end) is Position else start + end
                return Items(items.value[start:stop] if is_known(stop) else UNKNOWN, made)
            case [Pointer(cell), 1]:
                return Items((cell.value,), made)
            case [int()] if made.arguments and made.arguments[-1] is VIEW:
                return Items(tuple(values), made)
            case [int(count), *fill] if 0 <= count < _LARGEST_ARRAY:
                return Items(
                    tuple(self._filler(type_argument(made), fill, frame) for _ in range(count)), made
                )
            case [one] if is_known(one) and type(one) is not int:
                return copied(self.converted(one, made, frame))
        return Items(UNKNOWN, made)

    def _filler(self, item: CppType | None, given: list[Value], frame: Frame) -> Value:
        if given:
            return copied(self.converted(given[0], item, frame))
        return self.construct(item, (), frame) if item else UNKNOWN


def copied(value: Value) -> Value:
    """What a declaration by value holds."""
    if type(value) is Items and is_known(listed := value.value) and listed and type(listed[0]) is Items:
        return Items(tuple(map(copied, listed)), value.type)
    if type(value) in (Items, Pairs):
        return type(value)(value.value, value.type)
    if type(value) is Instance:
        twin = Instance(value.type)
        twin.fields = {name: Cell(copied(cell.value), cell.type) for name, cell in value.fields.items()}
        return twin
    return value


def is_set(made: CppType | None) -> bool:
    return made is not None and made.name == LIST and made.arguments[-1:] != () and made.arguments[-1] is SET


def as_set(items: Value) -> Value:
    if not is_known(items) or not all(type(item) in (int, str, Enumerator) for item in items):
        return UNKNOWN
    are_numbers = all(type(item) is int for item in items)
    return tuple(sorted(set(items)) if are_numbers else dict.fromkeys(items))


def _is_bitset(made: CppType) -> bool:
    return made.name == LIST and len(made.arguments) == 3 and made.arguments[2] is BITSET


def _for_lookup(known: CppType | None) -> Type | None:
    if known is None or known.name in ("void", CALLABLE):
        return None
    name = known.name
    if name in _NUMBERS and name != BOOL:
        name = "double" if name in _REALS else "int"
    return Type(name, (_for_lookup(type_argument(known)),) if name in (LIST, OPTIONAL, POINTER) else ())


def _number(value: Value, wanted: CppType) -> Value:
    if type(value) is Braces:
        value = value[0] if value else 0
    if wanted.name == BOOL and (truth := truth_of(value)) is not None:
        return truth
    if type(value) is Enumerator:
        return value.number if is_known(value.number) else value
    if type(value) is Address:
        value = _FIRST_ADDRESS + value.offset
    if value is None:
        value = 0
    if type(value) is Char and wanted.name in ("char", "uint8_t"):
        return value
    if not isinstance(value, int | float):
        return Unknown(getattr(value, "why", ""), wanted)
    if wanted.name in _REALS:
        return float(value)
    number = int(value) if abs(value) < float("inf") else UNKNOWN
    if wanted.name == "char" and is_known(number) and 0 <= number < 128:
        return Char(number)
    return number % (1 << 8 * INTEGERS[wanted.name]) if wanted.name.startswith("uint") else number
