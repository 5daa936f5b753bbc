"""A recording from `opwalk run`, as a timeline."""

import re
from collections import defaultdict
from functools import cache

from opwalk.base.model import NodeKind
from opwalk.base.names import without_overload
from opwalk.base.profile import Line
from opwalk.base.recording import Frame, Method, Recording
from opwalk.features.live.naming import CUDA_RUNTIME
from opwalk.features.profile.events import Kind, NoEventsError, Span, Timeline
from opwalk.features.profile.nesting import hang, nest
from opwalk.features.profile.rules import ProfileRules

_ON_THE_DEVICE = re.compile(r"([\d.]+(?:e[-+]\d\d)?) µs on the device")
_MODULE_CALL = re.compile(r"(\w+)\.forward$")
_KINDS = {NodeKind.OPERATOR: Kind.OPERATOR, NodeKind.DERIVATIVE: Kind.BACKWARD}


def from_recording(recording: Recording, rules: ProfileRules, title: str) -> Timeline:
    threads: defaultdict[int, list[Span]] = defaultdict(list)
    launches: list[tuple[Span, Span]] = []
    inputs_of = cache(rules.recorded_inputs)
    for call in recording.calls:
        frame, spans = recording.frames[call.frame], threads[call.thread]
        start, end = call.start / 1000, call.end / 1000
        if frame.kind == NodeKind.PYTHON and frame.line:
            spans += _python_spans(frame, rules, start, end)
        elif frame.kind == NodeKind.KERNEL and (timed := _ON_THE_DEVICE.search(call.detail)):
            spans.append(launch := Span(Kind.RUNTIME, "", start, start))
            launches.append((Span(Kind.KERNEL, frame.symbol, start, start + float(timed[1])), launch))
        elif frame.library == CUDA_RUNTIME:
            spans.append(Span(Kind.RUNTIME, frame.name, start, end))
        elif (kind := _KINDS.get(frame.kind)) and not frame.qualified.startswith(rules.own_operators):
            name = without_overload(frame.qualified) if kind is Kind.OPERATOR else frame.name
            overload = None if recording.method == Method.PROFILER else frame.qualified
            spans.append(Span(kind, name, start, end, inputs_of(call.detail) or None, overload=overload))
    timeline = Timeline(title, recording.framework, nest(threads.values()), version=recording.version)
    if not timeline.calls:
        raise NoEventsError(f"{title} holds no calls of operators")
    timeline.status, timeline.message = recording.status, recording.message
    for kernel, launch in launches:
        hang(kernel, launch)
        timeline.work.append(kernel)
    timeline.notes.append(
        "a recording has functions for lines and classes for modules, and does not tie backward to forward"
    )
    if recording.method != Method.PROFILER:
        timeline.notes.append("these times include the cost of recording every native call")
    return timeline


def _python_spans(frame: Frame, rules: ProfileRules, start: float, end: float) -> list[Span]:
    if frame.plumbing:
        return []
    line = Line(frame.file, frame.line or 0, frame.name, is_exact=False)
    library = rules.library_file(frame.file)
    spans = [Span(Kind.FRAME, library, start, end, line=None if library else line)]
    if module := _MODULE_CALL.search(frame.qualified):
        spans.append(Span(Kind.SCOPE, module[1], start, end))
    return spans
