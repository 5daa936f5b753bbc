"""Measures `explain`: on errors provoked in a real PyTorch, and on very long pastes.

    python benchmarks/explain.py errors --python ~/venv/bin/python --src ~/pytorch-2.6.0
    python benchmarks/explain.py sizes --src ~/pytorch-2.6.0

The interpreter's PyTorch must be the release of the source. With `TORCH_SHOW_CPP_STACKTRACES=1` it says where
each error was raised, and `explain` is given the plain Python traceback alone.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opwalk import Index, NotFoundError, open_index
from opwalk.base.diagnosis import Diagnosis, Site
from timing import OPWALK, timed

HERE = Path(__file__).parent
ERROR = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)\n"
FRAME = '  File "/home/user/layer{0}.py", line {0}, in step{0}\n    return a @ b\n'
NATIVE_FRAME = "frame #{0}: user::step{0}(at::Tensor const&) + 0x{0:x} (0x7f2d in /home/user/model.so)\n"
LOG_LINE = (
    "2025-01-01 12:00:00,000 INFO [rank0] epoch 3 step {0}: loss = 0.{0}, error rate 0.5 (train.py:88)\n"
)


def provoke(python: Path, listing: Path) -> tuple[str, list[dict[str, Any]]]:
    """Where PyTorch is installed, and each error's traceback and true place. One process makes them all."""
    cases = [line for line in listing.read_text("utf-8").splitlines() if not line.startswith("#")]
    settings = {"TORCH_SHOW_CPP_STACKTRACES": "1", "TORCH_DISABLE_ADDR2LINE": "1"}
    command = [str(python), "-P", str(HERE / "explain_provoke.py")]
    done = subprocess.run(
        command,
        input=json.dumps(cases),
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    printed = json.loads(done.stdout)
    return printed["installed"], printed["errors"]


def sites_for(index: Index, text: str) -> tuple[Site, ...]:
    try:
        found = index.explain(text).found
    except NotFoundError:
        return ()
    return found.sites if isinstance(found, Diagnosis) else ()


def is_true(site: Site, error: dict[str, Any]) -> bool:
    """By the file's name, since a build copies templates, and a wheel headers, to other folders."""
    place = site.quote.place
    is_file = Path(place.file).name == Path(error["file"]).name
    return is_file and place.line <= error["line"] <= site.end_line


def score(label: str, index: Index, errors: list[dict[str, Any]]) -> None:
    first = listed = alone = wrong_alone = unnamed = 0
    began = time.process_time()
    for error in errors:
        sites = sites_for(index, error["traceback"])
        right = [is_true(site, error) for site in sites]
        first += right[:1] == [True]
        listed += any(right)
        alone += right == [True]
        wrong_alone += right == [False]
        unnamed += not sites
        if right[:1] == [False] or (not sites and label == "source"):
            said = ", ".join(str(site.quote.place) for site in sites)
            print(f"  {error['case']}\n    is at {error['file']}:{error['line']}; named: {said or 'none'}")
    print(
        f"{label}: of {len(errors)}, first site right {first}, listed {listed}, the only one named {alone}; "
        f"first site wrong {len(errors) - first - unnamed}, the only one named and wrong {wrong_alone}; "
        f"none named {unnamed}; {(time.process_time() - began) / len(errors):.2f} processor seconds each"
    )


def measure_errors(args: argparse.Namespace) -> None:
    installed, errors = provoke(args.python, args.cases)
    for label, root in (("source", args.src), ("installed", installed)):
        with open_index(root) as index:
            score(label, index, errors)


def log(scale: float) -> str:
    half = "".join(LOG_LINE.format(step) for step in range(int(scale * 5_000_000 / len(LOG_LINE))))
    return half + traceback(1 / 500) + half


def traceback(scale: float) -> str:
    frames = "".join(FRAME.format(depth) for depth in range(int(scale * 5000)))
    return f"Traceback (most recent call last):\n{frames}{ERROR}"


def native_backtrace(scale: float) -> str:
    return ERROR + "".join(NATIVE_FRAME.format(depth) for depth in range(int(scale * 5000)))


def measure_sizes(args: argparse.Namespace) -> None:
    """Whole commands, start-up included. Linear time at most doubles from one column to the next."""
    pastes: dict[str, Callable[[float], str]] = {
        "10 MB log": log,
        "5,000 Python frames": traceback,
        "5,000 C++ frames": native_backtrace,
    }
    open_index(args.src).close()
    print(f"{'processor seconds':22}   half  whole double")
    for label, make in pastes.items():
        times = []
        for scale in (0.5, 1, 2):
            printed, cost = timed([*OPWALK, "explain", "-", "--src", args.src], make(scale))
            if not re.search(r"LinearAlgebra\.cpp:\d+", printed):
                sys.exit(f"{label}: the error was not found\n{printed}")
            times.append(cost.processor)
        print(f"{label:22}" + "".join(f"{each:7.2f}" for each in times))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("errors", "sizes"))
    parser.add_argument("--src", type=Path, required=True)
    parser.add_argument("--python", type=Path, default=sys.executable)
    parser.add_argument("--cases", type=Path, default=HERE / "explain_errors.txt")
    args = parser.parse_args()
    (measure_errors if args.what == "errors" else measure_sizes)(args)


if __name__ == "__main__":
    main()
