"""How MLX words its errors."""

import re

from opwalk.features.explain.rules import ExplainRules
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.link.conventions import CONVENTIONS


class MlxExplainRules(ExplainRules):
    conventions = CONVENTIONS
    own_scopes = (terms.PACKAGE,)
    module_names = (terms.PACKAGE, *terms.ABBREVIATIONS)
    memory_owner = "Buffer"
    plumbing_frames = rf"{ExplainRules.plumbing_frames}|mlx::core::(scheduler|array::eval|eval_impl)"
    # A build without a backend refuses everything in the same words.
    repeating_files = r"/no_\w+(/|\.cpp$)|/export\.cpp$"

    def operands(self, message: str) -> list[str]:
        """A shape is printed `(2,3)`, and its dtype is left unsaid."""
        shapes = re.findall(r"\(((?:\d+,)*\d+)\)", message) if re.search("(?i)shape", message) else []
        return [f"f32[{shape.replace(',', ', ')}]" for shape in shapes]


RULES = MlxExplainRules()
