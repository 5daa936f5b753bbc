"""The names to which the native body reader gives a meaning, so that it need know no framework's own."""

from opwalk.base.guards import shortened
from opwalk.frameworks.pytorch import terms
from opwalk.read import facts

CALLED, SUPER, GUESSED_TENSOR = facts.CALLED, facts.SUPER, facts.GUESSED_TENSOR
TENSOR_PARAMETERS = terms.TENSOR_PARAMETERS
OVERRIDE_HOOKS = terms.OVERRIDE_HOOKS
KERNEL_WRAPPERS = terms.KERNEL_WRAPPERS
LIBRARY_CALLS = frozenset({"define", "impl", *terms.PYTHON_REGISTRARS})
OPERATOR_METHODS = terms.OPERATOR_SIGNS


def clause_text(condition: str) -> str:
    return shortened(" ".join(condition.split()))
