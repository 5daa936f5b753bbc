"""Nodes for a C++ file's functions and stubs, and edges for what their bodies do."""

import re
from functools import lru_cache

from opwalk.base.model import NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.registrations import Registrar
from opwalk.link.cpp.callees import Callees
from opwalk.link.cpp.calls import BodyLinker
from opwalk.link.cpp.scopes import join
from opwalk.link.symbols import function_ids, stub_id
from opwalk.link.unit import Unit
from opwalk.read.facts import Body, Function

_PLUMBING = re.compile(f"{terms.PLUMBING_SCOPES}|{terms.TENSOR_OPERATORS}$")
_FORWARDS = re.compile(terms.TENSOR_OPERATORS)
_STATUS_OR_DATA = re.compile(
    r"void(>(::type)?)?$|^std::enable_if_t<[^,]*>$|auto$|PyObject|Tensor\b|TensorBase|Variable|_list$|Status_t|tuple|^$"
)
_TENSOR = re.compile(r"Tensor\b|TensorBase|Variable|variable_list")
_STRUCTURED = re.compile(r"structured_(\w+)$")


def link_functions(unit: Unit, callees: Callees) -> None:
    for function, identifier in zip(unit.facts.functions, function_ids(unit.facts, unit.tree), strict=True):
        if identifier:
            _define(unit, callees, function, identifier)
            _link_body(unit, callees, function, identifier)
            _link_backward(unit, callees, function, identifier)
    for block in unit.facts.blocks:
        _link_body(unit, callees, block, None)
    for stub in unit.facts.stubs:
        is_defined = any(
            not other.declared and other.scope == stub.scope for other in unit.symbols.stubs(stub.name)
        )
        if not (stub.declared and is_defined):
            qualified = join(stub.scope, stub.name)
            unit.define(stub_id(stub.scope, stub.name), "stub", stub.name, qualified, (stub.line, stub.line))


def _link_body(unit: Unit, callees: Callees, function: Function, identifier: str | None) -> None:
    if function.body is None or not (function.body.steps or function.registrations):
        return
    linker = BodyLinker(unit, callees, function.scope, function.body)
    links = Registrar(unit, callees, function, linker).link() if function.registrations else linker.links
    if identifier and links:
        linker.connect(identifier, links)


def _link_backward(unit: Unit, callees: Callees, function: Function, identifier: str) -> None:
    if (
        function.name == "forward"
        and function.parameters
        and "AutogradContext" in function.parameters[0].type
    ):
        for symbol in unit.symbols.functions("backward"):
            if symbol.id and symbol.scope == function.scope and callees.scopes.can_see(symbol.path):
                unit.connect(identifier, symbol.id, "backward", function.line)


@lru_cache(maxsize=4096)
def _traits_of_result(returns: str) -> int:
    is_query, is_tensor = not _STATUS_OR_DATA.search(returns), bool(_TENSOR.search(returns))
    return NodeTrait.QUERY * is_query | NodeTrait.RETURNS_TENSOR * is_tensor


def _loops_over_data(body: Body | None) -> bool:
    if body is None or not body.computes or terms.DATA_METHODS.isdisjoint([step[2] for step in body.steps]):
        return False
    return any(traits & EdgeTrait.LOOP for traits in body.traits)


def _define(unit: Unit, callees: Callees, function: Function, identifier: str) -> None:
    name, owner, qualified = function.name, function.scope.rpartition("::")[2], function.qualified
    structured = _STRUCTURED.match(owner) if name in ("impl", "meta") else None
    is_method = not structured and (
        "member" in function.specifiers or bool(callees.scopes.declaration(function.scope))
    )
    is_special = is_method and name.lstrip("~") == owner
    takes_python = function.parameters and function.parameters[0].type == "PyObject*"
    kind: NodeKind = "function"
    if "__global__" in function.specifiers:
        kind = "kernel"
    elif (
        takes_python
        and name.startswith(terms.BINDING_PREFIX)
        and name[len(terms.BINDING_PREFIX)].lower() == name[len(terms.BINDING_PREFIX)]
    ):
        kind = "binding"
    if structured:
        name = structured[1] if name == "impl" else f"meta::{structured[1]}"
    elif is_method and not is_special:
        name = f"{owner}::{name}"
    traits = (
        NodeTrait.PLACEHOLDER * ("placeholder" in function.specifiers)
        | NodeTrait.COMPUTES * bool(function.body and function.body.computes)
        | NodeTrait.LOOPS_OVER_DATA * _loops_over_data(function.body)
        | _traits_of_result(function.returns)
        | NodeTrait.SPECIAL_MEMBER * is_special
        | NodeTrait.METHOD * is_method
        | NodeTrait.FORWARDS * bool(_FORWARDS.fullmatch(qualified))
        | NodeTrait.FUNCTOR * (function.name == "operator()")
        | NodeTrait.META * (structured is not None and function.name == "meta")
    )
    specialization = f"<{function.specialization}>" if function.specialization else ""
    unit.define(
        identifier,
        kind,
        name,
        qualified,
        (function.line, function.end_line),
        plumbing=function.name.startswith("~") or _PLUMBING.match(qualified) is not None,
        signature=f"{specialization}({function.parameter_text})",
        condition=function.condition,
        traits=traits,
    )
