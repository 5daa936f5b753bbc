"""The calls in PyTorch's C++ that lookup alone would miss or mistake."""

from collections.abc import Sequence

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_file
from opwalk.frameworks.pytorch.link.bindings import binding_id
from opwalk.frameworks.pytorch.link.kernels import shimmed_operator
from opwalk.frameworks.pytorch.link.table import TorchUnit
from opwalk.frameworks.pytorch.link.tables import bound_overloads
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.cpp import types
from opwalk.link.cpp.calls import BodyLinker
from opwalk.link.cpp.overloads import Candidate
from opwalk.link.cpp.types import Type
from opwalk.link.symbols import FunctionSymbol, operator_id
from opwalk.read.facts import Operand, Step, StepCode

# Tensor methods that standard and vendor classes have too.
_CONTAINER_METHODS = frozenset(
    {"size", "data", "max", "min", "abs", "real", "imag", "flip", "any", "all", "count", "sort", "unique"}
    | {"values", "indices", "slice", "reshape", "resize", "add", "sum", "to", "clone", "item", "transpose"}
    | {"stride", "select", "exp", "log", "sqrt", "neg", "pow", "floor", "ceil", "round", "trunc", "conj"}
    | {"reciprocal", "tanh", "erf"}
)
_SCHEMA_LOOKUPS = frozenset({"findSchemaOrThrow", "findOp", "findSchema"})
_SHADER_LOOKUPS = frozenset({"getPipelineStateForFunc", "getMTLFunction"})
_STANDARD_TWINS = {"make_optional": "make_optional", "make_intrusive": "make_shared"}


