"""What `opwalk run` adds to `python -c "import torch"`: python benchmarks/live.py PYTHON [SOURCE].

The targets are 2 s for a small statement and 5 s for a 512×512 matmul.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time

CASES = {
    "x.to(float64)": ("x = torch.rand(4)", "x.to(torch.float64)"),
    "512×512 matmul": ("x = torch.rand(512, 512)", "x @ x"),
}


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and seconds of processor time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter with PyTorch")
    parser.add_argument("source", nargs="?", help="PyTorch's source, to include the join")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    run = [sys.executable, "-m", "opwalk", "run", "--python", args.python]
    run += ["--src", args.source] if args.source else []
    commands = {"import torch": [args.python, "-c", "import torch"]}
    for name, (setup, code) in CASES.items():
        commands[name] = [*run, "--setup", f"import torch; {setup}", "-c", code]
    measure([*run, "-c", "import torch"])  # fills the page cache and the index
    # Alternating the commands exposes all to the same noise.
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(args.rounds)]
    wall, cpu = (
        {name: statistics.median(r[name][part] for r in rounds) for name in commands} for part in (0, 1)
    )
    for name in commands:
        extra = f"{wall[name] - wall['import torch']:+.2f} s, {wall[name] / wall['import torch']:.2f}x"
        print(f"{name:16} {wall[name]:5.2f} s ({extra}); CPU {cpu[name] - cpu['import torch']:+.2f} s")


if __name__ == "__main__":
    main()
