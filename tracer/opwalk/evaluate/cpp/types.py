"""Types, with template arguments bound, and what becomes of a value that is given one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from opwalk.evaluate.cpp.library import Library
from opwalk.evaluate.cpp.templates import Templates
from opwalk.evaluate.operators import truth_of
from opwalk.evaluate.rules import Machine, Use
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
from opwalk.link.symbols import TypeSymbol
from opwalk.read import _native
from opwalk.read.facts import TypeKind
from opwalk.syntax.cpp import lower_expression, split_template

CALLABLE = "callable"  # the type of a lambda, which is its one argument
# The lookup's own number types say only which sort a number is.
INTEGER, REAL, BOOL, STRING, MAP = "integer", "real", "bool", "string", "map"
CONSTANT = "integral_constant"  # an object of one is held as its value
INTEGERS = {f"{sign}int{bits}_t": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)}
SIZES = {**INTEGERS, "float": 4, "double": 8, BOOL: 1, "char": 1}
# CUDA's own, such as `float4`, by their sizes.
VECTORS = {
    f"{name}{count}": size * count
    for name, size in (("float", 4), ("double", 8), ("int", 4), ("uint", 4))
    for count in (2, 4)
}
_SPELLINGS = {
    **{name: name for name in (*SIZES, *VECTORS, "void")},
    # Vendors' numbers, whose headers are seldom in the trees.
    **{f"cutlass::{n}_t": f"cutlass::{n}_t" for n in ("half", "bfloat16", "float_e4m3", "float_e5m2")},
    "int": "int32_t",
    "short": "int16_t",
    "long": "int64_t",
    "long long": "int64_t",
    "ptrdiff_t": "int64_t",
    "unsigned": "uint32_t",
    "unsigned int": "uint32_t",
    "unsigned char": "uint8_t",
    "size_t": "uint64_t",
    "uintptr_t": "uint64_t",
    **dict.fromkeys(("stringstream", "ostringstream"), STRING),
    **dict.fromkeys(("deque", "list"), LIST),
    **dict.fromkeys(("map", "unordered_map"), MAP),
}
_IS_VALUE = re.compile(r"[-\d!(]|true$|false$|sizeof\b|.*(?:[|=?+/%]|&&.|::value$|_v<)")
_DECLTYPE = re.compile(r"decltype ?\((\w+)\)")
_FIRST_ADDRESS = 1 << 20  # fresh memory is aligned
_LARGEST_ARRAY = 4096
_VIEW = "view"  # marks a list that owns no items, so that one number makes one item and is no count
_SET = "set"  # held as a list with no repeats, in order if its items are numbers
_BITSET = "bitset"  # held as a list of truths


class Types(ABC):
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.library = Library(machine)
        self.running: list[str] = []  # the functions that have been entered and not left
        self.templates = Templates(self)
        self._system = self.library.signatures.headers.conventions.types
        self._aliases: dict[TypeSymbol, CppType | None] = {}

    @abstractmethod
    def construct(self, made: CppType, arguments: Sequence[Cell], frame: Frame) -> Value: ...

    @abstractmethod
    def enumerators(self, qualified: str) -> dict[str, Enumerator]: ...

    def template_argument(self, text: str, frame: Frame) -> Value:
        """A type or a value."""
        found = None if _IS_VALUE.match(text) else self.type_of(text, frame)
        return found or self.machine.run(lower_expression(text, frame.line), frame)

    def type_of(self, text: str, frame: Frame) -> CppType | None:
        plain = _native.type_text(text)
        bare = plain.rstrip("*. ")
        found = self._named_type(bare, frame) if bare not in ("", "auto", "?") else None
        for _ in range(plain.count("*", len(bare))):
            found = CppType(POINTER, (found,))
        return found

    def _named_type(self, text: str, frame: Frame, *, is_owner: bool = False) -> CppType | None:
        if cell := frame.find(text):
            return cell.value if type(cell.value) is CppType else None
        if (of := _DECLTYPE.fullmatch(text)) and (cell := frame.find(of[1])):
            if type(cell.value) in (int, bool) and not cell.type:  # it may have been made as a constant
                return CppType(CONSTANT, (CppType(INTEGER), cell.value)) if is_owner else None
            return cell.value.type if type(cell.value) is Instance else cell.type
        if text in ("std::true_type", "std::false_type"):
            return CppType(CONSTANT, (CppType(BOOL), text == "std::true_type"))
        if spelled := _SPELLINGS.get(text.removeprefix("std::")) or self.machine.type_spellings.get(text):
            return CppType(spelled)
        if (member := self.dependent(text, frame)) is not NotImplemented:
            return member if type(member) is CppType else None
        found = self._declared_type(text, frame)
        if found and found.name == LIST and self.machine.is_list_view(split_template(text)[0]):
            return CppType(LIST, (_argument(found), _VIEW))
        return found

    def _declared_type(self, text: str, frame: Frame) -> CppType | None:
        name, listed = split_template(text)
        simple = name.removesuffix("::type").rpartition("::")[2]
        arguments = tuple(self.template_argument(each, frame) for each in listed)
        if cell := listed and frame.find(name):  # a template that is itself a template's argument
            return CppType(cell.value.name, arguments) if type(cell.value) is CppType else None
        if trait := listed and self.machine.type_traits.get(simple):
            found = self.machine.apply(trait, Use(self.machine, frame), *arguments)
            return found if type(found) is CppType else None
        if category := listed and (self._system.templates.get(simple) or _SPELLINGS.get(simple)):
            # Only an array's second argument is its length.
            arguments = (*arguments, "array") if simple == "array" else arguments
            return CppType(category, arguments) if not name.endswith("::type") else None
        if name == "std::vector" and not arguments:  # they are deduced
            return CppType(LIST, (None,))
        if name in ("std::set", "std::unordered_set"):
            return CppType(LIST, (arguments[0] if arguments else None, _SET))
        if simple == _BITSET and arguments:
            return CppType(LIST, (CppType(BOOL), arguments[0], _BITSET))
        scopes = frame.home.file.callees.scopes
        alias = listed and scopes.find_type(*scopes.conventions.split_name(name), frame.home.scope)
        if alias and alias.kind == TypeKind.ALIAS and (meant := self.templates.aliased(alias, arguments)):
            return meant
        known = scopes.type(
            text if simple in self._system.templates or "Optional" in simple else name, frame.home.scope
        )
        if known is None:
            return None if listed else self._aliased(name, frame)
        is_class = arguments and ("::" in known.name or scopes.declaration(known.name))
        return CppType(known.name, arguments) if is_class else _from_lookup(known)

    def _aliased(self, name: str, frame: Frame) -> CppType | None:
        """Lookup drops an alias of a standard type that it has no use for."""
        scopes = frame.home.file.callees.scopes
        alias = scopes.find_type(*scopes.conventions.split_name(name), frame.home.scope)
        if not alias or alias.kind != TypeKind.ALIAS or alias.template_parameters or alias in self._aliases:
            return alias and self._aliases.get(alias)
        self._aliases[alias] = None  # it may name itself
        there = Frame(frame.language, frame.visit, self.library.home(alias.path, alias.scope))
        found = self._aliases[alias] = self.type_of(alias.bases[0], there)
        return found

    def dependent_owner(self, text: str, frame: Frame) -> tuple[CppType | None, str]:
        """For `T::rest` and `Class<T>::rest`: the class, and the rest."""
        if "::" not in text:
            return None, ""
        text = re.sub(r"\b(template|typename) ", "", text)
        first, _, rest = text.partition("::")
        if cell := frame.find(first):
            return cell.value if type(cell.value) is CppType else CppType("?"), rest
        if _DECLTYPE.fullmatch(first):
            return self._named_type(first, frame, is_owner=True) or CppType("?"), rest
        end = _native.blank_angles(text).find(">::") + 1 if ">::" in text else 0
        if not end or split_template(text[:end])[0].rpartition("::")[2] in self._whole_traits:
            return None, ""
        return self.type_of(text[:end], frame), text[end + 2 :]

    def dependent(self, text: str, frame: Frame) -> Value:
        """The type or the constant that such a name stands for, or `NotImplemented`."""
        owner, rest = self.dependent_owner(text, frame)
        if owner is None:
            return NotImplemented
        name, listed = split_template(rest)
        if trait := self.machine.type_traits.get(f"{owner.name}::{name}"):
            given = [self.template_argument(each, frame) for each in listed]
            return self.machine.apply(trait, Use(self.machine, frame, owner), *given)
        return UNKNOWN if owner.name == "?" else self.templates.member(owner, name, frame)

    @cached_property
    def _whole_traits(self) -> set[str]:
        """Those that give their `::type` or `::value` at once."""
        return {name for name in self.machine.type_traits if "::" not in name} - {
            name.partition("::")[0] for name in self.machine.type_traits if "::" in name
        }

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
            return Type(LIST, (self.linked_type(Cell(first, _argument(value.type or cell.type))),))
        if kind in (Braces, tuple):
            return Type(
                linked.BRACES if kind is Braces else TUPLE,
                tuple(self.linked_type(Cell(each)) for each in value[:8]),
            )
        if kind in (Address, Pointer, Position):
            return Type(POINTER, (_for_lookup(value.type) if kind is Address else None,))
        name = (
            value.type.name
            if kind is Instance
            else value.enum
            if kind is Enumerator
            else getattr(value, "cpp_name", None)
        )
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
            return Maybe(None if inner is None else self.converted(inner, _argument(wanted), frame))
        if kind is Maybe and value.value is not None and name != BOOL:
            return self.converted(value.value, wanted, frame)
        if name in _NUMBERS:
            return _number(value, wanted)
        if name == LIST:
            return self._list(value, wanted, frame)
        if name == POINTER and kind is Unknown and not (value.type or value.options):
            is_to_object = "::" in (_argument(wanted) or wanted).name
            return Unknown(value.why, wanted) if is_to_object else value
        if name == POINTER:
            return value._replace(type=_argument(wanted)) if kind is Address and _argument(wanted) else value
        if name == TUPLE and kind in (Braces, tuple) and len(value) == len(wanted.arguments):
            return tuple(self.converted(each, _argument(wanted, at), frame) for at, each in enumerate(value))
        if name == MAP and kind is Braces:
            return Pairs(UNKNOWN if value else {})
        if (own := self.machine.converted(value, wanted)) is not NotImplemented:
            return own
        if kind is Braces:
            return self.construct(wanted, [*map(Cell, value)], frame)
        if kind is Enumerator and value.enum != name and self._is_made_from(name, value.enum, frame):
            return self.construct(wanted, [Cell(value)], frame)
        if kind is int and self.is_enum(name):
            return next(
                (
                    each
                    for each in self.enumerators(name).values()
                    if each.number is not UNKNOWN and each.number == value
                ),
                UNKNOWN,
            )
        return Unknown(value.why, wanted) if kind is Unknown else value

    def _is_made_from(self, made: str, given: str, frame: Frame) -> bool:
        makers = self.library.callees_for(made, frame.home.file).constructors(made) if "::" in made else ()
        return any(each.parameters == (Type(given),) for each in makers)

    def is_enum(self, qualified: str) -> bool:
        scope, _, name = qualified.rpartition("::")
        return any(
            each.kind == TypeKind.ENUM
            for each in self.machine.store.symbols.types_by_scope(name).get(scope, ())
        )

    def _list(self, value: Value, wanted: CppType, frame: Frame) -> Value:
        if type(value) is Items:
            first = value.value[0] if is_known(value.value) and value.value else UNKNOWN
            is_one_item = is_known(first) and type(first) not in (Items, Braces, tuple)
            holds_lists = (_argument(wanted) or CppType("")).name == LIST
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
            and (_argument(wanted) or wanted).name in _NUMBERS
        ):
            return self._list(value[0], wanted, frame)
        if type(value) is Braces and value and type(value[0]) is Position:
            return self.construct(wanted, [*map(Cell, value)], frame)
        given = value if type(value) in (Braces, tuple) else (value,)
        items = tuple(self._element(each, _argument(wanted), frame) for each in given)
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
            match values:
                case []:
                    size = (
                        made.arguments[1] if len(made.arguments) > 1 and made.arguments[-1] == "array" else 0
                    )
                    return Items(
                        (UNKNOWN,) * size if type(size) is int and size < _LARGEST_ARRAY else UNKNOWN, made
                    )
                case [Position(items, start), end] if is_known(items.value) and is_known(start):
                    stop = end.at if type(end) is Position else start + end
                    return Items(items.value[start:stop] if is_known(stop) else UNKNOWN, made)
                case [Pointer(cell), 1]:
                    return Items((cell.value,), made)
                case [int()] if made.arguments and made.arguments[-1] is _VIEW:
                    return Items(tuple(values), made)
                case [int(count), *fill] if 0 <= count < _LARGEST_ARRAY:
                    item = _argument(made)
                    return Items(
                        tuple(
                            copied(self.converted(fill[0], item, frame))
                            if fill
                            else self.construct(item, (), frame)
                            if item
                            else UNKNOWN
                            for _ in range(count)
                        ),
                        made,
                    )
                case [one] if is_known(one) and type(one) is not int:
                    return copied(self.converted(one, made, frame))
            return Items(UNKNOWN, made)
        if name == CONSTANT:
            return made.arguments[1]
        if name == TUPLE:
            if len(values) == 1 and (len(made.arguments) != 1 or type(values[0]) is tuple):
                return values[0]
            empties = (self.empty(_argument(made, at), frame) for at in range(len(made.arguments)))
            return self.converted(tuple(values), made, frame) if values else tuple(empties)
        if name in (*_NUMBERS, OPTIONAL, POINTER, STRING, MAP):
            nothing = {OPTIONAL: None, POINTER: None, STRING: "", MAP: Braces()}.get(name, 0)
            return (
                self.converted(values[0] if values else nothing, made, frame) if len(values) < 2 else UNKNOWN
            )
        return NotImplemented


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


_NUMBERS = frozenset({*SIZES, INTEGER, REAL})
_REALS = ("float", "double", REAL)
_LINKED: dict[type, Type] = {
    bool: linked.BOOL,
    int: linked.INT,
    Char: linked.INT,
    float: linked.DOUBLE,
    str: linked.STRING,
}


def is_set(made: CppType | None) -> bool:
    return made is not None and made.name == LIST and made.arguments[-1:] != () and made.arguments[-1] is _SET


def as_set(items: Value) -> Value:
    if not is_known(items) or not all(type(item) in (int, str, Enumerator) for item in items):
        return UNKNOWN
    are_numbers = all(type(item) is int for item in items)
    return tuple(sorted(set(items)) if are_numbers else dict.fromkeys(items))


def _is_bitset(made: CppType) -> bool:
    return made.name == LIST and len(made.arguments) == 3 and made.arguments[2] is _BITSET


def _argument(outer: CppType | None, at: int = 0) -> CppType | None:
    found = outer.arguments[at] if outer and at < len(outer.arguments) else None
    return found if type(found) is CppType else None


def _from_lookup(found: Type) -> CppType | None:
    name = {"int": INTEGER, "double": REAL}.get(found.name, found.name)
    return (
        CppType(name, tuple(each and _from_lookup(each) for each in found.arguments))
        if found != linked.ANY
        else None
    )


def _for_lookup(known: CppType | None) -> Type | None:
    if known is None or known.name in ("void", CALLABLE):
        return None
    name = (
        "double"
        if known.name in _REALS
        else "int"
        if known.name in _NUMBERS and known.name != BOOL
        else known.name
    )
    return Type(name, (_for_lookup(_argument(known)),) if name in (LIST, OPTIONAL, POINTER) else ())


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
