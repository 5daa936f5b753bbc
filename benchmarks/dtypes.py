"""Scores the dtypes of `table --device cpu` against the wheel; see docs/accuracy.md.

python benchmarks/dtypes.py PYTHON PYTORCH [--operators N]

A seeded sample of the operators that have a CPU kernel is called, with ordinary arguments, in each dtype.
"""

import argparse
import json
import random
import re
import subprocess
from pathlib import Path

import opwalk
from opwalk.base.traits import NodeTrait

DTYPES = "float32 float64 float16 bfloat16 complex32 complex64 complex128 int64 int32 int16 int8 uint8 bool"
WHEEL = """
import json, sys, warnings, torch
warnings.simplefilter("ignore")
def works(call, dtype):
    try:
        eval(call, {"torch": torch, "aten": torch.ops.aten, "DATA": getattr(torch, dtype)})
    except Exception:
        return False
    return True
calls, dtypes = json.load(sys.stdin)
print(json.dumps({name: [d for d in dtypes if works(call, d)] for name, call in calls.items()}))
"""


def runnable(call: str) -> str:
    """Its data is float32, unless the operator takes none; the other tensors are indices and masks."""
    data = "f32" if "f32[" in call else re.findall(r"\b(\w+)\[", call)[0]
    call = re.sub(rf"\b{data}(\[[^]]*\])", r"torch.ones(\1, dtype=DATA)", call)
    call = re.sub(r"\bi64(\[[^]]*\])", r"torch.zeros(\1, dtype=torch.int64)", call)
    return re.sub(r"\bb8(\[[^]]*\])", r"torch.ones(\1, dtype=torch.bool)", call)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("tree", type=Path)
    parser.add_argument("--operators", type=int, default=60)
    args = parser.parse_args()
    index = opwalk.open_index(args.tree)
    native = [each.operator for each in index.coverage("cpu").operators if each.status == "native"]
    usual = [o for o in native if re.match("aten::[a-z]", o.name) and not o.traits & NodeTrait.OUT_VARIANT]
    rows, calls = {}, {}
    for operator in random.Random(0).sample(usual, args.operators):
        row = index.table(operator, device="cpu")[0].rows[0]
        if row.dtypes and (evaluated := index.trace(operator, device="cpu").evaluated):
            rows[operator.name], calls[operator.name] = row, runnable(evaluated.text)
    asked = json.dumps([calls, DTYPES.split()])
    truth = json.loads(subprocess.check_output([args.python, "-c", WHEEL], input=asked, text=True))
    right = judged = 0
    for name, row in rows.items():
        known = set(DTYPES.split()) - set(re.findall(r"\w+", row.note or "")) if truth[name] else set()
        wrong = known & (set(row.dtypes or ()) ^ set(truth[name]))
        right, judged = right + len(known - wrong), judged + len(known)
        if wrong:
            print(f"{name}: {' '.join(sorted('-+'[d not in truth[name]] + d for d in wrong))}")
    print(f"{len(rows)} of {args.operators} have dtypes, and {sum(map(bool, truth.values()))} of them run")
    print(f"{right / judged:.1%}: {right} of {judged} verdicts on an operator and a dtype are right")


if __name__ == "__main__":
    main()
