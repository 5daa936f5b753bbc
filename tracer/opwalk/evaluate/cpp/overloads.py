"""Chooses among overloads and specializations by the values at hand, and binds template parameters."""

import re
from collections.abc import Iterator, Sequence

from opwalk.evaluate.cpp.conversions import Conversions
from opwalk.evaluate.cpp.types import BOOL, CALLABLE, INTEGER, REAL, SIZES
from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Address,
    Braces,
    Cell,
    CppType,
    Instance,
    Pointer,
    Unknown,
    Value,
    is_known,
    same,
)
from opwalk.link.cpp.overloads import Candidate
from opwalk.link.cpp.types import POINTER, Type, parse_type
from opwalk.link.symbols import FunctionSymbol
from opwalk.read import _native
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import split_template

_SORTS: dict[type, str] = {bool: BOOL, int: INTEGER, float: REAL}


def chosen(
    types: Conversions,
    candidates: Sequence[Candidate],
    arguments: Sequence[Cell],
    given: tuple[Value, ...],
    frame: Frame,
) -> list[Candidate]:
    """Several only when the values cannot tell them apart."""
    store, library = types.machine.store, types.library
    built = [
        c
        for c in candidates
        if not isinstance(s := c.symbol, FunctionSymbol) or not s.id or library.is_built(store.node(s.id))
    ]
    if len(built) > 1 and (left_out := frame.home.file.left_out):
        built = [c for c in built if not getattr(c.symbol, "path", "").endswith(left_out)] or built
    if len(built) < 2:
        return built
    fitting = [
        c
        for c in built
        if not isinstance(c.symbol, FunctionSymbol) or _fits(types, c.symbol, arguments, given, frame)
    ]
    if not all(map(is_known, given)) and any(map(_is_special, fitting)):
        return [c for c in fitting if c.required <= len(arguments) <= len(c.parameters)]  # any may be meant
    typed = [types.linked_type(cell) for cell in arguments]
    if len(fitting) > 1 and any(each is None or None in each.arguments for each in typed):
        # The index knows the declared types of values that are unknown here.
        linked = _linked(types, fitting, frame)
        is_itself = [getattr(c.symbol, "id", None) for c in linked] == types.running[-1:]
        fitting = fitting if is_itself else linked or fitting
    general = [c for c in fitting if not _is_special(c)]
    best = library.signatures.choose(fitting, typed).candidates
    if best and getattr(best[0].symbol, "template_parameters", ()) and not given:
        best = tuple(c for c in fitting if _is_plain_match(types, c, typed)) or best
    best = best or library.signatures.choose(general or fitting, [None] * len(arguments)).candidates
    if best and isinstance(first := best[0].symbol, FunctionSymbol):
        # One that is written for these very types beats the template that it comes from.
        exact = [
            c for c in fitting if _is_special(c, arguments) and len(c.parameters) == len(first.parameters)
        ]
        best = (
            (*exact,)
            if exact and (first.template_parameters or first.specialization or not first.id)
            else best
        )
    defined = [c for c in best if getattr(c.symbol, "id", True)] or list(best)
    if len(defined) > 1 and not given:
        defined = [c for c in defined if _names_its_classes(c, typed)] or defined
    if len(defined) > 1:
        # Overloads that lookup cannot tell apart most often hand over to one another.
        defined = [c for c in defined if getattr(c.symbol, "id", None) not in types.running[-1:]] or defined
    if len(defined) > 1 and given:
        defined = [c for c in defined if _takes_as_many(c, len(given))] or defined
    if len(defined) > 1 and given:
        defined = [c for c in defined if _would_compile(types, c, arguments, given)] or defined
    if len(defined) > 1:
        is_braced = any(type(cell.value) is Braces for cell in arguments)
        defined = [c for c in defined if _takes_braces(c) == is_braced] or defined
    return (len(defined) > 1 and _linked(types, defined, frame)) or defined


