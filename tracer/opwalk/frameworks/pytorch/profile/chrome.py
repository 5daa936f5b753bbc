"""Reads the Chrome trace that PyTorch's profiler exports, in its old form or its new one.

Of the metadata, which can hold the recording machine's environment, only the GPU's capability is decoded.
"""

import re
from collections import defaultdict
from functools import cache
from urllib.parse import unquote

import msgspec
from msgspec import Raw, Struct, field

from opwalk.base.errors import InputError
from opwalk.base.profile import Line
from opwalk.base.progress import Progress
from opwalk.features.profile.events import Kind, Span, Timeline
from opwalk.features.profile.nesting import hang, nest
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.live.child.lines import BETWEEN_FIELDS, LINE_MARK, MODULE_RANGE
from opwalk.frameworks.pytorch.live.child.profiler import PYTHON_RANGE
from opwalk.frameworks.pytorch.profile.frames import from_package, read_frame, read_stack
from opwalk.frameworks.pytorch.profile.inputs import read_inputs

_DEVICE_WORK = {"kernel": Kind.KERNEL} | dict.fromkeys(
    ("gpu_memcpy", "gpu_memset", "memcpy", "memset"), Kind.TRANSFER
)
_RUNTIME = ("cuda_runtime", "cuda_driver", "runtime", "xpu_runtime")
_BACKWARD = re.compile(r"autograd::engine::|torch::autograd::|\w+Backward\d*$")
_OPERATOR = re.compile(r"(\w+::\w+)(\.\w+)?")
# The old format has one category for operators and named blocks.
_OLD_BLOCK = re.compile(r".*[# ]")
_UNESCAPED_NAME = re.compile(rb'("ph": "X", +"cat": "\w+", +"name": ")(.{0,2000}?)(", +"pid": )')
_NO_NUMBER = re.compile(rb'": (-?(inf|nan|Infinity|NaN))?(?=,| +\})')
_BATCH = 1024
_ABSENT = Raw(b"")


class _Arguments(Struct, gc=False):
    correlation: int | None = None
    external: int | None = field(name="External id", default=None)
    sequence: int | None = field(name="Sequence number", default=None)
    forward_thread: int | None = field(name="Fwd thread id", default=None)
    # Most calls repeat another's, so these are parsed once for all.
    types: Raw = field(name="Input type", default=_ABSENT)
    sizes: Raw = field(name="Input Dims", default=_ABSENT)
    strides: Raw = field(name="Input Strides", default=_ABSENT)
    values: Raw = field(name="Concrete Inputs", default=_ABSENT)
    stack: str = field(name="Call stack", default="")
    kernel_file: str = ""


class _Event(Struct, gc=False):
    ph: str = ""
    cat: str = ""
    name: str = ""
    pid: int | str = 0
    tid: int | str = 0
    ts: float = 0.0
    dur: float = 0.0
    args: _Arguments = field(default_factory=_Arguments)


class _Gpu(Struct):
    major: int = field(name="computeMajor")
    minor: int = field(name="computeMinor")


class _Document(Struct):
    events: list[Raw] | None = field(name="traceEvents", default=None)
    gpus: Raw = field(name="deviceProperties", default=_ABSENT)


