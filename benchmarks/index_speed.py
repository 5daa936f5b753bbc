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
from typing import NamedTuple

from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.files.survey import survey
from opwalk.frameworks import frameworks
from opwalk.frameworks.pytorch.terms import PYTORCH
from timing import median_costs

CSCOPE_FOLDERS = ("aten", "c10", "torch/csrc", "tools/autograd/templates")
CPP_SUFFIXES = (".cpp", ".h", ".cu", ".cuh", ".mm")
EDITED = "aten/src/ATen/native/Copy.cpp"
DIFFERING_FILES = 50
NAME = ("trace", "Tensor.to", "--device", "cuda")
CALL = ("trace", "F.linear(f32[32, 512], f32[256, 512], f32[256])", "--device", "cuda")
OTHER_NAMES = ("F.gelu", "torch.cumsum", "F.conv2d", "torch.sort", "F.layer_norm", "torch.cat", "F.embedding")
CALLERS = ("callers", "copy_kernel_cuda", "--all")


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def opwalk(tree: Path, *words: str) -> list[str]:
    return [str(Path(sys.executable).with_name("opwalk")), *words, "--src", str(tree)]


def output(command: list[str]) -> bytes:
    return subprocess.run(command, capture_output=True, check=True).stdout


def seconds(command: list[str], runs: int = 1) -> float:
    return median_costs([command], runs)[0].clock


def memory_in_use(pid: int) -> int:
    """Bytes, for a process and its workers, with the pages they share counted once."""
    with suppress(OSError, IndexError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = int(re.findall(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0]) * 1024
        return own + sum(memory_in_use(int(child)) for child in children)
    return 0


def cost(command: list[str]) -> Cost:
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.returncode is None:
            peak = max(peak, memory_in_use(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=0.5)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.perf_counter() - start, peak / 2**20)


def use_cache(folder: Path) -> None:
    os.environ["OPWALK_CACHE"] = str(folder)


def report(work: str, time_taken: float, peer: str, peer_time: float, remark: str = "") -> None:
    print(f"{work:48}{time_taken:7.2f} s = {time_taken / peer_time:5.2f}x {peer}  {remark}", flush=True)


def cscope(tree: Path, scratch: Path) -> float:
    found = (path for folder in CSCOPE_FOLDERS for path in (tree / folder).rglob("*"))
    (scratch / "files").write_text("".join(f"{path}\n" for path in found if path.suffix in CPP_SUFFIXES))
    return seconds(["cscope", "-bqku", "-i", f"{scratch}/files", "-f", f"{scratch}/cscope.out"], 3)


def ripgrep(tree: Path) -> float:
    return seconds(["rg", "-n", "copy_stub", str(tree)], 9)


def code_files(tree: Path) -> list[str]:
    listed = survey(tree, PYTORCH, frameworks()[0].files).files
    return sorted(path for path in listed if path.endswith((*CPP_SUFFIXES, ".py")))


def edit(file: Path, number: int) -> None:
    """Adds a function and, to a header, an include and a class as well."""
    if file.suffix == ".py":
        added = f"def added_{number}(x):\n    return torch.relu(x)"
    else:
        added = f"namespace at::native {{ Tensor added_{number}(Tensor t) {{ return t.copy_(t); }} }}"
    if file.name.endswith(HEADER_SUFFIXES):
        added += f"\n#include <c10/util/irange.h>\nstruct Added{number} {{ int size(); }};"
    with file.open("a") as opened:
        opened.write(f"\n{added}\n")


def add_copies(tree: Path, count: int) -> None:
    """Copies of all the C++ and Python, each in namespaces and packages of its own, as more code would be."""
    paths = code_files(tree)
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


def other_names(tree: Path) -> float:
    """Each is asked once, so nothing is kept from an earlier answer to it."""
    return statistics.median(seconds(opwalk(tree, "trace", name, "--device", "cuda")) for name in OTHER_NAMES)


def first_answers(tree: Path, scratch: Path) -> Cost:
    peer = cscope(tree, scratch)
    first = cost(opwalk(tree, *NAME))
    report("first trace", first.seconds, "cscope", peer, f"{first.mebibytes:.0f} MiB")
    scan = ripgrep(tree)
    report("  the same again", seconds(opwalk(tree, *NAME), 9), "ripgrep", scan)
    report("  other names, which link what they reach", other_names(tree), "ripgrep", scan)
    rest = cost(opwalk(tree, "index"))
    report("  finishing the index", rest.seconds, "cscope", peer, f"{rest.mebibytes:.0f} MiB")
    print(f"  cscope takes {peer:.2f} s and ripgrep {scan:.3f} s")
    return first


def later_answers(tree: Path) -> None:
    scan = ripgrep(tree)
    report("a name", seconds(opwalk(tree, *NAME), 9), "ripgrep", scan)
    report("  other names", other_names(tree), "ripgrep", scan)
    report("a described call", seconds(opwalk(tree, *CALL), 9), "ripgrep", scan)
    report(" ".join(CALLERS), seconds(opwalk(tree, *CALLERS), 3), "ripgrep", scan)
    times = []
    for number in range(3):
        edit(tree / EDITED, 1000 + number)
        times.append(seconds(opwalk(tree, *NAME)))
    report("after editing one .cpp file", statistics.median(times), "ripgrep", scan)


def second_checkout(tree: Path, scratch: Path) -> None:
    """Whole indexes on both sides. The files that differ are spread evenly over the tree."""
    second = Path(shutil.copytree(tree, scratch / "second", symlinks=True))
    paths = code_files(second)
    for number in range(DIFFERING_FILES):
        edit(second / paths[number * len(paths) // DIFFERING_FILES], number)
    shared = seconds(opwalk(second, "index"))
    refreshed = output(opwalk(second, "export"))
    use_cache(scratch / "fresh")
    cold = cost(opwalk(second, "index"))
    size = sum(file.stat().st_size for file in (scratch / "fresh").iterdir())
    print(f"{'a whole index':48}{cold.seconds:7.2f} s, {cold.mebibytes:.0f} MiB, {size / 1e6:.0f} MB on disk")
    is_equal = refreshed == output(opwalk(second, "export"))
    remark = f"its graph {'equals' if is_equal else 'DIFFERS FROM'} a fresh one"
    report(f"a second checkout, {DIFFERING_FILES} files apart", shared, "that", cold.seconds, remark)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pytorch", type=Path)
    parser.add_argument("--scale", type=int, default=1, help="also answer on this many times the source")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        tree = Path(shutil.copytree(args.pytorch, scratch / "pytorch", symlinks=True))
        use_cache(scratch / "cache")
        first = first_answers(tree, scratch)
        later_answers(tree)
        second_checkout(tree, scratch)
        if args.scale > 1:
            add_copies(tree, args.scale - 1)
            use_cache(scratch / "large")
            large = cost(opwalk(tree, *NAME))
            work = f"first trace on {args.scale} times the source"
            report(work, large.seconds, "the first", first.seconds, f"{large.mebibytes:.0f} MiB")


if __name__ == "__main__":
    main()