def _takes_as_many(candidate: Candidate, given: int) -> bool:
    """Whether each template parameter is given or can be deduced, and none is given for a pack."""
    if not isinstance(symbol := candidate.symbol, FunctionSymbol) or "member" in symbol.specifiers:
        return True
    packs = {word for text in symbol.parameters if "..." in text for word in re.findall(r"\w+", text)}
    single = [name for name in symbol.template_parameters if name not in packs]
    deduced = set(re.findall(r"\w+", " ".join(symbol.parameters)))
    return bool(symbol.specialization) or (given <= len(single) and deduced.issuperset(single[given:]))


def _would_compile(
    types: Conversions, candidate: Candidate, arguments: Sequence[Cell], given: tuple[Value, ...]
) -> bool:
    """The program was built, so an overload whose `static_assert` fails is not the one that is called."""
    if not isinstance(symbol := candidate.symbol, FunctionSymbol) or not symbol.id:
        return True
    function = types.library.body(types.machine.store.node(symbol.id))
    statements = function.body.statements if function and isinstance(function.body, t.Block) else ()
    there = types.templates.frame(types.library.home(symbol.path, symbol.scope), {})
    there.scopes.append(bindings(symbol, arguments, given))
    tests = (each.test for each in statements if isinstance(each, t.Requirement))
    return all(types.machine.decide(test, there).truth is not False for test in tests)


def _names_its_classes(candidate: Candidate, typed: Sequence[Type | None]) -> bool:
    """A plain function that is written for the very classes at hand beats a template that fits as well."""
    pairs = list(zip(typed, candidate.parameters, strict=False))
    classes = [(given, wanted) for given, wanted in pairs if given and "::" in given.name]
    return (
        isinstance(candidate.symbol, FunctionSymbol)
        and {*candidate.symbol.template_parameters}.isdisjoint(candidate.symbol.parameters)
        and None not in typed
        and bool(classes)
        and all(wanted and given.name == wanted.name for given, wanted in classes)
    )


def _takes_braces(candidate: Candidate) -> bool:
    return any("initializer_list" in text for text in getattr(candidate.symbol, "parameters", ()))


