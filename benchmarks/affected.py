"""Scores `affected` against a run of PyTorch's own operator samples; see docs/accuracy.md.

python benchmarks/affected.py PYTHON PYTORCH [--recording FILE] [-v]

PYTHON has the wheel of that source, and `expecttest`. A recorded function's file comes from the wheel's
symbol table, so the truth owes nothing to the index.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import opwalk
from opwalk.api.running import load_recording, record, save_recording
from opwalk.base.recording import Recording, Request

KERNELS = "aten/src/ATen/native/cpu/"
SETUP = """
import warnings, torch
from torch.testing._internal.common_methods_invocations import op_db
warnings.simplefilter("ignore")
torch.set_num_threads(1)
cases = []
for info in op_db:
    dtypes = [d for d in (torch.float32, torch.int64) if d in info.supported_dtypes("cpu")]
    for dtype in dtypes[:1]:
        has_gradient = info.supports_autograd and dtype.is_floating_point
        samples = list(info.sample_inputs("cpu", dtype, requires_grad=has_gradient))
        cases += [(info.op, sample) for sample in samples[len(samples) // 2 :][:1]]
"""
CODE = """
for function, sample in cases:
    try:
        result = function(sample.input, *sample.args, **sample.kwargs)
        result = result[0] if isinstance(result, (tuple, list)) else result
        result.backward(result.detach())
    except Exception:
        pass
"""
Entering = dict[str, set[str]]  # the operators, by file


def entering(recording: Recording, files: set[str]) -> tuple[Entering, Entering]:
    """The innermost operators on the stack when a file's code ran, and all those on it."""
    innermost: Entering = defaultdict(set)
    enclosing: Entering = defaultdict(set)
    stacks: list[tuple[str, ...]] = []
    for call in recording.calls:
        frame, stack = recording.frames[call.frame], () if call.parent is None else stacks[call.parent]
        stacks.append((*stack, frame.qualified) if frame.kind == "operator" else stack)
        if frame.file in files and stack:
            innermost[frame.file].add(stack[-1])
            enclosing[frame.file].update(stack)
    return innermost, enclosing


def recorded(python: str, kept: Path | None) -> Recording:
    if kept and kept.exists():
        return load_recording(kept)
    recording = record(Request(CODE, setup=SETUP, python=python, max_steps=20_000_000, timeout=1500))
    if (recording.method, recording.status) != ("native", "finished"):
        sys.exit(f"not a whole native run: {recording.method}, {recording.status}, {recording.message}")
    if kept:
        save_recording(recording, kept)
    return recording


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("tree", type=Path)
    parser.add_argument("--recording", type=Path, help="keep the run in this file, or use the one there")
    parser.add_argument("-v", action="store_true", help="print each operator that is missed or unconfirmed")
    args = parser.parse_args()
    recording = recorded(args.python, args.recording)
    # A symbol table gives only a file's base name.
    namesakes = Counter(
        file.name for top in ("aten", "c10", "torch") for file in (args.tree / top).rglob("*.cpp")
    )
    files = {file.name for file in (args.tree / KERNELS).glob("*.cpp") if namesakes[file.name] == 1}
    innermost, enclosing = entering(recording, files)
    ran = {frame.qualified for frame in recording.frames if frame.kind == "operator"}
    counts: defaultdict[str, list[bool]] = defaultdict(list)
    index, widespread = opwalk.open_index(args.tree), []
    for file in sorted(innermost):
        impact = index.affected(KERNELS + file)
        if impact.is_widespread:
            widespread.append(file)
            continue
        listed = {each.node.name for each in impact.operators}
        # A forward operator is not on the stack of its backward pass.
        forward = {each.node.name for each in impact.operators if not each.is_backward} & ran
        mentioned = listed | {each.node.name for each in impact.indirect}
        extent = "cut short" if impact.notes else "whole"
        checks = {
            "recall of innermost operators": (innermost[file], listed),
            f"recall of all on the stack, with `indirect` {extent}": (enclosing[file], mentioned),
            "precision among the operators that ran": (forward, enclosing[file]),
        }
        for title, (asked, right) in checks.items():
            counts[title] += [name in right for name in asked]
            if args.v and asked - right:
                print(f"{file}, {title}: {' '.join(sorted(asked - right))}")
    print(f"{len(innermost)} files entered, {len(ran)} operators run")
    print(f"taken for widespread: {' '.join(widespread) or 'none'}")
    for title, results in counts.items():
        print(f"{sum(results) / len(results):6.1%}  {sum(results):,} of {len(results):,}  {title}")


if __name__ == "__main__":
    main()
