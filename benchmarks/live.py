"""What `opwalk run` adds to `python -c "import torch"`: python benchmarks/live.py PYTHON [SOURCE].

The targets are 2 s for a small statement and 5 s for a 512×512 matmul.
"""

import argparse

from timing import OPWALK, median_costs, timed

CASES = {
    "x.to(float64)": ("x = torch.rand(4)", "x.to(torch.float64)"),
    "512×512 matmul": ("x = torch.rand(512, 512)", "x @ x"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter with PyTorch")
    parser.add_argument("source", nargs="?", help="PyTorch's source, to include the join")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    run = [*OPWALK, "run", "--python", args.python]
    run += ["--src", args.source] if args.source else []
    commands = {"import torch": [args.python, "-c", "import torch"]}
    for name, (setup, code) in CASES.items():
        commands[name] = [*run, "--setup", f"import torch; {setup}", "-c", code]
    timed([*run, "-c", "import torch"])  # fills the page cache and the index
    costs = median_costs(list(commands.values()), args.rounds)
    alone = costs[0]
    for name, cost in zip(commands, costs, strict=True):
        extra = f"{cost.clock - alone.clock:+.2f} s, {cost.clock / alone.clock:.2f}x"
        print(f"{name:16} {cost.clock:5.2f} s ({extra}); CPU {cost.processor - alone.processor:+.2f} s")


if __name__ == "__main__":
    main()
