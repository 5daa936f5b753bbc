"""MLX's rules for `opwalk check`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from opwalk.base.findings import Finding
from opwalk.features.check.context import Context
from opwalk.features.check.rules import CheckRules
from opwalk.frameworks.mlx.check.evaluated import unknown_evaluated_kernels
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
        spelled = list(unknown_kernels(context))
        yield from spelled
        # A name that no spelling of it could match has been reported once already.
        for found in unknown_evaluated_kernels(context):
            if not any(fnmatchcase(found.symbol, each.symbol) for each in spelled):
                yield found


RULES = MlxChecks()
