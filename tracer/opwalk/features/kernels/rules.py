"""What reading kernels' names needs to know about a framework. The defaults suit plain CUDA."""

from typing import NamedTuple

from opwalk.base.model import Node
from opwalk.store.graph import Store


class Generated(NamedTuple):
    generator: str
    fused: str = ""  # the part of the name that lists operators, joined by underscores


class KernelRules:
    # A regular expression for template arguments that are not a kernel's own work.
    machinery = "(std|thrust|cub|cutlass|cute|rocprim)::"
    fused_prefix = ""  # the namespace that a generated kernel's name leaves off its operators

    def generated(self, name: str) -> Generated | None:
        """For a kernel that the framework writes and compiles while the program runs."""
        return None

    def wrapped_in(self, store: Store, functor: str) -> list[Node]:
        """The functions that a functor runs, if the build generates it."""
        return []
