"""What the index would pay to read C++ bodies through syntax/: python benchmarks/body_readers.py SOURCE.

Both readers get the bodies that the index reads from every tenth file. Lowering is a floor for the second,
since steps would still have to be derived from its tree.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from msgspec import Struct, structs

from opwalk.frameworks.pytorch.read.dialect import DIALECT
from opwalk.frameworks.pytorch.read.rules import RULES
from opwalk.read.cpp import reader
from opwalk.read.cpp.body import parse_body, read_body
from opwalk.syntax.cpp import lower_statements
from opwalk.syntax.tree import Block

EVERY = 10


def bodies(source: Path) -> list[str]:
    folders = [source / name for name in ("aten/src/ATen", "c10", "torch/csrc")]
    files = sorted(file for top in folders for file in top.rglob("*") if file.suffix in (".cpp", ".h", ".cu"))
    with patch.object(reader, "read_body", wraps=read_body) as reading:
        for file in files[::EVERY]:
            RULES.read(str(file.relative_to(source)), file.read_text(errors="replace"), "", lambda name: None)
    return [call.args[1] for call in reading.call_args_list]


def lower_whole(part: Any) -> None:
    """Blocks are lowered only when asked."""
    if isinstance(part, Block):
        part = part.statements
    elif isinstance(part, Struct):
        part = structs.astuple(part)
    for inner in part if isinstance(part, list | tuple) else ():
        lower_whole(inner)


def main() -> None:
    texts, seconds = bodies(Path(sys.argv[1])), {}
    readers: dict[str, Callable[[str], object]] = {
        "parsing alone": parse_body,
        "the native walker": lambda text: read_body(DIALECT, text, 1),
        "syntax/": lambda text: lower_whole(lower_statements(text, 1)),
    }
    for name, read in readers.items():
        start = time.process_time()
        for text in texts:
            read(text)
        seconds[name] = time.process_time() - start
    for name, spent in seconds.items():
        print(f"{name}: {spent:.2f} s for {len(texts)} bodies, {spent / seconds['the native walker']:.1f}x")


if __name__ == "__main__":
    main()
