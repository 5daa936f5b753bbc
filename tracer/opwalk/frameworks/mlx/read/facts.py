"""What MLX's readers add to the facts."""

from opwalk.read.facts import Facts


class MlxFacts(Facts):
    compiled: list[str] = []  # noqa: RUF012 - Python functions that `mx.compile` decorates
    function_layers: list[str] = []  # noqa: RUF012 - classes whose `__call__` is a plain function
