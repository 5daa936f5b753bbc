"""Indexing and queries on a PyTorch checkout, beside cscope and ripgrep, on Linux; see docs/speed.md.

python benchmarks/index_speed.py PYTORCH [--scale N]
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from opwalk.files.survey import survey
from opwalk.frameworks import frameworks
from opwalk.frameworks.pytorch.terms import PYTORCH

CSCOPE_FOLDERS = ("aten", "c10", "torch/csrc", "tools/autograd/templates")
CPP_SUFFIXES = (".cpp", ".h", ".cu", ".cuh", ".mm")
EDITED = "aten/src/ATen/native/Copy.cpp"
TRACE = ("trace", "Tensor.to", "--device", "cuda")


def opwalk(tree: Path, *words: str) -> list[str]:
    return [sys.executable, "-m", "opwalk", *words, "--src", str(tree)]


def output(command: list[str]) -> bytes:
    return subprocess.run(command, capture_output=True, check=True).stdout


def seconds(command: list[str], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        output(command)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def memory_in_use(pid: int) -> int:
    """Bytes, for a process and its workers, with the pages they share counted once."""
    with suppress(OSError, IndexError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = int(re.findall(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0]) * 1024
        return own + sum(memory_in_use(int(child)) for child in children)
    return 0


def cold_index(tree: Path, cache: Path) -> float:
    os.environ["OPWALK_CACHE"] = str(cache)
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        opwalk(tree, "index"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.returncode is None:
            peak = max(peak, memory_in_use(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=0.5)
    if process.returncode:
        sys.exit(f"indexing {tree} failed")
    elapsed, size = time.perf_counter() - start, sum(file.stat().st_size for file in cache.iterdir())
    print(f"  {tree.name}: {elapsed:.1f} s, peak memory {peak / 2**20:.0f} MiB, index {size / 1e6:.0f} MB")
    return elapsed


def cscope(tree: Path, scratch: Path) -> float:
    files = [
        path
        for folder in CSCOPE_FOLDERS
        for path in (tree / folder).rglob("*")
        if path.suffix in CPP_SUFFIXES
    ]
    (scratch / "files").write_text("".join(f"{path}\n" for path in files))
    return seconds(["cscope", "-bqku", "-i", f"{scratch}/files", "-f", f"{scratch}/cscope.out"], 3)


def add_copies(tree: Path, count: int) -> None:
    """Copies of all the C++ and Python, each in namespaces and packages of its own, as more code would be."""
    paths = [
        path for path in survey(tree, PYTORCH, frameworks()[0].files).files if not path.endswith(".yaml")
    ]
    for number in range(count):
        for path in paths:
            text = (tree / path).read_bytes()
            if path.endswith(".py"):
                text = re.sub(rb"\btorch\b", b"torch.copy%d.torch" % number, text)
            else:
                text = re.sub(rb"\b(at|c10|torch|caffe2|ATen|aten)\b", rb"\g<1>%d" % number, text)
                path = re.sub(r"\b(c10|torch|caffe2|ATen)/", rf"\g<1>{number}/", path)
            copy = tree / f"torch/copy{number}" / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pytorch", type=Path)
    parser.add_argument("--scale", type=int, default=1, help="also index this many times the source")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        tree = Path(shutil.copytree(args.pytorch, scratch / "pytorch", symlinks=True))
        peer, index = cscope(tree, scratch), cold_index(tree, scratch / "cache")
        print(f"cold index   {index:6.2f} s = {index / peer:.1f}x cscope ({peer:.2f} s)")
        scan, trace = seconds(["rg", "-n", "copy_stub", str(tree)], 9), seconds(opwalk(tree, *TRACE), 9)
        print(f"trace        {trace:6.2f} s = {trace / scan:.1f}x ripgrep ({scan:.2f} s)")
        check = seconds(opwalk(tree, "check"), 3)
        print(f"check        {check:6.2f} s = {check / scan:.1f}x ripgrep")

        with (tree / EDITED).open("a") as file:
            file.write(
                "namespace at::native { Tensor copy_twice(Tensor t) { return t.copy_(t).copy_(t); } }\n"
            )
        edit = seconds(opwalk(tree, *TRACE))
        print(f"after an edit{edit:6.2f} s = {edit / scan:.1f}x ripgrep")
        refreshed = output(opwalk(tree, "export"))
        cold_index(tree, scratch / "fresh")
        print(
            "  the refreshed graph",
            "equals" if refreshed == output(opwalk(tree, "export")) else "DIFFERS FROM",
            "a fresh one",
        )

        if args.scale > 1:
            add_copies(tree, args.scale - 1)
            large = cold_index(tree.rename(scratch / f"pytorch-x{args.scale}"), scratch / "large")
            print(f"{args.scale}x the source {large:6.1f} s = {large / index:.1f}x the time")


if __name__ == "__main__":
    main()
