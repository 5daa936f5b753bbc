"""MLX's trees: a checkout, or an extension beside one."""

import re
from contextlib import suppress
from pathlib import Path

from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.files.rules import FileRules, Layout
from opwalk.frameworks.mlx import terms


class MlxFiles(FileRules):
    title = terms.TITLE
    layouts = (terms.CHECKOUT,)
    extension = terms.EXTENSION
    essential = (terms.PRIMITIVES_FILE,)

    def describe(self, root: Path, layout: Layout) -> tuple[str | None, Layout]:
        with suppress(OSError):
            header = decode(read_source(root, terms.VERSION_FILE))
            return ".".join(re.findall(r"#define MLX_VERSION_[A-Z]+ +(\d+)", header)) or None, layout
        return None, layout

    def is_source(self, layout: Layout, path: str) -> bool:
        return path.endswith(".py") and path.rpartition("/")[2] != "setup.py"


RULES = MlxFiles()