def with_specializations(types: Conversions, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """Lookup leaves out those of a template that has very many."""
    symbols = [c.symbol for c in candidates if isinstance(c.symbol, FunctionSymbol)]
    if not (symbols and symbols[0].template_parameters) or any(symbol.specialization for symbol in symbols):
        return candidates
    group = [s for s in types.machine.store.symbols.functions(symbols[0].name) if s.scope == symbols[0].scope]
    special = [types.library.signatures.function(s) for s in group if s.specialization and s.id]
    borrowed = {getattr(c.symbol, "id", None) for c in special}
    return [*(c for c in candidates if getattr(c.symbol, "id", None) not in borrowed), *special]


def _is_plain_match(types: Conversions, candidate: Candidate, typed: Sequence[Type | None]) -> bool:
    """A generated function that needs no conversion beats a template."""
    cost = types.library.signatures.headers.conventions.types.conversion_cost
    return (
        not isinstance(candidate.symbol, FunctionSymbol)
        and candidate.required <= len(typed) <= len(candidate.parameters)
        and all(cost(given, wanted) == 0 for given, wanted in zip(typed, candidate.parameters, strict=False))
    )


def _linked(types: Conversions, candidates: Sequence[Candidate], frame: Frame) -> list[Candidate]:
    """Those to which the index has an edge from this line."""
    edges = types.machine.store.out_edges(frame.visit.node.id)
    called = {edge.target for edge in edges if edge.line == frame.line}

    def targets(candidate: Candidate) -> list[str]:
        if isinstance(symbol := candidate.symbol, FunctionSymbol):
            return [symbol.id or ""]
        return types.library.signatures.targets(symbol, candidate.key)

    return [candidate for candidate in candidates if called.intersection(targets(candidate))]


def _is_special(candidate: Candidate, arguments: Sequence[Cell] = ()) -> bool:
    symbol = candidate.symbol
    if not isinstance(symbol, FunctionSymbol) or not symbol.id or symbol.template_parameters:
        return False
    return bool(symbol.specialization) or any(
        type(cell.value) is Address and cell.value.type for cell in arguments
    )


def _fits(
    types: Conversions,
    symbol: FunctionSymbol,
    arguments: Sequence[Cell],
    given: tuple[Value, ...],
    frame: Frame,
) -> bool:
    """Lookup's types do not tell `float*` from `double*`, nor one specialization from another."""
    if given and not (symbol.template_parameters or symbol.specialization) and not symbol.id:
        return False
    there = Frame(frame.language, frame.visit, frame.home, [bindings(symbol, arguments, given)])
    for text, cell in zip(symbol.parameters, arguments, strict=False):
        held = _pointed_to(cell.value)
        if held and held.name != "void" and text.endswith("*"):
            wanted = types.type_of(text[:-1], there)
            if wanted and _is_one_type(wanted) and not same(wanted, held):
                return False
    for text, value in zip(
        _native.split_commas(symbol.specialization) if symbol.specialization else (), given, strict=False
    ):
        wanted = types.template_argument(text.strip(), there)
        if is_known(wanted) and is_known(value) and not same(wanted, value):
            return False
    if symbol.id and symbol.template_parameters and any(is_known(c.value) for c in there.scopes[0].values()):
        node = types.machine.store.node(symbol.id)
        conditions = types.library.file(symbol.path).built.template_conditions(node.line or 1)
        if any(types.template_argument(text, there) is False for text in conditions):
            return False
    enabling = parse_type(symbol.returns.removesuffix("::type"))
    is_conditional = "enable_if" in enabling.name and enabling.arguments
    return not is_conditional or types.template_argument(enabling.arguments[0], there) is not False


def _is_one_type(known: CppType | None) -> bool:
    if known and known.name == POINTER:
        return _is_one_type(_pointee(known))
    return known is not None and (known.name in SIZES or "::" in known.name)


def bindings(symbol: FunctionSymbol, arguments: Sequence[Cell], given: tuple[Value, ...]) -> dict[str, Cell]:
    """A class's template parameters come first, then the function's own, given or deduced.

    One that is neither, and so takes its default, is left out.
    """
    names = symbol.template_parameters
    bound = dict(zip(names, given, strict=False))
    for text, cell in zip(symbol.parameters, arguments, strict=False) if len(bound) < len(names) else ():
        name = text.rstrip("*")
        # A bare number tells only its sort, which a later argument may narrow.
        is_open = name not in bound or (name in names[len(given) :] and _is_vague(bound[name]))
        if name in names and is_open and (found := _deduced(cell, text.endswith("*"))):
            bound[name] = (_pointee(found) or UNKNOWN) if text.endswith("**") else found
        elif text.endswith(">"):
            bound = {inner: found for inner, found in _inside(text, cell.value) if inner in names} | bound
    mentioned = re.findall(r"\w+", " ".join(symbol.parameters)) if len(bound) < len(names) else ()
    return {name: Cell(bound.get(name, UNKNOWN)) for name in names if name in bound or name in mentioned}


def _is_vague(known: Value) -> bool:
    return type(known) is CppType and known.name in (INTEGER, REAL)


def _pointed_to(value: Value) -> CppType | None:
    if type(value) is Pointer and (inner := _pointed_to(value.cell.value)):
        return CppType(POINTER, (inner,))
    return value.type if type(value) is Address else None


def _inside(text: str, value: Value) -> Iterator[tuple[str, Value]]:
    """`("T", float)` for a `Class<T>` that is given a `Class<float>`."""
    own = value.type if type(value) in (Instance, Unknown) else None
    name, listed = split_template(text)
    if type(own) is CppType and own.name.rpartition("::")[2] == name.rpartition("::")[2]:
        yield from (pair for pair in zip(listed, own.arguments, strict=False) if is_known(pair[1]))


def _deduced(cell: Cell, is_pointer: bool) -> CppType | None:
    value = cell.value
    if type(value) is Closure:
        return CppType(CALLABLE, (value,))
    own: CppType | None = value.type if type(value) in (Address, Instance) or not is_known(value) else None
    if own and (is_pointer or type(value) is not Address):
        return _pointee(own) if is_pointer and type(value) is not Address else own
    if is_pointer:
        return cell.type and _pointee(cell.type)  # a null one has only its declaration
    if cell.type and cell.type.name in SIZES:
        return cell.type
    return CppType(_SORTS[type(value)]) if type(value) in _SORTS else None


def _pointee(pointer: CppType) -> CppType | None:
    return pointer.arguments[0] if pointer.name == POINTER else None
