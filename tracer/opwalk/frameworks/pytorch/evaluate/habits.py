"""How PyTorch's own runtime behaves, in the few respects in which the bundled engine's does not."""

from collections.abc import Sequence

from opwalk.base.model import Edge
from opwalk.evaluate.rules import Machine, Primitives, Use
from opwalk.evaluate.values import Enumerator, Value
from opwalk.frameworks.pytorch.evaluate.structured import run_structured
from opwalk.frameworks.pytorch.evaluate.values import meta_name
from opwalk.frameworks.pytorch.read.facts import Operator


class Habits:
    checks_devices = True  # in the generated wrapper of a kernel
    wraps_numbers = True  # the parser takes a number for a tensor, for some operators

    def primitives(self, usual: Primitives) -> Primitives:
        return usual

    def follows_view(self, name: str) -> bool:
        """Through its source, even where the route does not ask for views."""
        return False

    def reads_view(self, name: str) -> bool:
        """Its result comes from its source, and not from its primitive."""
        return False

    def keeps_books(self, written: str) -> bool:
        return False

    def printed_dtype(self, dtype: Value) -> Value:
        """As a stream prints a tensor's `dtype()`."""
        return meta_name(dtype)

    def check_dtype(self, machine: Machine, dtype: Enumerator) -> None:
        """Raises if no tensor can have it."""

    def structured(self, use: Use, operator: Operator, edge: Edge, values: Sequence[Value]) -> Value:
        return run_structured(use, operator, edge, values)
