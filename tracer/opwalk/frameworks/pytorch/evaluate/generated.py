"""The kernels that the generator writes: structured ones, and variants of other operators."""

import re
from collections.abc import Iterator, Sequence

from opwalk.base.model import Edge, EdgeKind, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.cpp.overloads import bindings
from opwalk.evaluate.operators import equal
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Instance, Items, Maybe, Unknown, Value, is_known
from opwalk.evaluate.visits import Visit
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.dispatcher import Dispatcher
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.traits import SIGNATURE
from opwalk.frameworks.pytorch.link.kernels import structured_source
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.symbols import operator_id

_PRECOMPUTED = re.compile(r"^ *precomputed:.*\n((?: *- .*\n?)+)", re.M)


class GeneratedKernels(Dispatcher):
    def _generated_kernel(
        self, frame: Frame, operator: Operator, edge: Edge, values: Sequence[Value]
    ) -> Value:
        kernel = self.store.node(edge.target)
        if kernel.traits & NodeTrait.TWO_STEP:
            return (self._structured_in_engine if self.is_engine else self._structured)(
                frame, operator, edge, values
            )
        if kernel.generated and "view_copy" in operator.tags and not operator.schema.is_out:
            return self._copied_view(self.dispatched(frame, edge), operator, values)
        if kernel.generated and operator.generated_from:
            return self._forwarded(self.dispatched(frame, edge), operator, values)
        return NotImplemented

    def _copied_view(self, frame: Frame, operator: Operator, values: Sequence[Value]) -> Value:
        """The generator writes `t_copy` as `t` and a contiguous clone."""

        def cloned(view: Value) -> Value:
            return self.call_operator(frame, "clone", view, Maybe(v.CONTIGUOUS))

        name = re.sub(r"_copy(?=\.|$)", "", operator.schema.local_name)
        made = plain(self.call_operator(frame, name, *values))
        return Items(tuple(map(cloned, made))) if type(made) is tuple else cloned(made)

    def _forwarded(self, frame: Frame, operator: Operator, values: Sequence[Value]) -> Value:
        """A variant that the generator makes of another: it copies that one's result, or first its input."""
        base = torch_symbols(self.store.symbols).operator(operator.generated_from or "")
        arguments = operator.schema.arguments or ()
        given = {each.name: value for each, value in zip(arguments, values, strict=True)}
        if base is None:
            return UNKNOWN
        inputs = [
            given[a.name].but(memory=Cell(True))
            if a.is_mutable and type(given.get(a.name)) is v.Tensor
            else given.get(a.name, Maybe())
            for a in base.schema.arguments or ()
        ]
        result = self.dispatch(frame, base, inputs)
        for output, made in zip(
            [given[a.name] for a in arguments if a.is_output],
            result if type(result) is tuple else [result],
            strict=False,
        ):
            if type(output) is v.Tensor:
                self.call_operator(frame, "resize_", output, Items(self.as_tensor(made).value.shape))
        return result

    def _structured(self, frame: Frame, operator: Operator, edge: Edge, values: Sequence[Value]) -> Value:
        source = structured_source(torch_symbols(self.store.symbols), operator) or operator
        arguments = operator.schema.arguments or ()
        inputs = {
            each.name: value for each, value in zip(arguments, values, strict=True) if not each.is_output
        }
        given = [value for each, value in zip(arguments, values, strict=True) if each.is_mutable]
        count = sum(each.is_output for each in source.schema.arguments or ())
        this = Instance(
            CppType(f"{terms.META_SCOPE}::structured_{source.schema.flat_name}"),
            results=tuple(given or [v.undefined() for _ in range(count)]),
            is_inplace=operator.schema.is_inplace,
        )
        callees = [self.store.node(call.target) for call in self.store.out_edges(edge.target)]
        callees = [node for node in callees if self.cpp.library.is_built(node)]
        precomputed: Value = UNKNOWN
        for shaping in [node for node in callees if node.traits & NodeTrait.META][:1]:
            precomputed = self.cpp.enter(frame.record(shaping), [*map(Cell, inputs.values())], this=this)
        # An output that `meta` was not seen to set is still a tensor.
        self.set(
            this.fields["results"],
            results := tuple(
                self.as_tensor(
                    UNKNOWN if type(each) is not v.Tensor or each.value.is_defined is False else each
                )
                for each in v.attempt(lambda: tuple(this["results"])) or ()
            )
            if is_known(this["results"])
            else (self.as_tensor(UNKNOWN),) * count,
        )
        described = [each.value for each in results]
        for kernel in [node for node in callees if not node.traits & NodeTrait.META][:1]:
            if kernel.kind == NodeKind.OPERATOR:  # with no kernel for this key, the `out` variant is asked
                self.dispatch(frame, source, [*inputs.values(), *results])
                break
            visit = frame.record(kernel, EdgeKind.DISPATCH, edge.key)
            passed = [*self._precomputed(source, inputs, precomputed), *results]
            if kernel.generated:
                self._follow_generated(visit, frame, edge.key or "")
                if edge.key == DEVICE_KEYS["cuda"]:
                    self._launch_elementwise(visit, frame, this)
            else:
                self.cpp.enter(visit, [*map(Cell, passed)], this=this)
        # A kernel that reshapes an output while it works may not have been followed to its end.
        for output, known in zip(results, described, strict=True):
            self.set(output, known)
        return results[0] if len(results) == 1 else results

    def _structured_in_engine(
        self, frame: Frame, operator: Operator, edge: Edge, values: Sequence[Value]
    ) -> Value:
        """The object that holds the output is one of the tree's own classes."""
        given = list(zip(operator.schema.arguments or (), map(Cell, values), strict=True))
        inputs = [cell for each, cell in given if not each.is_output]
        this = self.cpp.construct(CppType("at::TensorIteratorBase"), (), frame)
        unrecorded = self._frame_of(Visit(frame.visit.node, EdgeKind.CALL, None), frame)
        for output in (cell for each, cell in given if each.is_mutable):
            self.cpp.call_method(
                this, "provide_output", [output, Cell(operator.schema.is_out)], (), unrecorded
            )
        callees = [self.store.node(call.target) for call in self.store.out_edges(edge.target)]
        for shaping in (node for node in callees if node.traits & NodeTrait.META):
            self.cpp.enter(frame.record(shaping), inputs, this=this)
        result = self.cpp.call_method(this, "maybe_get_output", (), (), unrecorded)
        for kernel in (node for node in callees if not node.traits & NodeTrait.META):
            self.cpp.enter(
                frame.record(kernel, EdgeKind.DISPATCH, edge.key), [*inputs, Cell(result)], this=this
            )
        return result

    def _precomputed(self, source: Operator, inputs: dict[str, Value], computed: Value) -> Iterator[Value]:
        """The implementation's inputs, with those that the YAML says `meta` works out in their place."""
        node = self.store.node(operator_id(source.qualified))
        lines = self.python.lines(node.tree, node.file)[(node.line or 1) - 1 : node.end_line]
        found = _PRECOMPUTED.search("\n".join(lines))
        replaced = {
            old.strip(" -"): [each.split()[-1] for each in new.split(",")]
            for old, _, new in (
                line.strip().lstrip("-").rpartition("->") for line in (found[1].splitlines() if found else ())
            )
        }
        for name in (*inputs, ""):
            if name in replaced:
                yield from (
                    computed[each] if type(computed) is Instance and each in computed.fields else UNKNOWN
                    for each in replaced[name]
                )
            elif name:
                yield inputs[name]

    def _follow_generated(self, visit: Visit, outer: Frame, key: str) -> None:
        """Generated code has no branches, so its edges are its route."""
        frame, node = self._frame_of(visit, outer), visit.node
        visit.computes = True
        for edge in self.kernels(node, key) if node.kind == NodeKind.STUB else self.store.out_edges(node.id):
            target = self.store.node(edge.target)
            if target.generated or target.kind == NodeKind.STUB:
                self._follow_generated(frame.record(target, edge.kind, edge.key), outer, key)

    def _launch_elementwise(self, visit: Visit, outer: Frame, iterator: Instance) -> None:
        """A generated GPU kernel folds a plain number into its functor, and hands that to the loops."""
        loops = [each for each in self.store.symbols.functions("gpu_kernel") if each.id]
        if not loops or "operands" not in iterator.fields:
            return
        while visit.calls:
            visit = visit.calls[-1]
        output, *inputs = iterator["operands"]
        kept = [each for each in inputs if equal(each.value.device, v.CPU) is not True]
        self.set(iterator.fields["operands"], (output, *kept))
        held = v.attempt(lambda: v.facts(iterator["common"]).cpp)
        functor = Unknown(type=CppType(SIGNATURE, (held,) * (1 + len(kept))))
        frame = self._frame_of(visit, outer)
        arguments = [Cell(iterator), Cell(functor)]
        types = bindings(loops[0], arguments, ())
        self.cpp.enter(frame.record(self.store.node(loops[0].id or "")), arguments, types, None, loops[0])
