"""The part that a C++ function plays in PyTorch: a binding, a structured kernel, a query or plumbing."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.calls import TorchBodyLinker
from opwalk.frameworks.pytorch.link.registrations import Registrar
from opwalk.frameworks.pytorch.link.table import TorchUnit
from opwalk.link.cpp.callees import Link
from opwalk.link.cpp.calls import BodyLinker
from opwalk.link.cpp.functions import FunctionLinker
from opwalk.read.facts import Body, Function

# `a * b` and `t[i]` only forward to an operator.
_FORWARDS = re.compile(r"at::(Tensor::)?operator\W+")
_PLUMBING = re.compile(f"{terms.PLUMBING_SCOPES}|{_FORWARDS.pattern}$")
_STATUS_OR_DATA = re.compile(
    r"void(>(::type)?)?$|^std::enable_if_t<[^,]*>$|auto$|PyObject|Tensor\b|TensorBase|Variable|_list$|Status_t|tuple|^$"
    r"|\b(Work|Future)>"
)
_TENSOR = re.compile(r"Tensor\b|TensorBase|Variable|variable_list")
_STRUCTURED = re.compile(r"(?:.*::)?structured_(\w+)::(impl|meta)")
_BINDING = re.compile(f"{terms.BINDING_PREFIX}[^A-Z]")
# These give a kernel a tensor's elements.
_DATA_METHODS = frozenset({"data_ptr", "const_data_ptr", "mutable_data_ptr", "accessor"})


class TorchFunctionLinker(FunctionLinker):
    _unit: TorchUnit
    body_linker = TorchBodyLinker

    def _role(self, function: Function) -> tuple[NodeKind, str, int]:
        kind, name, traits = super()._role(function)
        if structured := _STRUCTURED.fullmatch(function.qualified):
            name, traits = (
                (structured[1], 0) if function.name == "impl" else (f"meta::{structured[1]}", NodeTrait.META)
            )
        if _BINDING.match(function.name) and _first_type(function) == "PyObject*":
            kind = NodeKind.BINDING
        traits |= NodeTrait.FORWARDS * bool(_FORWARDS.fullmatch(function.qualified))
        traits |= NodeTrait.LOOPS_OVER_DATA * _loops_over_data(function.body)
        return kind, name, traits | _traits_of_result(function.returns)

    def _is_plumbing(self, function: Function) -> bool:
        return super()._is_plumbing(function) or _PLUMBING.match(function.qualified) is not None

    def _register(self, holder: Function, linker: BodyLinker) -> Mapping[int, Sequence[Link]]:
        return Registrar(self._unit, self._callees, holder, linker).link()

    def _link_body(self, function: Function, identifier: str | None) -> None:
        super()._link_body(function, identifier)
        if identifier and function.name == "forward" and "AutogradContext" in _first_type(function):
            for symbol in self._unit.symbols.functions("backward"):
                if symbol.id and symbol.scope == function.scope and self._callees.scopes.can_see(symbol.path):
                    self._unit.connect(identifier, symbol.id, EdgeKind.BACKWARD, function.line)


def _first_type(function: Function) -> str:
    return function.parameters[0].type if function.parameters else ""


@lru_cache(maxsize=4096)
def _traits_of_result(returns: str) -> int:
    is_query, is_tensor = not _STATUS_OR_DATA.search(returns), bool(_TENSOR.search(returns))
    return NodeTrait.QUERY * is_query | NodeTrait.RETURNS_TENSOR * is_tensor


def _loops_over_data(body: Body | None) -> bool:
    if body is None or not body.computes or _DATA_METHODS.isdisjoint([step.name for step in body.steps]):
        return False
    return any(step.traits & EdgeTrait.LOOP for step in body.steps)
