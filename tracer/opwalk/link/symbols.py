"""What each file offers to the others, and under which keys.

Symbols hold no line numbers, so an edit that only moves lines disturbs no other file's edges.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from opwalk.base.digests import digest
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.read.facts import BindingKind, Facts, Function, Macro, PythonKind, PythonPath, Spelling, TypeKind

BUILD_KEY = "build:"
HEADER_PREFIX = "header:"
MACRO_PREFIX = "macro:"
TYPE_PREFIX = "type:"
_SHARED_SUFFIXES = (*HEADER_SUFFIXES, ".yaml")
SHADERS_KEY = "shader:<all>"  # one key, since they are looked for by parts of their names
FRAMEWORK_KEY = "framework:"  # exported by a file that only the framework's own tree has

_BOUND_AS = {
    BindingKind.MODULE: PythonKind.MODULE,
    BindingKind.CLASS: PythonKind.CLASS,
    **dict.fromkeys((BindingKind.FUNCTION, BindingKind.PROPERTY, BindingKind.ALIAS), PythonKind.BINDING),
}


def node_id(*identity: object) -> str:
    return digest(repr(identity), 7)


def leaf_id(kind: str, qualified: str, library: str = "") -> str:
    """A node with no source is the same whoever names it, so its id holds all that describes it."""
    return node_id(str(kind), qualified, library)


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

    @property
    def qualified(self) -> str:
        return f"{self.scope}::{self.name}" if self.scope else self.name


class TypeSymbol(NamedTuple):
    kind: TypeKind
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
    kind: PythonKind
    qualified: str
    paths: tuple[PythonPath, ...] = ()


class ShaderSymbol(NamedTuple):
    """The names that one file gives to one Metal function."""

    path: str
    function: str
    names: str  # one to a line
    includes: tuple[str, ...]
    functor: str = ""


class AskerSymbol(NamedTuple):
    """A function that asks for a kernel whose name its callers complete."""

    id: str
    spellings: tuple[Spelling, ...]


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


def exports(facts: Facts, tree: int) -> Iterator[tuple[str, object]]:
    path = facts.path
    if facts.build:
        yield BUILD_KEY, facts.build._replace(tree=tree)
    if path.endswith(HEADER_SUFFIXES):
        yield HEADER_PREFIX + path.rpartition("/")[2], HeaderSymbol(path, tuple(facts.includes))
    for function, identifier in zip(facts.functions, function_ids(facts, tree), strict=True):
        yield f"function:{function.name}", _function_symbol(function, identifier, path)
        if identifier and function.kernel_requests:
            spellings = (each for request in function.kernel_requests for each in request.spellings)
            if open_ones := tuple(each for each in spellings if int in map(type, each)):
                yield f"asker:{function.name}", AskerSymbol(identifier, open_ones)
    for binding in facts.bindings:
        yield f"binding:{binding.qualified}", path
        if bound_as := _BOUND_AS.get(binding.kind):
            yield f"python:{binding.qualified}", PythonSymbol(bound_as, binding.qualified)
    for shader in _shader_symbols(facts):
        yield SHADERS_KEY, shader
    for kind, scope, name, _, _, bases, parameters in facts.types:
        yield TYPE_PREFIX + name, TypeSymbol(kind, scope, name, path, bases, parameters)
    for variable in facts.variables:
        yield f"variable:{variable.name}", VariableSymbol(variable.scope, path, variable.type)
    for stub in facts.stubs:
        yield f"stub:{stub.name}", StubSymbol(stub.scope, path, stub.declared)
    for bound in facts.python_names:
        prefix = "star" if bound.kind == PythonKind.STAR else "python"
        yield f"{prefix}:{bound.qualified}", PythonSymbol(bound.kind, bound.qualified, bound.paths)


def _shader_symbols(facts: Facts) -> Iterator[ShaderSymbol]:
    names: dict[tuple[str, str], list[str]] = {}
    for each in facts.shader_names:
        names.setdefault((each.function, each.functor), []).append(each.name)
    for (function, functor), listed in names.items():
        yield ShaderSymbol(facts.path, function, "\n".join(listed), tuple(facts.includes), functor)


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
