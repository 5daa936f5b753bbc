"""`opwalk profile` on a large trace, beside `json.load` on the same file; see docs/speed.md.

python benchmarks/profile_speed.py PYTORCH [--megabytes N]

The trace is made up, in the profiler's layout: training steps with stacks, shapes, memory events and flows.
"""

import argparse
import itertools
import json
import os
import pty
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

MOST_RATIO, MOST_MEMORY = 2.0, 2048
LAYERS = 48
_HALF = "c10::BFloat16"
_EACH = "void at::native::vectorized_elementwise_kernel<4, at::native::{0}, std::array<char*, 2ul> >"
_EACH += "(int, at::native::{0}, std::array<char*, 2ul>)"
_LAMBDA = "{}(at::TensorIteratorBase&)::{{lambda()#1}}::operator()() const::{{lambda(float)#1}}"
# What Python calls, the operator that launches, how many tensors it takes, and its kernel.
CALLS = (
    ("linear", "mm", 2, "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_cublas"),
    ("silu", "silu", 1, _EACH.format(_LAMBDA.format("silu_kernel"))),
    ("mul", "mul", 2, _EACH.format("BinaryFunctor<float, at::native::binary_internal::MulFunctor<float> >")),
    ("rsqrt", "rsqrt", 1, _EACH.format(_LAMBDA.format("rsqrt_kernel_cuda"))),
    ("neg", "neg", 1, _EACH.format(_LAMBDA.format("neg_kernel_cuda"))),
    ("contiguous", "copy_", 2, _EACH.format(_LAMBDA.format("direct_copy_kernel_cuda"))),
)


class Writer:
    def __init__(self, stream: TextIO) -> None:
        self.stream, self.events = stream, 0
        self._now, self._thread = 1.4e12, 1
        self._numbers = itertools.count(1)

    def event(self, head: dict[str, object], thread: int, times: str, arguments: dict[str, object]) -> None:
        fields, inner = json.dumps(head)[1:-1], json.dumps(arguments)[1:-1]
        body = f',\n    "args": {{\n      {inner}\n    }}' * bool(arguments)
        self.stream.write(f'  {{\n    {fields}, "pid": 1, "tid": {thread},\n    {times}{body}\n  }},\n')
        self.events += 1

    @contextmanager
    def span(self, category: str, name: str, arguments: dict[str, object] | None = None) -> Iterator[int]:
        start, number = self._now, next(self._numbers)
        self._now += 0.7
        yield number
        self._now += 0.6
        times = f'"ts": {start:.3f}, "dur": {self._now - start - 0.1:.3f}'
        key = "Python id" if category == "python_function" else "External id"
        arguments = {key: number, **(arguments or {}), "Ev Idx": self.events}
        self.event({"ph": "X", "cat": category, "name": name}, self._thread, times, arguments)

    def call(
        self, outer: str, inner: str, count: int, kernel: str, rows: int, extra: dict[str, object]
    ) -> None:
        inputs: dict[str, object] = {
            "Record function id": 0,
            "Concrete Inputs": [""] * count,
            "Input type": [_HALF] * count,
            "Input Strides": [[1024, 1]] * count,
            "Input Dims": [[rows, 1024], [1024 if inner == "mm" else rows, 1024]][:count],
        }
        with self.span("cpu_op", f"aten::{outer}", inputs | extra):
            with self.span("cpu_op", "aten::empty_like", inputs):
                memory: dict[str, object] = {"Total Allocated": 1 << 30, "Bytes": rows << 11, "Addr": 1 << 46}
                head: dict[str, object] = {"ph": "i", "cat": "cpu_instant_event", "name": "[memory]"}
                self.event(head, self._thread, f'"ts": {self._now:.3f}', memory)
            with self.span("cpu_op", f"aten::{inner}", inputs) as number:
                self.launch(kernel, number)

    def launch(self, kernel: str, number: int) -> None:
        tie: dict[str, object] = {"External id": number, "correlation": number + 7}
        with self.span("cuda_runtime", "cudaLaunchKernel", tie):
            for phase in "sf":
                flow = {"ph": phase, "id": number + 7, "cat": "ac2g", "name": "ac2g"}
                self.event(flow, self._thread, f'"ts": {self._now:.3f}', {})
        geometry = {"stream": 7, "registers per thread": 20, "grid": [18, 1, 1], "block": [128, 1, 1]}
        times = f'"ts": {self._now + 5:.3f}, "dur": {3 + number % 40}.250'
        self.event({"ph": "X", "cat": "kernel", "name": kernel}, 7, times, tie | geometry)

    def step(self, number: int) -> None:
        # Batches differ in length, so that few calls have the shapes of the step before.
        rows, sequences = 512 + number % 64, itertools.count(number * LAYERS * len(CALLS))
        made, self._thread = [], 1
        for layer, (position, call) in itertools.product(range(LAYERS), enumerate(CALLS)):
            made.append((sequence := next(sequences), call))
            with (
                self.span("python_function", f"nn.Module: Part{position}_{layer}"),
                self.span("python_function", "torch/nn/modules/module.py(1743): _call_impl"),
                self.span("python_function", f"model.py({20 * position + 5}): forward"),
                self.span(
                    "python_function", f"<built-in method {call[0]} of type object at 0x7f{layer:010x}>"
                ),
            ):
                self.call(*call, rows, {"Sequence number": sequence, "Fwd thread id": 0})
        self._thread = 2
        for sequence, call in reversed(made):
            name, numbers = f"{call[1].title()}Backward0", {"Sequence number": sequence, "Fwd thread id": 1}
            with (
                self.span("cpu_op", f"autograd::engine::evaluate_function: {name}", dict(numbers)),
                self.span("cpu_op", name, dict(numbers)),
            ):
                self.call(*call, rows, {})


