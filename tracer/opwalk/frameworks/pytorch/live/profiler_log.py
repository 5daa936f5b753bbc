"""Reads the Chrome trace that PyTorch's profiler exports."""

import functools
import heapq
import json
import sys
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from opwalk.base.model import NodeKind
from opwalk.base.recording import Frame
from opwalk.base.text import decode
from opwalk.binary.demangle import demangle, parse_symbol
from opwalk.features.live.calls import Event, Moment
from opwalk.features.live.naming import CUDA_RUNTIME
from opwalk.features.live.rules import Reported
from opwalk.frameworks.pytorch.live.child.profiler import IMPORTING, LAST_RANGE, PYTHON_RANGE, RECORDED
from opwalk.frameworks.pytorch.live.dtypes import PROFILED_DTYPES
from opwalk.frameworks.pytorch.live.naming import BLOCK_LIBRARY

_RUNTIME = {"cuda_runtime", "cuda_driver", "runtime"}
_HOST = {"cpu_op", "user_annotation", "operator", *_RUNTIME}
_BACKWARD_STEP = "autograd::engine::evaluate_function: "
# The profiler holds the operators of imports too. Beyond this many they count as steps.
_FREE_OPERATORS = 500_000
Json = dict[str, Any]


class _Span(NamedTuple):
    start: int
    end: int
    # None for an import, which hides all that it runs.
    frame: Frame | None
    detail: str = ""


class ProfilerLog(NamedTuple):
    reported: Reported

    def count_calls(self) -> int:
        """How many operators the profiler holds so far."""
        counts = self.reported.folder / "counts"
        numbers = array("Q", counts.read_bytes() if counts.exists() else b"")
        return numbers[RECORDED] + max(numbers[IMPORTING] - _FREE_OPERATORS, 0) if numbers else 0

    def read_events(self) -> list[Event]:
        reported = self.reported
        if (plain := reported.facts.get("profiled")) is not None:
            return read_events(reported.folder / "profile.json", reported.python_frames, set(plain))
        reported.notes.append("the profiler's events were lost with the process; only Python frames remain")
        return reported.python_events


def read_events(trace: Path, python_frames: Mapping[int, Frame], plain_calls: Container[int]) -> list[Event]:
    """An operator whose call is not among `plain_calls` gets the key "": nothing tells which kernel ran."""
    threads: defaultdict[object, list[_Span]] = defaultdict(list)
    # A kernel runs later and on the device; it is shown under the call that launched it.
    kernels: defaultdict[int, list[Json]] = defaultdict(list)
    launches: list[tuple[int, list[_Span], int]] = []
    ends: list[int] = []

    def take(row: Json) -> Json | None:
        """Rows are boiled down as they are parsed, since there can be half a million."""
        if row.get("ph") != "X":
            return row
        name, category, arguments = row["name"], row.get("cat", "").lower(), row.get("args", {})
        start = _nanoseconds(row["ts"])
        if category == "kernel":
            kernels[arguments.get("correlation")].append(row)
        elif name == LAST_RANGE:
            ends.extend([start] if category in _HOST else [])
        elif name.startswith(PYTHON_RANGE) and category in _HOST:
            number = name.removeprefix(PYTHON_RANGE)
            frame = python_frames.get(int(number)) if number.isdigit() else None
            threads[row["tid"]].append(_Span(start, start + _nanoseconds(row["dur"]), frame))
        elif category in _HOST:
            types, spans = tuple(arguments.get("Input type", ())), threads[row["tid"]]
            is_plain = arguments.get("External id") in plain_calls
            frame = _frame(name, category, arguments.get("Overload Name"), types, is_plain)
            if "correlation" in arguments:
                launches.append((arguments["correlation"], spans, len(spans)))
            end = start + _nanoseconds(row["dur"])
            spans.append(_Span(start, end, frame, _shapes(types, arguments.get("Input Dims", ()))))
        return None

    json.loads(decode(trace.read_bytes()), strict=False, object_hook=take)
    for correlation, spans, position in launches:
        launch = spans[position]
        if launch.frame and correlation in kernels:
            spans[position] = launch._replace(frame=launch.frame._replace(plumbing=True))
            spans += [_kernel(row, launch) for row in kernels[correlation]]
    last = min(ends, default=sys.maxsize)
    events = (event for number, spans in enumerate(threads.values()) for event in _nest(number, spans, last))
    # The profiler closes whatever was still open when it stopped.
    return [event for event in events if event.time < last]


