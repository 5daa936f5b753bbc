"""Checks `diff` and `coverage` against independent truths, and times all three; see docs/accuracy.md.

python benchmarks/changes.py PYTHON PYTORCH OLDER_PYTORCH [--runs N] [-v]

PYTHON has the CUDA wheel of PYTORCH. Times are of whole commands on warm indexes, beside a plain `trace`.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

import yaml

from timing import OPWALK, median_costs, timed

SCHEMAS = "aten/src/ATen/native/native_functions.yaml"
DEVICES = {"cpu": "CPU", "cuda": "CUDA", "meta": "Meta"}
DISPATCHER = """
import json, torch
def table(name):
    lines = torch._C._dispatch_dump_table(name).splitlines()
    return {line.partition(":")[0]: line.rpartition("[")[2].rstrip("]") for line in lines}
print(json.dumps({name: table(name) for name in torch._C._dispatch_get_all_op_names()}))
"""
# The Meta key's fallback does nothing but raise an error.
STATUS = {"kernel": "native", "backend fallback": "missing", None: "missing"}


def as_json(*words: str | Path) -> list[str | Path]:
    return [*OPWALK, *words, "--format", "json"]


def schemas(tree: Path) -> dict[str, str]:
    entries = yaml.load((tree / SCHEMAS).read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return {f"aten::{entry['func'].partition('(')[0]}": " ".join(entry["func"].split()) for entry in entries}


def score_diff(tree: Path, older: Path) -> None:
    before, after = schemas(older), schemas(tree)
    changes = json.loads(timed(as_json("diff", "--src", tree, "--against", older))[0])["changes"]
    for kind, truth in {
        "added": after.keys() - before.keys(),
        "removed": before.keys() - after.keys(),
        "schema": {name for name in before.keys() & after.keys() if before[name] != after[name]},
    }.items():
        found = {
            each["operator"]
            for each in changes
            if each["kind"] == kind and each["operator"].startswith("aten::")
        }
        print(f"diff, {kind}: {len(found & truth)} of {len(truth)}; wrong: {sorted(found ^ truth)}")


def score_coverage(python: str, tree: Path, *, is_verbose: bool) -> None:
    tables = json.loads(subprocess.check_output([python, "-c", DISPATCHER], text=True))
    for device, key in DEVICES.items():
        listed = json.loads(timed(as_json("coverage", "--device", device, "--src", tree))[0])["operators"]
        found = {each["operator"]: each["status"] for each in listed}
        truth = {
            n: STATUS.get(table.get(key), "composite")
            for n, table in tables.items()
            if n.startswith("aten::")
        }
        wrong = {
            name: (status, found.get(name)) for name, status in truth.items() if found.get(name) != status
        }
        right = len(truth) - len(wrong)
        print(f"coverage, {device}: {right / len(truth):.1%}, {right:,} of {len(truth):,}")
        for (status, said), count in Counter(wrong.values()).items() if is_verbose else ():
            names = [name for name, pair in wrong.items() if pair == (status, said)]
            print(f"  {count} {status} taken for {said}: {' '.join(names[:12])}")


def time_commands(tree: Path, older: Path, runs: int) -> None:
    commands: list[list[str | Path]] = [
        ["trace", "F.gelu", "--device", "cuda"],
        ["affected", "ActivationGeluKernel.cu"],
        ["affected", "cpu/BinaryOpsKernel.cpp"],
        ["affected", "aten/src/ATen/native/Activation.h"],
        ["affected", "c10/core/TensorImpl.h"],
        ["coverage", "--device", "cuda"],
        ["coverage", "--device", "privateuse1"],
        ["diff", "--against", older],
    ]
    timed(as_json(*commands[1], "--src", tree))  # reads the tests
    medians = median_costs([as_json(*command, "--src", tree) for command in commands], runs)
    for command, (clock, processor) in zip(commands, medians, strict=True):
        ratio = processor / medians[0].processor
        print(
            f"{clock:5.1f} s clock {processor:5.1f} s processor {ratio:5.1f}×  {' '.join(map(str, command))}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("tree", type=Path)
    parser.add_argument("older", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("-v", action="store_true", help="name the operators on which coverage is wrong")
    args = parser.parse_args()
    score_diff(args.tree, args.older)
    score_coverage(args.python, args.tree, is_verbose=args.v)
    time_commands(args.tree, args.older, args.runs)


if __name__ == "__main__":
    main()
