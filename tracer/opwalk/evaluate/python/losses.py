"""Why a Python call could not be followed."""

import sys
from typing import NamedTuple

from opwalk.evaluate.values import Value, is_known, options_of
from opwalk.store.graph import Store

COMPUTED = "<computed>"  # stands for the package of whatever is looked up by a name that is unknown
# They only work out shapes and grids, or move data about.
_HELPERS = sys.stdlib_module_names | {"numpy", "einops", "triton", "cutlass", "packaging"}


class Loss(NamedTuple):
    why: str  # empty if the call is not known to lead anywhere
    is_own: bool = False  # it goes on in the project's own code, so it is no side call


def loss_of(store: Store, callee: Value) -> Loss:
    """A method of an unknown argument is most likely a tensor's, and no loss."""
    if is_known(callee):
        return Loss("what is spread into its arguments is unknown")
    callee = options_of(callee)[0]
    package = callee.outside.partition(".")[0]
    if not package:
        return Loss("" if callee.why else "what it stands for is unknown")
    if package == COMPUTED:
        return Loss("its name is computed as the program runs", is_own=True)
    if package in _HELPERS:
        return Loss("")
    if store.symbols.python(package):
        return Loss(f"{callee.outside} has no source here; the build may generate it", is_own=True)
    return Loss(f"{package} is not in these trees")
