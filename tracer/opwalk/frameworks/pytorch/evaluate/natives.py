"""From a Python name that has no Python source, through its binding, to an operator."""

from functools import cached_property

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.evaluate.bridges import bridge
from opwalk.evaluate.rules import Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Cell,
    Pairs,
    Value,
)
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate import (
    python,
)
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.absent import call_method
from opwalk.frameworks.pytorch.evaluate.arguments import parsed, parser_order
from opwalk.frameworks.pytorch.evaluate.generated import GeneratedKernels
from opwalk.frameworks.pytorch.evaluate.tensors import device_named, plain
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import TorchSymbols
from opwalk.read.facts import PythonPath, StepCode

_BINDING = "THPVariable_"


class NativeNames(GeneratedKernels):
    _symbols: TorchSymbols
    _names: TorchNames

    def default_device(self) -> v.Device:
        """A described tensor is on the traced device, wherever the library would put one of its own."""
        return device_named(self.device) if not self.is_tracing or not self.depth else v.Device(v.CPU)

    def call_native(
        self, frame: Frame, path: PythonPath, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        nodes = [self.store.node(target) for target in self._names.targets(path)]
        if not nodes:
            return UNKNOWN if self._symbols.has_framework() else call_method(path[-1], arguments)
        if (untyped := self._symbols.operator(nodes[0].qualified)) and untyped.schema.arguments is None:
            return self.call_untyped(frame, untyped, arguments, keywords)
        is_method, name, keywords = terms.METHOD_TABLE in nodes[0].qualified, path[-1], dict(keywords)
        by_hand = None
        while len(nodes) == 1 and nodes[0].kind != NodeKind.OPERATOR:
            frame = self._frame_of(
                frame.record(nodes[0], EdgeKind.BIND if nodes[0].kind == NodeKind.BINDING else EdgeKind.CALL),
                self.native_frame(frame),
            )
            if (
                nodes[0].kind == NodeKind.BINDING and not nodes[0].generated
            ) or frame.visit.node.kind == NodeKind.FUNCTION:
                if name in ("__getitem__", "__setitem__"):
                    primitive = python.get_item if name == "__getitem__" else python.set_item
                    result = self.apply(primitive, Use(self, frame), *arguments)
                    bridge(self.store, frame.visit)
                    return result
                if generated := self._generated_bindings(nodes[0], path):
                    nodes = generated
                    continue
                by_hand, nodes = nodes[0], self._bound_by_hand(nodes[0], name)
                break
            # A backend's own YAML declares the operators that it serves once more.
            nodes = [
                *dict.fromkeys(self.store.node(edge.target) for edge in self.store.out_edges(nodes[0].id))
            ]
        overloads = [operator for node in nodes if (operator := self._symbols.operator(node.qualified))]
        requires_grad = keywords.pop("requires_grad", False)
        if any(each.schema.options_position is not None for each in overloads) and not any(
            type(each) is v.Tensor for each in arguments
        ):
            keywords["device"] = keywords.get("device") or self.default_device()
        if name == "to" and [*map(type, arguments[1:2])] == [int]:  # a GPU's number
            arguments = [arguments[0], device_named("cuda"), *arguments[2:]]
        if name == "to" and "dtype" not in keywords and [*map(type, arguments[1:])] in ([str], [v.Device]):
            # No operator takes a device alone by position.
            arguments, keywords["device"] = arguments[:1], arguments[1]
        takes_numbers = not self.is_engine and any(
            each.schema.name in self._taking_numbers for each in overloads
        )
        if not by_hand:
            overloads.sort(key=parser_order)
        fits = parsed(
            Use(self, frame), overloads, arguments, keywords, is_method=is_method, takes_numbers=takes_numbers
        )
        if by_hand and not overloads:
            return UNKNOWN if self.depth else self.following.run(frame.visit)
        if by_hand and not fits:
            given = (arguments[0] if is_method else None, tuple(arguments[is_method:]), Pairs(keywords))
            result = self.cpp.enter(frame.visit, [*map(Cell, given)])
            if any(visit.is_certain for visit in frame.visit.calls):
                return _for_python(result)
        if not fits:  # rare, and it imports a YAML parser
            from opwalk.frameworks.pytorch.evaluate.deprecated import parsed_as_deprecated

            fits = parsed_as_deprecated(Use(self, frame), overloads, arguments, keywords, is_method)
        if not fits:
            frame.visit.cut = "no signature fits these arguments"
            frame.visit.signatures = tuple(each.qualified + each.schema.text for each in overloads)
            return UNKNOWN
        sides = [lambda fit=fit: self.dispatch(frame, *fit) for fit in fits]
        result = frame.visit.result = _for_python(
            sides[0]() if len(sides) == 1 else self.fork(frame, None, *sides)
        )
        if by_hand:
            bridge(self.store, frame.visit, keywords)
        if requires_grad is False or type(result) is not v.Tensor:
            return result
        if requires_grad is True and v.attempt(lambda: v.facts(result.value.dtype).sort < v.REALS) is True:
            raise self.fail(frame, ["Only Tensors of floating point and complex dtype can require gradients"])
        return result.but(requires_grad=requires_grad)

    def _generated_bindings(self, binding: Node, path: PythonPath) -> list[Node]:
        """Those to which a hand-written one passes its arguments on. No source declares them."""
        for edge in self.store.out_edges(binding.id):
            callee = self.store.node(edge.target)
            if callee.name.startswith(_BINDING) and callee.kind != NodeKind.FUNCTION and not edge.clauses:
                names = self._names.targets((*path[:-1], callee.name.removeprefix(_BINDING)))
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

    @cached_property
    def _taking_numbers(self) -> set[str]:
        """The operators for which the parser wraps a Python number as a tensor."""
        symbols = [
            symbol for symbol in self._symbols.functions("should_allow_numbers_as_tensors") if symbol.id
        ]
        function = symbols and self.cpp.library.definition(self.store.node(symbols[0].id or ""))
        steps = function.body.steps if function and function.body else ()
        return {step.name for step in steps if step.code == StepCode.STRING} or {
            "add",
            "add_",
            "mul",
            "mul_",
            "sub",
            "sub_",
            "div",
            "div_",
        }


def _for_python(value: Value) -> Value:
    value = plain(value)
    return tuple(map(_for_python, value)) if type(value) is tuple else value