class TorchBodyLinker(BodyLinker):
    _unit: TorchUnit

    def _name(self, step: Step) -> Type | None:
        if operator := self._flat_operator(step.name):
            self._link(operator_id(operator.qualified), EdgeKind.REFERENCE)
            return None
        return super()._name(step)

    def _flat_operator(self, written: str) -> Operator | None:
        """`at::_ops::add_Tensor::call`."""
        _, found, rest = written.partition("_ops::")
        return self._unit.symbols.flat_operator(rest.partition("::")[0]) if found else None

    def _method(self, step: Step) -> Type | None:
        if step.name in _SCHEMA_LOOKUPS or step.name in _SHADER_LOOKUPS:
            self._named_by_string(step.name, step.arguments)
            return self._method_call(step, self._type(step.subject), tuple(map(self._type, step.arguments)))
        result = super()._method(step)
        if self._at in self.links and (device := self._backend_s_device(step.subject)):
            self._keep_overrides_for(device, step.name)
        return result

    def _backend_s_device(self, receiver: Operand) -> str | None:
        """`group->getBackend(DeviceType::CPU)->`."""
        steps = self.body.steps
        if not (isinstance(receiver, int) and isinstance(inner := steps[receiver].subject, int)):
            return None
        given = steps[inner].arguments if steps[inner].name == terms.BACKEND_LOOKUP else ()
        if not (given and isinstance(given[0], int) and "DeviceType::" in steps[given[0]].name):
            return None
        return steps[given[0]].name.rpartition("::")[2].lower()

    def _keep_overrides_for(self, device: str, method: str) -> None:
        symbols = self._unit.symbols.functions(method)
        foreign = {each.id for each in symbols if device_of_file(each.path) not in (None, device)}
        self.links[self._at] = tuple(link for link in self.links[self._at] if link.target not in foreign)

    def _call(self, step: Step) -> Type | None:
        """The stable interface reaches an operator by its name, or through a generated shim."""
        name = step.name.rpartition("::")[2]
        if name in terms.DISPATCHER_SHIMS:
            self._named_by_string(name, step.arguments[:2])
        elif operator := shimmed_operator(self._unit.symbols, name):
            self._mark_as_work()
            self._link(operator_id(operator.qualified))
        elif binding := self._generated_binding(name):
            self._link(binding)
        else:
            return super()._call(step)
        return None

    def _generated_binding(self, function: str) -> str | None:
        """The generator writes the methods' bindings into a template, whose own functions may call them."""
        if not (
            function.startswith(terms.BINDING_PREFIX) and self._unit.path.endswith(terms.METHOD_TEMPLATE)
        ):
            return None
        symbols, name = self._unit.symbols, function.removeprefix(terms.BINDING_PREFIX)
        is_generated = not symbols.functions(function) and bound_overloads(symbols, terms.METHOD_TABLE, name)
        return binding_id(terms.METHOD_TABLE, name) if is_generated else None

    def _mark_as_work(self) -> None:
        """Though it stands inside another call, or in a check of its status."""
        self._step.traits = self._step.traits & ~(EdgeTrait.ARGUMENT | EdgeTrait.CHECK) | EdgeTrait.RESULT

    def _call_object(self, callee: Type | None, arguments: Sequence[Type | None]) -> Type | None:
        """Calling a module's holder calls the module's `forward`."""
        if (module := self._module_in(callee)) and (forward := self._callees.members(module.name, "forward")):
            return self._resolve(forward, arguments, (), module)
        return super()._call_object(callee, arguments)

    def _constructed(self, made: Type, arguments: Sequence[Type | None]) -> Type:
        """A holder hands its arguments to the module that it makes."""
        module = self._module_in(made) if arguments and types.NULL not in arguments else None
        super()._constructed(module or made, arguments)
        return made

    def _module_in(self, holder: Type | None) -> Type | None:
        is_holder = holder and terms.MODULE_HOLDER in self._scopes.lineage(holder.name)
        return self._callees.held(holder) if holder and is_holder else None

    def _function_call(
        self, step: Step, receiver: Type | None, arguments: Sequence[Type | None]
    ) -> Type | None:
        qualifier, name = self._conventions.split_name(step.name)
        if qualifier == "c10" and name == "irange":
            return Type(types.LIST, (types.INT,))
        if qualifier == "c10" and name in _STANDARD_TWINS:
            self._template_references(step.template_arguments)
            return self._standard_call(step.name, _STANDARD_TWINS[name], arguments, step.template_arguments)
        if operator := self._flat_operator(step.name):
            self._link(operator_id(operator.qualified))
            return self._callees.signatures.result(operator)
        is_apply = name == "apply" and qualifier not in (None, "", "std")
        if is_apply and (forward := self._callees.meaning(f"{qualifier}::forward", self._scope).candidates):
            # A custom autograd Function: `apply` adds the context and runs `forward`.
            self._template_references(step.template_arguments)
            return self._resolve(forward, [None, *arguments])
        return super()._function_call(step, receiver, arguments)

    def _is_elementwise(self, candidates: Sequence[Candidate], arguments: Sequence[Type | None]) -> bool:
        """Inside a kernel, `maximum(a, b)` is not the operator unless something shows a tensor."""
        if not device_of_file(self._unit.path) or not any(map(self._is_operators, candidates)):
            return False
        if any(types.innermost_name(argument).startswith("Tensor") for argument in arguments):
            return False
        chosen = self._choose(candidates, arguments).candidates
        return all(self._system.tensor in candidate.parameters for candidate in chosen)

    def _is_operators(self, candidate: Candidate) -> bool:
        """Whether it is an operator, or the function of an operator's name that implements it."""
        symbol = candidate.symbol
        if not isinstance(symbol, FunctionSymbol):
            return True
        return symbol.scope == terms.NATIVE_SCOPE and bool(
            self._unit.symbols.overloads(terms.OPERATOR_NAMESPACE, symbol.name)
        )

    def _unknown_receiver(self, name: str, arguments: Sequence[Type | None]) -> Type | None:
        """A method that only Tensor has gives the receiver away."""
        candidates = self._callees.members(terms.TENSOR, name)
        if name in _CONTAINER_METHODS or not any(isinstance(c.symbol, Operator) for c in candidates):
            return types.INT if name in ("size", "dim", "numel") else None
        choice = self._choose(candidates, arguments)
        if not choice.candidates or not self._only_tensor_has(name):
            return None
        self._draw(choice.doubted(), EdgeKind.CALL)
        return self._result(choice.candidates[0].symbol, arguments, (), None)

    def _named_by_string(self, method: str, operands: Sequence[Operand]) -> None:
        steps = self.body.steps
        if operands and isinstance(first := operands[0], int) and steps[first].code == StepCode.BRACES:
            operands = steps[first].arguments
        texts = [
            steps[at].name for at in operands if isinstance(at, int) and steps[at].code == StepCode.STRING
        ]
        if not texts or len(texts) < len(operands):
            return
        self._mark_as_work()
        if method in _SHADER_LOOKUPS:
            self._link(self._unit.leaf(NodeKind.EXTERNAL, texts[0], "Metal shader"), EdgeKind.LAUNCH)
        elif self._unit.symbols.operator(qualified := ".".join(filter(None, texts))):
            self._link(operator_id(qualified))
        else:
            self._link(self._unit.leaf(NodeKind.UNRESOLVED, qualified))

    def _only_tensor_has(self, method: str) -> bool:
        """Among the classes that this file can see."""
        return not any(
            "member" in symbol.specifiers and symbol.path in self._scopes.included
            for owner, symbols in self._callees.signatures.named(method).functions.items()
            if owner not in (terms.TENSOR, terms.TENSOR_BASE)
            for symbol in symbols
        )
