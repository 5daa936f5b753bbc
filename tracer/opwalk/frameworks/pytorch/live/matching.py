"""Finds the nodes for frames whose names PyTorch's generator made, or whose overload is unsaid."""

import re

from opwalk.base.model import Node
from opwalk.base.recording import Frame
from opwalk.base.traits import NodeTrait
from opwalk.binary.demangle import split_arguments
from opwalk.features.live.matching import Match, Matcher
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.live import naming
from opwalk.link.symbols import operator_id


class TorchMatcher(Matcher):
    type_aliases = {**Matcher.type_aliases, **naming.TYPE_ALIASES}  # noqa: RUF012

    def _builtins(self, frame: Frame) -> list[Node]:
        method = f"{frame.library}.TensorBase.{frame.name}"
        return super()._builtins(frame) or self._store.by_qualified(method)

    def _functions(self, frame: Frame) -> list[Match]:
        if frame.kind == "derivative":
            frame = frame._replace(qualified=frame.qualified.removesuffix("::apply"))
        return super()._functions(frame)

    def _operators(self, frame: Frame) -> list[Match]:
        exact = super()._operators(frame)
        if "." in frame.qualified or frame.symbol.startswith(naming.OPERATOR_SCOPE):
            return exact
        # The profiler and `torch.ops` may leave the overload unsaid.
        namespace, _, name = frame.qualified.partition("::")
        overloads = torch_symbols(self._store.symbols).overloads(namespace, name)
        nodes = [self._store.node(operator_id(overload.schema.qualified)) for overload in overloads]
        return [Match(node, _argument_fit(frame, node)) for node in nodes or [match.node for match in exact]]


def _argument_fit(frame: Frame, node: Node) -> tuple[int, ...]:
    """The profiler gives each argument as `Tensor`, `Scalar` or `?`."""
    declared = split_arguments(node.signature.rpartition(" -> ")[0])
    is_tensor = [bool(re.match(r"Tensor(\(.*\))?\?? ", part)) for part in declared if part != "*"]
    if not frame.symbol:
        return (0 if node.traits & NodeTrait.OUT_VARIANT else 1, sum(is_tensor))
    given = split_arguments(frame.symbol)
    pairs = zip(given, is_tensor, strict=False)
    clashes = sum(kind != "?" and (kind == "Tensor") != tensor for kind, tensor in pairs)
    return int(len(given) == len(is_tensor)), -clashes