def read_trace(data: bytearray, title: str, progress: Progress) -> Timeline:
    document = _document(data, title)
    if (rows := document.events) is None:
        raise InputError(f"{title} is not a trace from torch.profiler: it has no list of traceEvents")
    reader = _Reader(Timeline(title, terms.PYTORCH.package, assume=_capability(document.gpus)))
    for start in range(0, len(rows), _BATCH):
        progress("Reading events", start // _BATCH, len(rows) // _BATCH + 1)
        reader.read(rows[start : start + _BATCH])
    rows.clear()
    return reader.finish()


def _document(data: bytearray, title: str) -> _Document:
    try:
        try:
            found = msgspec.json.decode(data, type=_Document | list[Raw])
        except msgspec.DecodeError:
            # The profiler does not escape a quotation mark in a name, and writes a rate over no time as inf.
            data[:] = _NO_NUMBER.sub(b'": null', data)
            data[:] = _UNESCAPED_NAME.sub(lambda name: name[1] + name[2].replace(b'"', b"'") + name[3], data)
            found = msgspec.json.decode(data, type=_Document | list[Raw])
    except msgspec.ValidationError as error:
        raise InputError(f"{title} is not a trace from torch.profiler: {error}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{title} is cut short or damaged: {error}") from None
    return found if isinstance(found, _Document) else _Document(found)


def _capability(gpus: Raw) -> dict[str, object]:
    try:
        gpu = msgspec.json.decode(gpus, type=list[_Gpu])[0]
    except (msgspec.DecodeError, IndexError):
        return {}
    return {"compute_capability": f"{gpu.major}.{gpu.minor}"}


class _Reader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._threads: defaultdict[tuple[int | str, int | str], list[Span]] = defaultdict(list)
        # Where times cannot tie a launch or a kernel to an operator, the profiler's own number may.
        self._numbered: dict[int | None, Span] = {}
        self._numbers: dict[int | None, int | None] = {}  # by correlation
        self._launches: dict[int | None, Span] = {}
        self._marked_at: dict[int | str, float] = {}
        self._unread = 0
        self._meaning, self._inputs, self._stack = cache(_meaning), cache(read_inputs), cache(read_stack)
        self._decode = msgspec.json.Decoder(_Event, strict=False).decode

    def read(self, rows: list[Raw]) -> None:
        decode, meaning_of, threads = self._decode, self._meaning, self._threads
        for row in rows:
            try:
                event = decode(row)
                if event.ph != "X" or not (meaning := meaning_of(event.cat, event.name)):
                    continue
                kind, name, line = meaning
                span = Span(kind, name, event.ts, event.ts + event.dur)
                if not -1e18 < span.start <= span.end < 1e18:
                    raise msgspec.DecodeError
                if kind >= Kind.KERNEL:
                    self._take_work(span, event.args)
                    continue
                spans = threads[event.pid, event.tid]
                if kind is Kind.FRAME:
                    self._take_frame(span, line, event)
                elif kind is Kind.RUNTIME:
                    self._take_launch(span, event.args)
                elif kind is not Kind.SCOPE:
                    self._take_call(span, event.args, spans)
                spans.append(span)
            except (msgspec.DecodeError, RecursionError):
                self._unread += 1

    def _take_work(self, span: Span, arguments: _Arguments) -> None:
        span.tie = arguments.correlation
        self._numbers.setdefault(span.tie, arguments.external)
        self._timeline.work.append(span)

    def _take_launch(self, span: Span, arguments: _Arguments) -> None:
        if arguments.correlation is not None:
            self._launches[arguments.correlation] = span

    def _take_frame(self, span: Span, line: Line | None, event: _Event) -> None:
        span.line = line
        if event.name.startswith(LINE_MARK):  # it names the line of all that ran since the last mark
            span.start, span.end = self._marked_at.get(event.tid, 0.0), event.ts
            self._marked_at[event.tid] = event.ts

    def _take_call(self, span: Span, arguments: _Arguments, spans: list[Span]) -> None:
        if types := bytes(arguments.types):
            columns = bytes(arguments.sizes), bytes(arguments.strides), bytes(arguments.values)
            span.inputs = self._inputs(types, *columns)
        span.sequence = arguments.sequence
        if arguments.forward_thread:
            span.kind, span.tie = Kind.BACKWARD, arguments.forward_thread
        self._numbered[arguments.external] = span
        if arguments.stack:
            inside, line = self._stack(arguments.stack)
            spans.append(Span(Kind.FRAME, inside, span.start, span.end, line=line))
        if arguments.kernel_file:
            self._timeline.generated[span.name] = arguments.kernel_file

    def finish(self) -> Timeline:
        timeline, threads = self._timeline, self._threads.values()
        # Some versions number the runtime's threads differently from the operators'.
        apart = {
            id(span) for spans in threads if all(s.kind is Kind.RUNTIME for s in spans) for span in spans
        }
        timeline.calls = nest(threads)
        for work in timeline.work:
            launch = self._launches.get(work.tie)
            number = self._numbers[work.tie]
            # In some traces the number only repeats the correlation.
            if (not launch or id(launch) in apart) and number and number != work.tie:
                launch = self._numbered.get(number, launch)
            hang(work, launch)
        if any(launch.name.startswith("hip") for launch in self._launches.values()):
            timeline.assume = {"USE_ROCM": "true"}
        timeline.notes += self._lacks()
        return timeline

    def _lacks(self) -> list[str]:
        calls, notes = self._timeline.calls, []
        has_frames = any(span.kind is Kind.FRAME for spans in self._threads.values() for span in spans)
        if self._unread:
            notes.append(f"{self._unread:,} events were left out, as their fields are not the profiler's")
        if not self._numbered:
            return [*notes, "it has no operators; ProfilerActivity.CPU ties kernels to them"]
        if not has_frames:
            notes.append("it has no Python stacks; with_stack=True adds modules and lines")
        elif any(call.site.line and not call.site.line.is_exact for call in calls):
            notes.append(
                "the profiler records functions, not lines; `opwalk profile SCRIPT` gives exact lines"
            )
        if not any(call.inputs for call in calls):
            notes.append("it has no shapes; record_shapes=True adds casts, reasons and exact routes")
        return notes


def _meaning(category: str, name: str) -> tuple[Kind, str, Line | None] | None:
    """An event's kind, its name here, and the user's line if it is one."""
    category = category.lower()
    if category in _DEVICE_WORK:
        return _DEVICE_WORK[category], name, None
    if category in _RUNTIME:
        return Kind.RUNTIME, name, None
    if category not in ("python_function", "user_annotation", "cpu_op", "operator"):
        return None
    if name.startswith(MODULE_RANGE):
        return Kind.SCOPE, name.removeprefix(MODULE_RANGE), None
    if category == "python_function":
        frame = read_frame(name, is_exact=False)
        return frame and (Kind.FRAME, *frame)
    if name.startswith(LINE_MARK):
        return _marked_line(name)
    if name.startswith((PYTHON_RANGE, "ProfilerStep#")):
        return None
    if category == "user_annotation":
        return Kind.SCOPE, name, None
    if _BACKWARD.match(name):
        return Kind.BACKWARD, name, None
    if operator := _OPERATOR.fullmatch(name):
        return Kind.OPERATOR, operator[1], None
    return Kind.SCOPE if category == "operator" and _OLD_BLOCK.match(name) else Kind.RANGE, name, None


def _marked_line(name: str) -> tuple[Kind, str, Line | None] | None:
    match [unquote(part) for part in name.removeprefix(LINE_MARK).split(BETWEEN_FIELDS)]:
        case file, number, function, inside if re.fullmatch("[0-9]{1,9}", number):
            return Kind.FRAME, from_package(inside), Line(file, int(number), function) if file else None
    return None
