from typing import Any

import numpy as np

from reftensor import _C
from reftensor._tensor import Tensor

def tensor(
    data: Any,
    *,
    dtype: _C.dtype | None = None,
    device: _C.device | str | int | None = None,
    requires_grad: bool = False,
) -> Tensor: ...
def from_numpy(array: np.ndarray[Any, Any], /) -> Tensor: ...
