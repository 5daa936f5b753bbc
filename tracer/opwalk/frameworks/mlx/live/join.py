"""Joins a run of MLX to its source."""

import re
from collections.abc import Sequence

from opwalk.base.model import Edge, EdgeKind, Node
from opwalk.base.recording import Frame
from opwalk.base.run import Step
from opwalk.features.live.join import Joiner
from opwalk.features.live.matching import Match, Matcher
from opwalk.frameworks.mlx.devices import CPU, NO_GPU, backend_of

_TYPE_ALIASES = {"Shape": "SmallVector", "Strides": "SmallVector", "StreamOrDevice": "variant"}


class MlxMatcher(Matcher):
    type_aliases = dict(Matcher.type_aliases) | _TYPE_ALIASES

    def _functions(self, frame: Frame) -> list[Match]:
        """The CPU's functions have namesakes in the other backends."""
        found = super()._functions(frame)
        is_gpu = frame.name == "eval_gpu"
        return [each for each in found if _is_in_cpu_wheel(each.node) is not is_gpu] or found


def _is_in_cpu_wheel(node: Node) -> bool:
    return backend_of(node.file or "") in (None, CPU, NO_GPU, "no_metal", "no_cuda")


class MlxJoiner(Joiner):
    def _locate(
        self, step: Step, ancestors: list[Step], any_keys: re.Pattern[str] | None = None
    ) -> Sequence[Edge]:
        """An evaluation is run for its primitive, and a task for its evaluation, whoever needs them."""
        if not step.frame or step.frame.key is None:
            return super()._locate(step, ancestors, any_keys)
        super()._locate(step, [], any_keys)
        step.edge = next((e for e in self._store.in_edges(step.node.id) if e.kind == EdgeKind.DISPATCH), None)
        step.detail = "queued" if "{lambda" in step.frame.symbol else step.detail
        return ()
