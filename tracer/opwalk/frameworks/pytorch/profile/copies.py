"""Copies and conversions that an operator makes of its arguments without being asked."""

import math
from collections.abc import Iterator

from opwalk.base.profile import WasteKind
from opwalk.features.profile.events import Input, Kind, Span, Timeline
from opwalk.features.profile.rules import Suspect
from opwalk.frameworks.pytorch.live.dtypes import DTYPE_BY_NUMBER
from opwalk.frameworks.pytorch.profile.inputs import is_contiguous

# Each gives a view when it can.
_VIEWS = ("aten::reshape", "aten::reshape_as", "aten::flatten", "aten::ravel")
_CONVERSIONS = ("aten::copy_", "aten::_to_copy", "aten::to", "aten::type_as")
_JOINS = ("aten::cat", "aten::stack", "aten::concat")
# On a GPU these convert as they load, so no copy shows it.
_PROMOTING = {
    f"aten::{name}{suffix}"
    for name in (
        *("add", "sub", "rsub", "mul", "div", "pow", "addcmul", "addcdiv", "maximum", "minimum", "remainder"),
        *("eq", "ne", "lt", "le", "gt", "ge"),
    )
    for suffix in ("", "_")
}
_COPYING, _CONVERTING = ("aten::clone",), ("aten::to",)
_PROMOTION = ("at::TensorIteratorBase::compute_types",)


def hidden_copies(timeline: Timeline) -> Iterator[Suspect]:
    for clone in timeline.calls:
        if clone.name != "aten::clone" or clone.step or not (cause := clone.parent):
            continue
        call, tensor = clone.outermost(), _first_tensor(clone)
        if tensor and math.prod(tensor.shape) < 2:
            continue
        is_reshaped = cause.name in _VIEWS
        is_packed = cause.name == "aten::contiguous" and call is not cause and _is_strided_input(tensor, call)
        if is_reshaped or is_packed:
            strides = f" with strides {list(tensor.strides)}" if tensor and tensor.strides else ""
            why = "no view has the new shape" if is_reshaped else "it needs it contiguous"
            message = f"{call.name} copies {tensor or 'its input'}{strides}, since {why}"
            yield Suspect(WasteKind.COPY, call, clone, message, cause, _COPYING, _COPYING)


def implicit_casts(timeline: Timeline) -> Iterator[Suspect]:
    for span in timeline.calls:
        if not span.inputs or span.step:
            continue
        if span.name == "aten::copy_":
            yield from _converted(span)
        elif timeline.work and span.name in _PROMOTING:
            yield from _promoted(span)


def _first_tensor(call: Span) -> Input | None:
    return call.inputs[0] if call.inputs and call.inputs[0].dtype else None


def _is_strided_input(tensor: Input | None, call: Span) -> bool:
    """Rather than something that the operator made itself."""
    return tensor is not None and is_contiguous(tensor) is False and tensor in (call.inputs or ())


def _converted(copy: Span) -> Iterator[Suspect]:
    target, source = (*(copy.inputs or ()), Input(""))[:2]
    if not (target.dtype and source.dtype) or target.dtype == source.dtype or math.prod(source.shape) < 2:
        return
    conversion = copy
    while conversion.parent and conversion.parent.name in _CONVERSIONS:
        conversion = conversion.parent
    cause = conversion.parent
    # Autocast converts, as it was asked to, and then calls the operator again.
    if cause and cause.kind is Kind.OPERATOR and not cause.calls_itself and _promotes(cause, source, target):
        call = cause.outermost()
        message = f"{call.name} converts {source} to {target.dtype}"
        likely = _PROMOTION * (cause.name in _PROMOTING)
        yield Suspect(WasteKind.CAST, call, conversion, message, cause, _CONVERTING, likely)


def _promotes(call: Span, source: Input, target: Input) -> bool:
    """As opposed to following its `dtype` argument, or accumulating in a wider type."""
    inputs = call.inputs or ()
    if call.name in _JOINS:
        return True
    if source[:3] not in [each[:3] for each in inputs]:
        return False
    is_asked = any(DTYPE_BY_NUMBER.get(each.value) == target.dtype for each in inputs)
    becomes_real = _is_integral(source) and not _is_integral(target) and not is_asked
    return becomes_real or any(each.dtype == target.dtype for each in inputs)


def _is_integral(tensor: Input) -> bool:
    return tensor.dtype == "b8" or (tensor.dtype or "").startswith(("i", "u"))


def _promoted(span: Span) -> Iterator[Suspect]:
    operands = [each for each in (span.inputs or ())[:2] if each.dtype and each.shape]
    if len(operands) == 2 and operands[0].dtype != operands[1].dtype:
        call = span.outermost()
        message = f"{call.name} mixes {operands[0]} with {operands[1]}, so its kernel converts each element"
        yield Suspect(WasteKind.CAST, call, span, message, span, (), _PROMOTION)
