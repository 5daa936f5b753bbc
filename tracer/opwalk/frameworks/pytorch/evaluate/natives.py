"""From a Python name that has no Python source, through its binding, to an operator."""

from functools import cached_property, partial

from opwalk.base.guards import is_negated
from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.evaluate.bridges import bridge
from opwalk.evaluate.rules import Primitive, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, Pairs, Unknown, Value
from opwalk.evaluate.visits import Visit
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.evaluate import python
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.absent import call_method
from opwalk.frameworks.pytorch.evaluate.arguments import parsed, parser_order
from opwalk.frameworks.pytorch.evaluate.generated import GeneratedKernels
from opwalk.frameworks.pytorch.evaluate.tensors import device_named, plain
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import TorchSymbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.read.facts import PythonPath, StepCode

_SUBSCRIPTS: dict[str, Primitive] = {"__getitem__": python.get_item, "__setitem__": python.set_item}
# The parser's own list of the operators that take a number for a tensor, which a wheel has only compiled.
_ARITHMETIC = "add sub subtract mul multiply div divide true_divide floor_divide"
_TAKING_NUMBERS = {name + suffix for name in _ARITHMETIC.split() for suffix in ("", "_")}


class NativeNames(GeneratedKernels):
    _symbols: TorchSymbols
    _names: TorchNames

    def default_device(self) -> v.Device:
        """A described tensor is on the traced device, wherever the library would put one of its own."""
        return device_named(self.device) if not self.is_tracing or not self.depth else v.Device(v.CPU)

    def device_of(self, value: Value) -> str | None:
        device = value.value.device if type(value) is v.Tensor else None
        return next((name for name in DEVICE_KEYS if device_named(name).type == device), None)

    def call_native(
        self, frame: Frame, path: PythonPath, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        nodes, name = [self.store.node(target) for target in self._names.targets(path)], path[-1]
        if not nodes:
            return UNKNOWN if self._symbols.has_framework() else call_method(name, arguments)
        if (untyped := self._symbols.operator(nodes[0].qualified)) and untyped.schema.arguments is None:
            return self.call_untyped(frame, untyped, arguments, keywords)
        is_method = terms.METHOD_TABLE in nodes[0].qualified
        frame, overloads, is_by_hand = self._through_bindings(frame, nodes, path)
        if is_by_hand and name in _SUBSCRIPTS:
            result = self.apply(_SUBSCRIPTS[name], Use(self, frame), *arguments)
            bridge(self.store, frame.visit)
            return result
        if is_by_hand and not overloads:
            return UNKNOWN if self.depth else self._run_binding(frame.visit, arguments, keywords, is_method)
        keywords = dict(keywords)
        requires_grad = keywords.pop("requires_grad", False)
        is_factory = any(each.schema.options_position is not None for each in overloads)
        if is_factory and v.Tensor not in map(type, arguments):
            keywords["device"] = keywords.get("device") or self.default_device()
        if name == "to":
            arguments, keywords = _as_schemas_take_devices(arguments, keywords)
        result = self._call_overloads(frame, overloads, arguments, keywords, is_method, is_by_hand)
        if requires_grad is False or type(result) is not v.Tensor:
            return result
        if requires_grad is True and v.attempt(lambda: v.facts(result.value.dtype).sort < v.REALS) is True:
            raise self.fail(frame, ["Only Tensors of floating point and complex dtype can require gradients"])
        return result.but(requires_grad=requires_grad)

    def _run_binding(
        self, binding: Visit, arguments: list[Value], keywords: dict[str, Value], is_method: bool
    ) -> Value:
        """One that calls no operator. With two parameters, its second may be a tuple or a single object."""
        function = self.cpp.library.definition(binding.node)
        given = _as_cpython_passes(arguments, keywords, is_method)
        if function and len(function.parameters) == 2:
            given = (given[0], Unknown(function.parameters[1].name))
        return self.following.run(binding, given)

    def _through_bindings(
        self, frame: Frame, nodes: list[Node], path: PythonPath
    ) -> tuple[Frame, list[Operator], bool]:
        """Records the hops to the last binding. Gives its frame, its overloads, and whether it has source."""
        is_by_hand = False
        while len(nodes) == 1 and (node := nodes[0]).kind != NodeKind.OPERATOR and not is_by_hand:
            is_binding = node.kind == NodeKind.BINDING
            visit = frame.record(node, EdgeKind.BIND if is_binding else EdgeKind.CALL)
            frame = self.frame_of(visit, self.native_frame(frame))
            if node.kind != NodeKind.FUNCTION and (node.generated or not is_binding):
                # A backend's own YAML declares the operators that it serves once more.
                targets = dict.fromkeys(edge.target for edge in self.store.out_edges(node.id))
                nodes = [*map(self.store.node, targets)]
            elif path[-1] in _SUBSCRIPTS:
                return frame, [], True
            elif not (nodes := self._generated_bindings(node, path)):
                nodes, is_by_hand = self._bound_by_hand(node, path[-1]), True
        overloads = [operator for node in nodes if (operator := self._symbols.operator(node.qualified))]
        return frame, overloads if is_by_hand else sorted(overloads, key=parser_order), is_by_hand

    def _call_overloads(
        self,
        frame: Frame,
        overloads: list[Operator],
        arguments: list[Value],
        keywords: dict[str, Value],
        is_method: bool,
        is_by_hand: bool,
    ) -> Value:
        use, binding = Use(self, frame), frame.visit
        wraps = self._wraps_a_number(overloads, [*arguments, *keywords.values()])
        fits = parsed(use, overloads, arguments, keywords, is_method=is_method, takes_numbers=wraps)
        if is_by_hand and not fits:  # it may take more than its operators do
            given = _as_cpython_passes(arguments, keywords, is_method)
            result = self.cpp.enter(binding, [*map(Cell, given)])
            if any(visit.is_certain for visit in binding.calls):
                return _for_python(result)
        if not fits:  # rare, and it imports a YAML parser
            from opwalk.frameworks.pytorch.evaluate.deprecated import parsed_as_deprecated

            fits = parsed_as_deprecated(use, overloads, arguments, keywords, is_method)
        if not fits:
            binding.cut = "no signature fits these arguments"
            binding.signatures = tuple(each.qualified + each.schema.text for each in overloads)
            return UNKNOWN
        binding.result = _for_python(
            self.any_of(frame, [partial(self.dispatch, frame, *fit) for fit in fits])
        )
        if is_by_hand:
            bridge(self.store, binding, keywords)
        return binding.result

    def _generated_bindings(self, binding: Node, path: PythonPath) -> list[Node]:
        """Those to which a hand-written one passes its arguments on. No source declares them."""
        for edge in self.store.out_edges(binding.id):
            callee = self.store.node(edge.target)
            if (
                callee.name.startswith(terms.BINDING_PREFIX)
                and callee.kind != NodeKind.FUNCTION
                and all(map(is_negated, edge.clauses))
            ):
                names = self._names.targets((*path[:-1], callee.name.removeprefix(terms.BINDING_PREFIX)))
                bound = [
                    self.store.node(each.target) for name in names for each in self.store.out_edges(name)
                ]
                return [node for node in bound if node.kind == NodeKind.BINDING and node.generated]
        return []

    def _bound_by_hand(self, binding: Node, name: str) -> list[Node]:
        """The operators of its own name, or else those that it or its helpers call. Those come first."""
        reached, found = [binding], []
        for node in reached:
            for target in map(self.store.node, (edge.target for edge in self.store.out_edges(node.id))):
                if target.kind == NodeKind.OPERATOR:
                    found.append(target)
                elif target.file == binding.file and target not in reached:
                    reached.append(target)
        own = [
            self.store.node(node)
            for node in self._names.targets((self.store.package, "ops", terms.OPERATOR_NAMESPACE, name))
        ]
        own = [node for node in own if node.kind == NodeKind.OPERATOR]
        return sorted(own, key=lambda node: node not in found) or found

    def _wraps_a_number(self, overloads: list[Operator], given: list[Value]) -> bool:
        """The list of such operators is in a long file, so it is consulted last."""
        has_number = self.habits.wraps_numbers and any(
            isinstance(each, int | float | complex) for each in given
        )
        return has_number and any(operator.schema.name in self._taking_numbers for operator in overloads)

    @cached_property
    def _taking_numbers(self) -> set[str]:
        """The operators for which the parser wraps a Python number as a tensor."""
        symbols = [
            symbol for symbol in self._symbols.functions("should_allow_numbers_as_tensors") if symbol.id
        ]
        function = symbols and self.cpp.library.definition(self.store.node(symbols[0].id or ""))
        steps = function.body.steps if function and function.body else ()
        return {step.name for step in steps if step.code == StepCode.STRING} or _TAKING_NUMBERS


def _for_python(value: Value) -> Value:
    value = plain(value)
    return tuple(map(_for_python, value)) if type(value) is tuple else value


def _as_cpython_passes(
    arguments: list[Value], keywords: dict[str, Value], is_method: bool
) -> tuple[Value, ...]:
    return arguments[0] if is_method else None, tuple(arguments[is_method:]), Pairs(keywords)


def _as_schemas_take_devices(
    arguments: list[Value], keywords: dict[str, Value]
) -> tuple[list[Value], dict[str, Value]]:
    """`x.to(0)` and `x.to("cuda")`: no operator takes a GPU's number, or a device alone by position."""
    if [*map(type, arguments[1:2])] == [int]:
        arguments = [arguments[0], device_named("cuda"), *arguments[2:]]
    if "dtype" not in keywords and [*map(type, arguments[1:])] in ([str], [v.Device]):
        return arguments[:1], keywords | {"device": arguments[1]}
    return arguments, keywords
