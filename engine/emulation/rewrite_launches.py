"""Turn a CUDA source file into C++ for the emulation: `rewrite_launches.py SOURCE OUTPUT`."""

import json
import re
import sys
from pathlib import Path

_LAUNCH = re.compile(r"([\w:]+(?:<[^<>;]*>)?)(\s*)<<<(.*?)>>>", re.DOTALL)


def rewrite_launches(source: str) -> str:
    """Lines keep their numbers. The lambda lets a kernel template deduce its arguments as before."""
    return _LAUNCH.sub(r"cuda_emulation::launch([](const auto&... args) { \1(args...); },\2 \3)", source)


if __name__ == "__main__":
    source, output = map(Path, sys.argv[1:])
    output.parent.mkdir(parents=True, exist_ok=True)
    origin = f"#line 1 {json.dumps(str(source), ensure_ascii=False)}\n"
    output.write_text(origin + rewrite_launches(source.read_text("utf-8")), "utf-8")
