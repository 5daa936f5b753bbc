"""Operators that make the host wait for the GPU."""

import re
from collections.abc import Iterator

from opwalk.base.profile import WasteKind
from opwalk.features.profile.events import Kind, Span, Timeline
from opwalk.features.profile.rules import Suspect

_WAITS = {
    runtime + call
    for runtime in ("cuda", "hip")
    for call in ("StreamSynchronize", "DeviceSynchronize", "EventSynchronize", "Memcpy", "MemcpyWithStream")
}
_IN_SOURCE = ("cudaStreamSynchronize",)
_READS_VALUE = "reads a tensor's value"
_SIZED_BY_VALUES = "gives a result whose size depends on the values"
# What each does that needs the values on the host.
_NEEDS = {
    "aten::item": f".item(), float() or int() {_READS_VALUE}",
    "aten::_local_scalar_dense": f".item() {_READS_VALUE}",
    "aten::is_nonzero": f"`if tensor:` {_READS_VALUE}",
    # Both end with this operator, and nothing else calls it from Python.
    "aten::resolve_neg": ".tolist() or .numpy() copies a tensor to the host",
    **{f"aten::{name}": f"{name} gives a Python bool" for name in ("equal", "allclose")},
    **{
        f"aten::{name}": f"{name.strip('_2')} {_SIZED_BY_VALUES}"
        for name in ("masked_select", "_unique2", "unique_dim", "unique_consecutive", "bincount")
    },
}
_MASKED = ("aten::index", "aten::index_put_", "aten::index_put", "aten::_index_put_impl_")
# These keep their counters and seeds on the host, wherever the model is.
_ON_THE_HOST = re.compile(
    r"torch/(optim/|utils/data/|random|profiler/|autograd/profiler|_dynamo/|_inductor/)"
)
_HOST_BLOCKS = ("Optimizer.", "enumerate(DataLoader)")


def seen_syncs(timeline: Timeline) -> Iterator[Suspect]:
    """A wait outside any operator is one that the program asked for."""
    transfers = {work.parent.parent: work.name for work in timeline.work if _is_copy(work) and work.parent}
    for wait in timeline.calls:
        if wait.name in _WAITS and wait.parent and wait.parent.kind is Kind.OPERATOR:
            call = wait.parent.outermost()
            message = f"{_need(wait.parent, call, transfers.get(wait.parent, ''))}, so it waits for the GPU"
            yield Suspect(WasteKind.SYNC, call, call, message, wait.parent, _IN_SOURCE, _IN_SOURCE)


def foreseen_syncs(timeline: Timeline) -> Iterator[Suspect]:
    """For a run on the CPU: those that would wait on a GPU. Others read values only in their CPU kernels."""
    for span in timeline.calls:
        if span.name not in _NEEDS and span.name != "aten::nonzero":
            continue
        call, site = span.outermost(), span.site
        is_own = span is call or (span.name == "aten::nonzero" and not _fills_by_mask(call))
        is_aside = _ON_THE_HOST.match(site.inside) or any(s.startswith(_HOST_BLOCKS) for s in site.scopes)
        if is_own and not is_aside and not span.step:
            message = f"{_need(span, call, '')}, so on a GPU it would wait"
            targets = () if span.name == "aten::resolve_neg" else _IN_SOURCE
            yield Suspect(WasteKind.SYNC, call, call, message, span, targets, targets, "cuda")


def _is_copy(work: Span) -> bool:
    return work.kind is Kind.TRANSFER and "set" not in work.name


def _fills_by_mask(call: Span) -> bool:
    """`x[mask] = 0` becomes a masked fill on a GPU, which needs no count."""
    return call.name in _MASKED[1:] and bool(call.inputs and call.inputs[2:] and not call.inputs[2].shape)


def _need(cause: Span, call: Span, transfer: str) -> str:
    if call.name == "aten::masked_select" and call.site.inside == "torch/_tensor.py":
        return "printing a tensor reads its values"
    if call.name in _NEEDS:
        return _NEEDS[call.name]
    if cause.name == "aten::nonzero":
        return f"{'indexing with a mask' if call.name in _MASKED else call.name} {_SIZED_BY_VALUES}"
    if cause.name != "aten::copy_":
        return f"{call.name} needs values on the host"
    if "HtoD" in transfer or "HostToDevice" in transfer:
        return f"{call.name} copies to the GPU without non_blocking=True"
    return (
        f"{call.name} copies from the GPU to the host" if transfer else f"{call.name} copies between devices"
    )
