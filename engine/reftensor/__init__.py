"""A tensor library with PyTorch's architecture and names, small enough to read."""

from reftensor import _backend  # isort: skip  # Chooses which build of _C the imports below get.
from reftensor import _C, cuda
from reftensor._C import bool, device, dtype, float32, float64, int64, is_grad_enabled
from reftensor._C._VariableFunctions import *  # noqa: F403
from reftensor._tensor import Tensor
from reftensor.grad_mode import no_grad

__all__ = [
    "Tensor",
    "bool",
    "cuda",
    "device",
    "dtype",
    "float32",
    "float64",
    "int64",
    "is_grad_enabled",
    "no_grad",
]
__all__ += [name for name in dir(_C._VariableFunctions) if not name.startswith("_")]
del _backend