def _nanoseconds(microseconds: float) -> int:
    whole = int(microseconds)
    return whole * 1000 + round((microseconds - whole) * 1000)


@functools.lru_cache(maxsize=4096)
def _frame(name: str, category: str, overload: str | None, types: tuple[str, ...], is_plain: bool) -> Frame:
    if category in _RUNTIME:
        moves_data = any(word in name for word in ("Memcpy", "Memset", "Malloc", "Synchronize"))
        return Frame(NodeKind.EXTERNAL, name, name, library=CUDA_RUNTIME, plumbing=not moves_data)
    if category == "user_annotation":
        return Frame(NodeKind.FUNCTION, name, name, library=BLOCK_LIBRARY)
    if name.startswith(_BACKWARD_STEP):
        step = "evaluate_function"
        return Frame(NodeKind.FUNCTION, step, f"torch::autograd::Engine::{step}", plumbing=True)
    if name.count("::") == 1 and " " not in name:
        qualified = f"{name}.{overload}" if overload and "." not in name else name
        kinds = (
            "Tensor" if kind in PROFILED_DTYPES else "Scalar" if kind == "Scalar" else "?" for kind in types
        )
        symbol, key = f"({', '.join(kinds)})", None if is_plain else ""
        return Frame(NodeKind.OPERATOR, qualified.partition("::")[2], qualified, symbol, key=key)
    if "Backward" in name and name.isidentifier():
        return Frame(NodeKind.DERIVATIVE, name, f"torch::autograd::generated::{name}::apply", generated=True)
    if name.startswith("torch::autograd::"):  # a hand-written node of the backward graph
        return Frame(NodeKind.FUNCTION, "apply", f"{name}::apply")
    return Frame(NodeKind.FUNCTION, name, name, plumbing=True)


def _kernel(row: Json, launch: _Span) -> _Span:
    symbol, arguments = parse_symbol(row["name"]), row["args"]
    geometry = [f"{n} {'×'.join(map(str, arguments[n]))}" for n in ("grid", "block") if n in arguments]
    frame = Frame(NodeKind.KERNEL, symbol.name, symbol.qualified, demangle(row["name"]))
    return _Span(launch.start, launch.end, frame, ", ".join([*geometry, f"{row['dur']:g} µs on the device"]))


def _shapes(types: Iterable[str], sizes: Iterable[object]) -> str:
    inputs = zip(types, sizes, strict=False)
    tensors = [f"{PROFILED_DTYPES[dtype]}{dims}" for dtype, dims in inputs if dtype in PROFILED_DTYPES]
    return sys.intern(", ".join(tensors))


def _nest(thread: int, spans: list[_Span], last: int) -> Iterator[Event]:
    """Entries and exits in order of time. A span that outlasts its parent by a rounding error is cut."""
    waiting = sorted((span.start, -min(span.end, last), position) for position, span in enumerate(spans))
    # The end of each open span, and whether it is a block.
    stack: list[tuple[int, bool]] = []
    hidden_until = -1
    while waiting:
        start, negated_end, position = heapq.heappop(waiting)
        end, (_, _, frame, detail) = -negated_end, spans[position]
        # A `record_function` block begins in one Python call and ends in another.
        is_block = frame is not None and frame.library == BLOCK_LIBRARY
        # A block also ends as the call that closes it begins.
        while stack and stack[-1][0] < end and (stack[-1][0] <= start or stack[-1][1]):
            yield Event(min(stack.pop()[0], start), thread, Moment.RETURNED)
        if frame is None:
            hidden_until = max(hidden_until, end)
        elif is_block and stack and stack[-1][0] < end:
            # It begins once the call that opened it has returned.
            heapq.heappush(waiting, (stack[-1][0], -end, position))
        elif start >= hidden_until:
            yield Event(start, thread, Moment.ENTER, frame, detail=detail)
            stack.append((min(end, stack[-1][0]) if stack else end, is_block))
    while stack:
        yield Event(stack.pop()[0], thread, Moment.RETURNED)
