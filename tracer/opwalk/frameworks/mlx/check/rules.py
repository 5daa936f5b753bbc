"""MLX's rules for `opwalk check`."""

from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.features.check.context import Context
from opwalk.features.check.rules import CheckRules
from opwalk.frameworks.mlx.check.kernels import unknown_kernels
from opwalk.frameworks.mlx.check.primitives import missing_implementations

_TITLES = {
    "missing-implementation": "A primitive has no implementation for a backend",
    "unknown-metal-kernel": "Nothing instantiates a Metal kernel that is asked for by name",
}


class MlxChecks(CheckRules[Context]):
    titles = _TITLES
    context = Context

    def findings(self, context: Context) -> Iterator[Finding]:
        yield from missing_implementations(context)
        yield from unknown_kernels(context)


RULES = MlxChecks()
