"""The kernels that the generator writes, such as the variants that it makes of other operators."""

import re
from collections.abc import Sequence

from opwalk.base.model import Edge
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.rules import Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, Items, Maybe, Value
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.dispatcher import Dispatcher
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator


class GeneratedKernels(Dispatcher):
    def _generated_kernel(
        self, frame: Frame, operator: Operator, edge: Edge, values: Sequence[Value]
    ) -> Value:
        kernel = self.store.node(edge.target)
        if kernel.traits & NodeTrait.TWO_STEP:
            return self.habits.structured(Use(self, frame), operator, edge, values)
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
