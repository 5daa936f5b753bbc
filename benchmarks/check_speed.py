"""The processor time of `opwalk check`: on a warm index, and as faults multiply; see docs/speed.md.

python benchmarks/check_speed.py PYTORCH [--runs N]
"""

import argparse
import os
import tempfile
from pathlib import Path

from timing import OPWALK, median_costs, timed

TARGET_SECONDS = 6
OPERATORS = (500, 5000)
FOUND_ERRORS = 1  # as an exit status


def write_misspelt(folder: Path, count: int) -> None:
    """Each operator has one registration that misspells its name, and one that misspells its kernel."""
    kernels = "".join(f"at::Tensor kernel_{n}(const at::Tensor& a) {{ return a; }}\n" for n in range(count))
    schemas = "".join(f'  m.def("op_{n}(Tensor a) -> Tensor");\n' for n in range(count))
    uses = "".join(f'  m.impl("po_{n}", &kernel_{n}); m.impl("op_{n}", &kernal_{n});\n' for n in range(count))
    blocks = f"TORCH_LIBRARY(many, m) {{\n{schemas}}}\nTORCH_LIBRARY_IMPL(many, CPU, m) {{\n{uses}}}\n"
    (folder / "ops.cpp").write_text(kernels + blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    check, trace = ([*OPWALK, *words, "--src", args.tree] for words in (["check"], ["trace", "Tensor.to"]))
    timed(check, worst_status=FOUND_ERRORS)  # builds the index
    warm, peer = (cost.processor for cost in median_costs([check, trace], args.runs, FOUND_ERRORS))
    print(f"warm check {warm:.1f} s, {warm / peer:.1f}× one trace; the target is {TARGET_SECONDS} s")
    times = []
    for count in OPERATORS:
        with tempfile.TemporaryDirectory() as tree, tempfile.TemporaryDirectory() as cache:
            os.environ["OPWALK_CACHE"] = cache
            write_misspelt(Path(tree), count)
            times.append(timed([*OPWALK, "check", "--src", tree], worst_status=FOUND_ERRORS)[1].processor)
        print(f"{count} misspelt operators, indexing included: {times[-1]:.1f} s")
    print(f"{OPERATORS[1] // OPERATORS[0]}× the operators take {times[1] / times[0]:.1f}× the time")


if __name__ == "__main__":
    main()
