"""What each file offers to the others, and under which keys.

Symbols hold no line numbers, so an edit that only moves lines disturbs no other file's edges.
"""

from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.frameworks.pytorch import terms
from opwalk.read.facts import Facts, Function, Macro, Operator, PythonPath

HEADER_PREFIX = "header:"
MACRO_PREFIX = "macro:"
TYPE_PREFIX = "type:"
# An operator node that stands for every operator of a namespace; "_" is every namespace.
FALLBACK_NAME = "{}::*"
_SHARED_SUFFIXES = (*HEADER_SUFFIXES, ".yaml")
FRAMEWORK_KEY = "framework:"


def node_id(*identity: object) -> str:
    return blake2b(repr(identity).encode(), digest_size=7).hexdigest()


def is_shared_source(path: str) -> bool:
    """Whether other files can see the types and prototypes that `path` declares."""
    return path.endswith(_SHARED_SUFFIXES)


@lru_cache(maxsize=16384)
def operator_id(qualified: str) -> str:
    return node_id("operator", qualified)


@lru_cache(maxsize=16384)
def python_id(qualified: str) -> str:
    return node_id("python", qualified)


def stub_id(scope: str, name: str) -> str:
    return node_id("stub", scope, name)


class FunctionSymbol(NamedTuple):
    id: str | None  # None for a prototype
    scope: str
    name: str
    path: str
    parameters: tuple[str, ...]
    required: int
    returns: str
    template_parameters: tuple[str, ...]
    specialization: str
    specifiers: tuple[str, ...]
    condition: str | None


class TypeSymbol(NamedTuple):
    kind: str
    scope: str
    name: str
    path: str
    bases: tuple[str, ...] = ()
    template_parameters: tuple[str, ...] = ()


class VariableSymbol(NamedTuple):
    scope: str
    path: str
    type: str


class StubSymbol(NamedTuple):
    scope: str
    path: str
    declared: bool


class HeaderSymbol(NamedTuple):
    path: str
    includes: tuple[str, ...]


class MacroSymbol(NamedTuple):
    path: str
    macro: Macro


class PythonSymbol(NamedTuple):
    kind: str  # as PythonName's, or "binding" for a name that C++ binds by hand
    qualified: str
    paths: tuple[PythonPath, ...] = ()


# By the start of their keys, the kinds that hold nothing but built-in values.
FLAT_SYMBOLS: dict[str, type[tuple[Any, ...]]] = {
    "function": FunctionSymbol,
    "type": TypeSymbol,
    "variable": VariableSymbol,
    "header": HeaderSymbol,
    "python": PythonSymbol,
}


def function_ids(facts: Facts, tree: int) -> list[str | None]:
    """One for each of `facts.functions`."""
    seen: dict[str, int] = {}
    ids: list[str | None] = []
    for function in facts.functions:
        if function.body is None:
            ids.append(None)
        else:
            qualified = function.qualified
            count = seen[qualified] = seen.get(qualified, 0) + 1
            ids.append(node_id(tree, facts.path, qualified, count))
    return ids


def bound_name(name: str, layout: terms.Layout) -> str:
    """A Python registration's full name. It starts with "." when it is relative to the framework."""
    if not layout.marker and name.startswith("._C."):
        return "*.*" + name.removeprefix("._C")  # an extension's helper fills the extension's own module
    return layout.package + name if name.startswith(".") else name


def exports(facts: Facts, tree: int, layout: terms.Layout) -> Iterator[tuple[str, object]]:
    path = facts.path
    if path.endswith(HEADER_SUFFIXES):
        yield HEADER_PREFIX + path.rpartition("/")[2], HeaderSymbol(path, tuple(facts.includes))
    for function, identifier in zip(facts.functions, function_ids(facts, tree), strict=True):
        yield f"function:{function.name}", _function_symbol(function, identifier, path)
    for kind, scope, name, _, _, bases, parameters in facts.types:
        yield f"type:{name}", TypeSymbol(kind, scope, name, path, bases, parameters)
    for variable in facts.variables:
        yield f"variable:{variable.name}", VariableSymbol(variable.scope, path, variable.type)
    for stub in facts.stubs:
        yield f"stub:{stub.name}", StubSymbol(stub.scope, path, stub.declared)
    for operator in facts.operators:
        yield from _operator_exports(operator, tree, path)
    if path.endswith(terms.SCHEMA_FILE):
        yield FRAMEWORK_KEY, path
    for name, texts in facts.lists.items() if layout.marker else ():
        yield f"list:{name}", texts
    for bound in facts.python_names:
        prefix = "star" if bound.kind == "star" else "python"
        yield f"{prefix}:{bound.qualified}", PythonSymbol(bound.kind, bound.qualified, bound.paths)
    for new_name, _, _ in facts.binding_aliases:
        qualified = f"{layout.package}.{terms.FUNCTION_TABLE}.{new_name}"
        yield f"python:{qualified}", PythonSymbol("binding", qualified)
    for holder in (*facts.blocks, *facts.functions):
        for registration in holder.registrations:
            if registration.table == "python":
                qualified = bound_name(registration.name, layout)
                yield f"python:{qualified}", PythonSymbol("binding", qualified)
            elif registration.table == "operator":
                yield f"registered:{registration.name}", registration.key


def _function_symbol(function: Function, identifier: str | None, path: str) -> FunctionSymbol:
    types = tuple([parameter.type for parameter in function.parameters])
    required = len([p for p in function.parameters if not p.has_default and "..." not in p.type])
    return FunctionSymbol(
        identifier,
        function.scope,
        function.name,
        path,
        types,
        required,
        function.returns,
        function.template_parameters,
        function.specialization,
        tuple(sorted(function.specifiers)),
        function.condition,
    )


def _operator_exports(operator: Operator, tree: int, path: str) -> Iterator[tuple[str, object]]:
    schema = operator.schema
    dispatch = tuple((key, kernel, 0) for key, kernel, _ in operator.dispatch)
    ufunc = operator.ufunc and (operator.ufunc[0], 0)
    symbol = operator._replace(line=0, end_line=0, dispatch=dispatch, ufunc=ufunc)
    yield f"operator:{schema.namespace}::{schema.name}", symbol
    yield f"namespace:{schema.namespace}", True
    if not operator.native:
        return
    yield f"flat:{schema.flat_name}", schema.qualified
    kernels = dict.fromkeys(kernel for _, kernel, _ in dispatch)
    for kernel in kernels:
        yield f"kernel:{kernel}", (tree, schema.qualified)
    if operator.structured_delegate and not schema.is_inplace:
        name = f"structured_{schema.flat_name}"
        base = "structured_" + operator.structured_delegate.replace(".", "_")
        yield f"type:{name}", TypeSymbol("class", terms.META_SCOPE, name, path, (base,))
    if operator.structured:
        # The generator declares these classes; their base gives `this` its methods.
        bases = (operator.structured_inherits or "at::impl::MetaBase",)
        classes = [(terms.META_SCOPE, schema.flat_name), *((terms.NATIVE_SCOPE, k) for k in kernels)]
        for scope, name in classes:
            yield f"type:structured_{name}", TypeSymbol("class", scope, f"structured_{name}", path, bases)
