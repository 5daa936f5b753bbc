"""An undefined symbol, beside the signature that these trees give its function."""

import re

from opwalk.base.diagnosis import Mismatch, UndefinedSymbol
from opwalk.base.model import Node, NodeKind, place_of
from opwalk.binary.demangle import Symbol, demangle, parse_symbol
from opwalk.features.explain.clues import Undefined
from opwalk.features.explain.code.classes import Classes
from opwalk.features.explain.code.symbols import locate
from opwalk.features.explain.rules import Context
from opwalk.read.facts import TypeKind

_MOST_SIGNATURES = 4
_NEW_ABI = re.compile(r"__cxx11|\[abi:cxx11\]")
_OLD_ABI = re.compile(r"\bstd::(?:string|basic_string|list)\b")
# A compiler's spelling, and the source's on a 64-bit machine.
_SPELLINGS = {
    "basic_string": "string",
    "basic_string_view": "string_view",
    "_object": "PyObject",
    "signed char": "int8_t",
    "unsigned char": "uint8_t",
    "short": "int16_t",
    "int": "int32_t",
    **dict.fromkeys(("unsigned", "unsigned int"), "uint32_t"),
    **dict.fromkeys(("long", "long long", "ssize_t"), "int64_t"),
    **dict.fromkeys(("unsigned long", "unsigned long long", "size_t"), "uint64_t"),
}


def undefined_symbol(context: Context, clue: Undefined) -> UndefinedSymbol:
    wanted = demangle(clue.symbol)
    symbol = parse_symbol(re.sub(r"^(?:vtable|typeinfo|typeinfo name|VTT) for ", "", wanted))
    here = locate(context, symbol) or _prototypes(context, symbol)
    abi = _wanted_abi(wanted)
    library = None
    if not here and symbol.qualified.partition("::")[0] not in context.rules.own_scopes:
        mismatches, library = [Mismatch.FOREIGN], context.rules.conventions.library_of(symbol.qualified)
    elif same := [node for node in here if _is_same(context, node, symbol)]:
        here, mismatches = same, abi or [Mismatch.NOT_LOADED]
    else:
        mismatches = [Mismatch.RELEASE, *abi]
    found = tuple(here[:_MOST_SIGNATURES])
    return UndefinedSymbol(wanted, symbol.qualified, clue.needed_by, found, tuple(mismatches), library)


def _wanted_abi(wanted: str) -> list[Mismatch]:
    """Empty if none of its types tells."""
    if _NEW_ABI.search(wanted):
        return [Mismatch.WANTS_NEW_ABI]
    return [Mismatch.WANTS_OLD_ABI] if _OLD_ABI.search(wanted) else []


def _prototypes(context: Context, symbol: Symbol) -> list[Node]:
    """A wheel has these alone. The graph has no nodes for them."""
    paths = dict.fromkeys(
        s.path for s in context.store.symbols.functions(symbol.name) if s.qualified == symbol.qualified
    )
    return [
        Node(
            "",
            NodeKind.FUNCTION,
            f.name,
            f.qualified,
            tree,
            path,
            f.line,
            f.end_line,
            signature=f"({f.parameter_text})",
        )
        for path in paths
        for tree in context.trees_with(path)
        for f in context.facts(tree, path).functions
        if f.qualified == symbol.qualified
    ]


def _is_same(context: Context, node: Node, symbol: Symbol) -> bool:
    """By each parameter's outermost type. An operator's generated signature cannot be compared."""
    function, place, classes = context.function(node), place_of(node), Classes(context)
    if function is None or place is None:
        return False
    if symbol.parameters is None:
        return True
    if len(symbol.parameters) != len(function.parameters):
        return False
    for wanted, own in zip(symbol.parameters, function.parameters, strict=True):
        named = classes.look_up(_outermost(wanted), place, function.scope)
        if named and named.type.kind == TypeKind.ALIAS:
            return False  # a compiler sees through an alias, so it was a type of its own then
        resolved = classes.resolve(own.type, place, function.scope)
        is_alias = resolved and resolved.type.kind == TypeKind.ALIAS
        spelled = own.type if not resolved else resolved.type.bases[0] if is_alias else resolved.qualified
        if _plain(wanted) != _plain(spelled):
            return False
    return True


def _outermost(written: str) -> str:
    return re.sub(r"\bconst\b|[&*]|<.*", "", written).strip()


def _plain(written: str) -> str:
    name = _outermost(written).rpartition("::")[2]
    return _SPELLINGS.get(name, name)
