"""The schema that the dispatcher infers from a C++ kernel's types."""

import re
from typing import NamedTuple

from opwalk.link.table import SymbolTable
from opwalk.read.facts import TypeKind
from opwalk.syntax.cpp import split_template

_QUALIFIERS = re.compile(r"\b(const|volatile|static|inline|extern)\b|&")
_KNOWN_SCOPE = re.compile(r"(::)?((at|c10|torch|std|autograd|headeronly)::)*")
_PLAIN = {"int64_t": "int", "long": "int", "int8_t": "int", "DeviceIndex": "int", "double": "float"}
_PLAIN |= {"string": "str", "string_view": "str", "Dimname": "str"}
_PLAIN |= {name: name for name in ("Tensor", "bool", "Scalar", "ScalarType", "SymInt", "Device", "Layout")}
_PLAIN |= {name: name for name in ("MemoryFormat", "Storage", "Stream", "QScheme")}
_ALIASES = {
    "Variable": "Tensor",
    "Dtype": "ScalarType",
    "variable_list": "vector<Tensor>",
    "tensor_list": "vector<Tensor>",
    "TensorList": "ArrayRef<Tensor>",
    "ITensorListRef": "IListRef<Tensor>",
    "IntArrayRef": "ArrayRef<int64_t>",
    "SymIntArrayRef": "ArrayRef<SymInt>",
    "OptionalIntArrayRef": "OptionalArrayRef<int64_t>",
    "OptionalSymIntArrayRef": "OptionalArrayRef<SymInt>",
}
_HOLDERS = {"optional": "?", "OptionalArrayRef": "[]?"}
_HOLDERS |= dict.fromkeys(("vector", "ArrayRef", "List", "IListRef", "array"), "[]")
_REFUSED = {"float": "double", "char*": "std::string_view"}
_REFUSED |= dict.fromkeys(
    ("int", "short", "unsigned", "unsignedint", "size_t", "int16_t", "int32_t"), "int64_t"
)
_REFUSED |= dict.fromkeys(("uint8_t", "uint16_t", "uint32_t", "uint64_t"), "int64_t")
_SYMBOLIC = frozenset({"SymInt", "optional<SymInt>", "ArrayRef<SymInt>", "OptionalArrayRef<SymInt>"})
_COMPARABLE = re.compile(rf"({'|'.join(sorted({*_PLAIN.values(), 'None'}))})(\?|\[\])*")
_DEEPEST = 8


class Inferred(NamedTuple):
    """Both names are None for a type that is not known here."""

    schema: str | None = None  # as a schema spells it
    cpp: str | None = None  # without aliases, scopes, `const` and `&`
    instead: str | None = None  # what to write, if PyTorch does not compile a kernel with this type
    items: tuple["Inferred", ...] | None = None  # a tuple's


def inferred(symbols: SymbolTable, written: str, depth: int = 0) -> Inferred:
    name, arguments = split_template(" ".join(_QUALIFIERS.sub(" ", written).split()))
    scope = _KNOWN_SCOPE.match(name)
    plain = name[scope.end() :] if scope else name
    if depth > _DEEPEST:
        return Inferred()
    if plain in _ALIASES:
        return inferred(symbols, _ALIASES[plain], depth + 1)
    if plain in _REFUSED:
        return Inferred(instead=_REFUSED[plain])
    if plain in _PLAIN and not arguments:
        return Inferred(_PLAIN[plain], {"long": "int64_t", "DeviceIndex": "int8_t"}.get(plain, plain))
    if plain == "void":
        return Inferred(items=())
    held = [inferred(symbols, argument, depth + 1) for argument in arguments]
    if plain == "tuple":
        return Inferred(items=None if any("..." in argument for argument in arguments) else tuple(held))
    if plain in _HOLDERS and held:
        item = held[0]
        if item.schema is None:
            return Inferred(instead=item.instead and f"{item.instead} inside it")
        return Inferred(item.schema + _HOLDERS[plain], f"{plain}<{item.cpp}>")
    meant = {
        found.bases if found.kind == TypeKind.ALIAS else ()
        for found in symbols.types(name.rpartition("::")[2])
    }
    if len(meant) == 1 and (bases := meant.pop()) and not arguments:
        # An alias has lost its `&` and `const`, so only its schema is known.
        return inferred(symbols, bases[0], depth + 1)._replace(cpp=None)
    return Inferred()


def is_symbolic(written: str, found: Inferred) -> bool:
    """One such parameter makes the dispatcher take every SymInt of the schema at its word."""
    return found.cpp in _SYMBOLIC and "&" not in written


def as_compared(schema_type: str, *, keeps_symbolic: bool) -> str | None:
    """None for a type that `inferred` does not know."""
    plain = (
        re.sub(r"\[\d+\]", "[]", schema_type.replace(" ", ""))
        .replace("Dimname", "str")
        .replace("DeviceIndex", "int")
    )
    if not keeps_symbolic and plain in ("SymInt", "SymInt?", "SymInt[]", "SymInt[]?"):
        return plain.replace("SymInt", "int")
    return plain if _COMPARABLE.fullmatch(plain) else None


def passed_as(written: str) -> str:
    """What a function's type keeps of a parameter's `const` and `&`."""
    outside = re.sub(r"<.*>", "", written)
    return (
        f"{'const ' * ('const' in outside.replace('&', ' ').split())}{'&' * outside.count('&')}"
        if "&" in outside
        else ""
    )