def write_trace(path: Path, megabytes: int) -> int:
    with path.open("w", encoding="ascii") as stream:
        stream.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        writer, steps = Writer(stream), itertools.count()
        while stream.tell() < megabytes * 1e6:
            writer.step(next(steps))
        stream.write('  {"name": "Record Window End", "ph": "i"}\n  ]\n}\n')
    return writer.events


class Cost(NamedTuple):
    processor: float
    clock: float
    mebibytes: float
    drawn: bytes  # on the terminal that is its standard error


def measured(*command: str | Path) -> Cost:
    terminal, theirs = pty.openpty()
    start, drawn = time.perf_counter(), b""
    child = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.close(theirs)
    with suppress(OSError):  # how a pseudo-terminal ends
        while piece := os.read(terminal, 1 << 16):
            drawn += piece
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed: {drawn[-500:]!r}")
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak, drawn)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tree", type=Path)
    parser.add_argument("--megabytes", type=int, default=500)
    args = parser.parse_args()
    opwalk = (sys.executable, "-m", "opwalk")
    measured(*opwalk, "index", "--src", args.tree)
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        events = write_trace(trace, args.megabytes)
        print(f"{trace.stat().st_size / 1e6:.0f} MB, {events:,} events")
        # It leaves without freeing what it read, which is not part of loading.
        peer = measured(
            sys.executable, "-c", "import json, os, sys; d = json.load(open(sys.argv[1])); os._exit(0)", trace
        )
        own = measured(*opwalk, "profile", trace, "--src", args.tree)
    for name, cost in (("json.load", peer), ("opwalk profile", own)):
        print(f"{name:15}{cost.processor:6.1f} s of processor {cost.clock:6.1f} s {cost.mebibytes:6.0f} MiB")
    ratio, frames = own.processor / peer.processor, own.drawn.count(b"%")
    print(f"{ratio:.2f}× the processor time (target {MOST_RATIO:g}×); the bar was drawn {frames} times")
    return 0 if ratio <= MOST_RATIO and own.mebibytes < MOST_MEMORY and frames else 1


if __name__ == "__main__":
    sys.exit(main())
