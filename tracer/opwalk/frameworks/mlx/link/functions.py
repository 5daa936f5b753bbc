"""The part that a C++ function plays in MLX, and the calls that only its idioms make."""

import re
from collections.abc import Sequence

from opwalk.base.model import Confidence, EdgeKind, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import CPU, GPUS, METAL, backend_of
from opwalk.frameworks.mlx.link.kernels import compiled_kernels, kernels_called
from opwalk.frameworks.mlx.link.primitives import is_primitive
from opwalk.link.cpp.calls import BodyLinker
from opwalk.link.cpp.functions import FunctionLinker
from opwalk.link.cpp.overloads import Choice
from opwalk.link.cpp.types import Type
from opwalk.link.symbols import FunctionSymbol, operator_id
from opwalk.read.facts import Body, Function, Step

_PLUMBING = re.compile(
    r"mlx::core::(array|SmallVector|Dtype|Event|Fence|allocator|scheduler|env|\w+::(CommandEncoder|Device))::.*"
)
_MAKES_ARRAYS = re.compile(r"\barray\b|^(void|auto|)$")
_TEMPLATE_DEFINITION = "get_template_definition"


class MlxBodyLinker(BodyLinker):
    def _constructed(self, made: Type, arguments: Sequence[Type | None]) -> Type:
        if "::" in made.name and is_primitive(self._unit.symbols, self._scopes, made.name):
            self._link(operator_id(made.name))
            return made
        return super()._constructed(made, arguments)

    def _draw(self, choice: Choice, kind: EdgeKind, *, virtual: bool = False) -> None:
        """A CUDA kernel is named only to be added to a graph."""
        symbol = choice.candidates[0].symbol if choice.candidates else None
        is_kernel = isinstance(symbol, FunctionSymbol) and "__global__" in symbol.specifiers
        super()._draw(choice, EdgeKind.LAUNCH if is_kernel else kind, virtual=virtual)

    def _string(self, step: Step) -> Type | None:
        """Code that writes a Metal template's instantiation names the template in a string."""
        is_name = backend_of(self._unit.path) == METAL and step.name.isidentifier()
        kernels = kernels_called(self._unit.symbols, step.name, self._unit.path) if is_name else ()
        if kernels and any(each.name == _TEMPLATE_DEFINITION for each in self.body.steps):
            is_used = (
                any(each.name == "get_kernel" for each in self.body.steps) and "jit" not in self._unit.path
            )
            for kernel in kernels:
                self._link(kernel, EdgeKind.LAUNCH if is_used else EdgeKind.REFERENCE, Confidence.INFERRED)
        return super()._string(step)


class MlxFunctionLinker(FunctionLinker):
    body_linker = MlxBodyLinker

    def _role(self, function: Function) -> tuple[NodeKind, str, int]:
        kind, name, traits = super()._role(function)
        if function.name == terms.VJP and terms.PRIMITIVE in self._callees.scopes.lineage(function.scope):
            kind = NodeKind.DERIVATIVE
        traits |= NodeTrait.QUERY * (not _MAKES_ARRAYS.search(function.returns))
        traits |= NodeTrait.RETURNS_TENSOR * ("array" in function.returns)
        traits |= NodeTrait.FORWARDS * (function.name.startswith("operator") and "array" in function.returns)
        is_loop = backend_of(self._unit.path) == CPU and _loops_over_data(function, function.body)
        return kind, name, traits | NodeTrait.LOOPS_OVER_DATA * is_loop

    def _is_plumbing(self, function: Function) -> bool:
        return super()._is_plumbing(function) or _PLUMBING.fullmatch(function.qualified) is not None

    def _link_body(self, function: Function, identifier: str | None) -> None:
        super()._link_body(function, identifier)
        for request in function.kernel_requests if identifier and backend_of(self._unit.path) in GPUS else ():
            starts = {each[0] for each in request.spellings if each and isinstance(each[0], str)}
            for kernel in (
                k for start in sorted(starts) for k in compiled_kernels(self._unit.symbols, start)
            ):
                self._unit.connect(
                    identifier or "", kernel, EdgeKind.LAUNCH, request.line, confidence=Confidence.INFERRED
                )


def _loops_over_data(function: Function, body: Body | None) -> bool:
    """It has a loop, and a pointer to an array's elements."""
    if body is None or not body.computes or not _MAKES_ARRAYS.search(function.returns):
        return False
    has_pointer = any(parameter.type.endswith("*") for parameter in function.parameters)
    takes_pointer = any(step.name == "data" and step.template_arguments for step in body.steps)
    return has_pointer or (takes_pointer and any(step.traits & EdgeTrait.LOOP for step in body.steps))
