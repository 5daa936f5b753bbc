"""What a type's name means, with template arguments bound."""

import re
from functools import cached_property

from opwalk.evaluate.cpp.library import Library
from opwalk.evaluate.cpp.templates import Templates
from opwalk.evaluate.rules import Machine, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, CppType, Instance, Value
from opwalk.link.cpp import types as linked
from opwalk.link.cpp.types import LIST, POINTER, Type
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
VIEW = "view"  # marks a list that owns no items, so that one number makes one item and is no count
SET = "set"  # held as a list with no repeats, in order if its items are numbers
BITSET = "bitset"  # held as a list of truths


class Types:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.library = Library(machine)
        self.running: list[str] = []  # the functions that have been entered and not left
        self.templates = Templates(self)
        self._system = self.library.signatures.headers.conventions.types
        self._aliases: dict[TypeSymbol, CppType | None] = {}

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
            return CppType(LIST, (type_argument(found), VIEW))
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
            return CppType(LIST, (arguments[0] if arguments else None, SET))
        if simple == BITSET and arguments:
            return CppType(LIST, (CppType(BOOL), arguments[0], BITSET))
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

    def is_enum(self, qualified: str) -> bool:
        scope, _, name = qualified.rpartition("::")
        return any(
            each.kind == TypeKind.ENUM
            for each in self.machine.store.symbols.types_by_scope(name).get(scope, ())
        )


def type_argument(outer: CppType | None, at: int = 0) -> CppType | None:
    found = outer.arguments[at] if outer and at < len(outer.arguments) else None
    return found if type(found) is CppType else None


def _from_lookup(found: Type) -> CppType | None:
    name = {"int": INTEGER, "double": REAL}.get(found.name, found.name)
    return (
        CppType(name, tuple(each and _from_lookup(each) for each in found.arguments))
        if found != linked.ANY
        else None
    )
