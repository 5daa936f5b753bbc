"""Operators that took their slow, general path."""

from collections.abc import Iterator
from typing import NamedTuple

from opwalk.base.profile import WasteKind
from opwalk.features.profile.events import Span, Timeline
from opwalk.features.profile.rules import Suspect


class _Choice(NamedTuple):
    chooser: str
    message: str
    on_gpu: tuple[str, ...]  # the operators that it would rather call
    on_cpu: tuple[str, ...] = ()


_ATTENTION = _Choice(
    "aten::scaled_dot_product_attention",
    "attention takes its math path, which stores every score",
    ("aten::_scaled_dot_product_flash_attention", "aten::_scaled_dot_product_efficient_attention"),
    ("aten::_scaled_dot_product_flash_attention_for_cpu",),
)
_CONVOLUTION = _Choice(
    "aten::_convolution",
    "the convolution runs on PyTorch's own slow kernel, not a vendor's",
    ("aten::cudnn_convolution",),
    ("aten::mkldnn_convolution",),
)
_TRANSPOSED = _CONVOLUTION._replace(on_gpu=("aten::cudnn_convolution_transpose",), on_cpu=())
_STEPWISE = "the recurrent layer runs one step at a time, without cuDNN"
# By an operator that only the slow path calls.
_CHOICES = {
    "aten::_scaled_dot_product_attention_math": _ATTENTION,
    **{f"aten::{name}": _CONVOLUTION for name in ("thnn_conv2d", "slow_conv3d")},
    **{f"aten::slow_conv_dilated{rank}d": _CONVOLUTION for rank in (2, 3)},
    **{f"aten::slow_conv_transpose{rank}d": _TRANSPOSED for rank in (2, 3)},
    **{
        f"aten::_thnn_fused_{name}_cell": _Choice(f"aten::{name}", _STEPWISE, ("aten::_cudnn_rnn",))
        for name in ("lstm", "gru")
    },
}
_FOREACH = "aten::_foreach_"
_FOREACH_CHECK = ("at::native::can_use_fast_route",)


def fallbacks(timeline: Timeline) -> Iterator[Suspect]:
    for span in timeline.calls:
        if not (chooser := span.parent):
            continue
        if (choice := _CHOICES.get(span.name)) and chooser.name == choice.chooser:
            targets = choice.on_gpu if timeline.work else choice.on_cpu
            if targets and not (
                choice is _CONVOLUTION and not timeline.work and _is_chosen_for_size(chooser)
            ):
                yield Suspect(WasteKind.FALLBACK, span.outermost(), chooser, choice.message, chooser, targets)
        elif timeline.work and chooser.name.startswith(_FOREACH) and _is_one_by_one(span, chooser):
            message = f"{chooser.name} launches a kernel for each tensor: dtypes, devices or strides differ"
            yield Suspect(WasteKind.FALLBACK, span.outermost(), chooser, message, chooser, (), _FOREACH_CHECK)


def _is_chosen_for_size(convolution: Span) -> bool:
    """For float32 on the CPU, the plain kernel is picked where it is the faster."""
    return not convolution.inputs or convolution.inputs[0].dtype == "f32"


def _is_one_by_one(span: Span, foreach: Span) -> bool:
    return span.name == "aten::" + foreach.name.removeprefix(_FOREACH)
