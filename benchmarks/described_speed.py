"""A described call's time as a ratio to its bare name's, each from a new process; see docs/speed.md.

python benchmarks/described_speed.py PYTORCH [--runs N]
"""

import argparse
import statistics
from pathlib import Path

from timing import OPWALK, median_costs, timed

TARGET = 1.5
_ATTENTION = ", ".join(["f16[4, 8, 256, 64]"] * 3)
CALLS = (
    ("F.softmax(f32[32, 512], dim=-1)", "cuda"),
    ("F.linear(f32[32, 512], f32[256, 512], f32[256])", "cuda"),
    ("torch.add(f32[32, 512], f32[32, 512])", "cuda"),
    ("F.conv2d(f32[32, 64, 56, 56], f32[64, 64, 3, 3])", "cuda"),
    (f"F.scaled_dot_product_attention({_ATTENTION})", "cuda"),
    ("torch.matmul(f32[8, 64, 128], f32[128, 32])", "cpu"),
    ("F.cross_entropy(f32[32, 10], i64[32])", "cpu"),
    ("F.layer_norm(f32[16, 128, 512], [512])", "cpu"),
)


def trace(tree: Path, question: str, device: str) -> list[str | Path]:
    return [*OPWALK, "trace", question, "--device", device, "--src", tree]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    timed(trace(args.tree, "add", "cpu"))  # builds the index
    ratios = []
    for call, device in CALLS:
        name = call.partition("(")[0]
        commands = [trace(args.tree, question, device) for question in (name, call)]
        bare, described = (cost.processor for cost in median_costs(commands, args.runs))
        ratios.append(described / bare)
        print(f"{name:32} {device:5} name {bare:.2f} s  call {described:.2f} s  {ratios[-1]:.2f}×")
    print(f"median {statistics.median(ratios):.2f}×, worst {max(ratios):.2f}×; the target is {TARGET}×")


if __name__ == "__main__":
    main()
