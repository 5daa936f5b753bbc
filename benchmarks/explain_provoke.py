"""Run by `explain.py` in an interpreter that has PyTorch: makes each mistake, and prints what came of it."""

import json
import linecache
import re
import sys
import traceback
import warnings
from importlib import import_module
from pathlib import Path

import torch

_NATIVE = re.compile(r"\nException raised from \S+ at (\S+):(\d+) .*", re.S)
_NAMES = {"torch": torch, "nn": import_module("torch.nn"), "F": import_module("torch.nn.functional")}
_SCRIPT = "/home/user/train.py"


def provoked(case: str) -> dict[str, object]:
    script = "\n".join(case.split(" ; ")) + "\n"
    linecache.cache[_SCRIPT] = (len(script), None, script.splitlines(keepends=True), _SCRIPT)
    try:
        exec(compile(script, _SCRIPT, "exec"), dict(_NAMES))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        text = "".join(traceback.format_exception(type(error), error, frames))
        native, innermost = _NATIVE.search(text), traceback.extract_tb(frames)[-1]
        file, line = native.groups() if native else (innermost.filename, innermost.lineno or 0)
        is_pythons = isinstance(error, AssertionError) or (innermost.line or "").startswith("raise")
        if not native and not is_pythons:
            sys.exit(f"PyTorch does not say where it raises this: {case}")
        return {"case": case, "traceback": _NATIVE.sub("\n", text), "file": file, "line": int(line)}
    sys.exit(f"no error: {case}")


warnings.simplefilter("ignore")
errors = [provoked(case) for case in json.load(sys.stdin)]
json.dump({"installed": str(Path(torch.__file__).parents[1]), "errors": errors}, sys.stdout)
