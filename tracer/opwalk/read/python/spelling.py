"""The names to which the native body reader gives a meaning, so that it need know no framework's own."""

from opwalk import profile
from opwalk.guards import shortened
from opwalk.read import facts

CALLED, SUPER, GUESSED_TENSOR = facts.CALLED, facts.SUPER, facts.GUESSED_TENSOR
TENSOR_PARAMETERS = profile.TENSOR_PARAMETERS
OVERRIDE_HOOKS = profile.OVERRIDE_HOOKS
KERNEL_WRAPPERS = profile.KERNEL_WRAPPERS
LIBRARY_CALLS = frozenset({"define", "impl", *profile.PYTHON_REGISTRARS})
OPERATOR_METHODS = profile.OPERATOR_SIGNS


def clause_text(condition: str) -> str:
    return shortened(" ".join(condition.split()))
