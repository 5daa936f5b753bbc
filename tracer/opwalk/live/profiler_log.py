"""Reads the Chrome trace that PyTorch's profiler exports."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from opwalk.demangle import demangle, parse_symbol
from opwalk.live.calls import Event
from opwalk.live.child.recorders import PYTHON_RANGE
from opwalk.live.recording import Frame

_HOST = {"cpu_op", "user_annotation", "operator", "cuda_runtime", "cuda_driver", "runtime"}
_BACKWARD_STEP = "autograd::engine::evaluate_function: "
_DTYPES = {
    "float": "float32",
    "double": "float64",
    "long int": "int64",
    "int": "int32",
    "c10::Half": "float16",
}
_DTYPES |= {"c10::BFloat16": "bfloat16", "long": "int64", "long long": "int64", "bool": "bool"}
_DTYPES |= {"unsigned char": "uint8", "signed char": "int8", "short int": "int16", "short": "int16"}
_DTYPES |= {"c10::complex<float>": "complex64", "c10::complex<double>": "complex128"}
Json = dict[str, Any]


class _Span(NamedTuple):
    start: int
    end: int
    # None for an import, which hides all that it runs.
    frame: Frame | None
    detail: str = ""


def read_events(trace: Path, python_frames: Mapping[int, Frame]) -> list[Event]:
    rows = json.loads(trace.read_text(encoding="utf-8", errors="replace"), strict=False)["traceEvents"]
    rows = [row for row in rows if row.get("ph") == "X"]
    # A kernel runs later and on the device; it is shown under the call that launched it.
    launched = defaultdict(list)
    for row in rows:
        if row.get("cat", "").lower() == "kernel":
            launched[row["args"].get("correlation")].append(row)
    threads: defaultdict[object, list[_Span]] = defaultdict(list)
    for row in rows:
        category, arguments = row.get("cat", "").lower(), row.get("args", {})
        if category not in _HOST:
            continue
        start = _nanoseconds(row["ts"])
        span = _Span(start, start + _nanoseconds(row["dur"]), _frame(row, category, python_frames))
        kernels = launched.get(arguments["correlation"], []) if "correlation" in arguments else []
        if kernels and span.frame:
            span = span._replace(frame=span.frame._replace(plumbing=True))
        threads[row["tid"]] += [
            span._replace(detail=_shapes(arguments)),
            *(_kernel(k, span) for k in kernels),
        ]
    return [event for number, spans in enumerate(threads.values()) for event in _nest(number, spans)]


def _nanoseconds(microseconds: float) -> int:
    whole = int(microseconds)
    return whole * 1000 + round((microseconds - whole) * 1000)


def _frame(row: Json, category: str, python_frames: Mapping[int, Frame]) -> Frame | None:
    name: str = row["name"]
    if name.startswith(PYTHON_RANGE):
        number = name.removeprefix(PYTHON_RANGE)
        return python_frames.get(int(number)) if number.isdigit() else None
    if category in ("cuda_runtime", "cuda_driver", "runtime"):
        moves_data = any(word in name for word in ("Memcpy", "Memset", "Malloc", "Synchronize"))
        return Frame("external", name, name, library="CUDA runtime", plumbing=not moves_data)
    if name.startswith(_BACKWARD_STEP):
        return Frame(
            "function", "evaluate_function", "torch::autograd::Engine::evaluate_function", plumbing=True
        )
    if name.count("::") == 1 and " " not in name and category != "user_annotation":
        overload = row.get("args", {}).get("Overload Name")
        qualified = f"{name}.{overload}" if overload and "." not in name else name
        types = row.get("args", {}).get("Input type", ())
        kinds = ("Tensor" if kind in _DTYPES else "Scalar" if kind == "Scalar" else "?" for kind in types)
        return Frame("operator", qualified.partition("::")[2], qualified, f"({', '.join(kinds)})")
    if "Backward" in name and name.isidentifier():
        return Frame("derivative", name, f"torch::autograd::generated::{name}::apply", generated=True)
    if name.startswith("torch::autograd::"):  # a hand-written node of the backward graph
        return Frame("function", "apply", f"{name}::apply")
    # A range that the user named is worth showing; PyTorch's own are not.
    return Frame("function", name, name, plumbing=category != "user_annotation")


def _kernel(row: Json, launch: _Span) -> _Span:
    symbol, arguments = parse_symbol(row["name"]), row["args"]
    geometry = [
        f"{part} {'×'.join(map(str, arguments[part]))}" for part in ("grid", "block") if part in arguments
    ]
    frame = Frame("kernel", symbol.name, symbol.qualified, demangle(row["name"]))
    return _Span(launch.start, launch.end, frame, ", ".join([*geometry, f"{row['dur']:g} µs on the device"]))


def _shapes(arguments: Json) -> str:
    inputs = zip(arguments.get("Input type", ()), arguments.get("Input Dims", ()), strict=False)
    return ", ".join(f"{_DTYPES[dtype]}{dims}" for dtype, dims in inputs if dtype in _DTYPES)


def _nest(thread: int, spans: list[_Span]) -> Iterator[Event]:
    """Entries and exits in order of time. A span that outlasts its parent by a rounding error is cut."""
    ends: list[int] = []
    hidden_until = -1
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        while ends and ends[-1] <= span.start and ends[-1] < span.end:
            yield Event(ends.pop(), thread, "returned")
        if span.frame is None:
            hidden_until = max(hidden_until, span.end)
        elif span.start >= hidden_until:
            yield Event(span.start, thread, "enter", span.frame, detail=span.detail)
            ends.append(min([span.end, *ends[-1:]]))
    while ends:
        yield Event(ends.pop(), thread, "returned")
