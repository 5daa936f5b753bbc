"""How MLX words its errors."""

import re

from opwalk.base.diagnosis import MissingKernel
from opwalk.base.model import NodeKind
from opwalk.features.explain.rules import Context, ExplainRules, Known
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.link.conventions import CONVENTIONS
from opwalk.frameworks.mlx.query.table import primitive_table

_UNIMPLEMENTED = re.compile(r"\b(\w+) has no (CPU|GPU|CUDA) implementation")


class MlxExplainRules(ExplainRules):
    conventions = CONVENTIONS
    own_scopes = (terms.PACKAGE,)
    module_names = (terms.PACKAGE, *terms.ABBREVIATIONS)
    memory_owner = "Buffer"
    plumbing_frames = rf"{ExplainRules.plumbing_frames}|mlx::core::(scheduler|array::eval|eval_impl)"
    # A build without a backend refuses everything in the same words.
    repeating_files = r"/no_\w+(/|\.cpp$)|/export\.cpp$"

    def known_error(self, context: Context, message: str) -> Known | None:
        """One macro raises it for many primitives, so the table says more than the statement would."""
        if not (said := _UNIMPLEMENTED.search(message)):
            return None
        for primitive in context.store.nodes(NodeKind.OPERATOR):
            if primitive.name == said[1]:
                table = primitive_table(context.store, primitive)
                served = tuple(r.key for r in table.rows if r.kernel and not r.note and r.key != terms.VJP)
                return Known(MissingKernel(said[1], said[2], table, served), [primitive], ())
        return None

    def operands(self, message: str) -> list[str]:
        """A shape is printed `(2,3)`, and its dtype is left unsaid."""
        shapes = re.findall(r"\(((?:\d+,)*\d+)\)", message) if re.search("(?i)shape", message) else []
        return [f"f32[{shape.replace(',', ', ')}]" for shape in shapes]


RULES = MlxExplainRules()
