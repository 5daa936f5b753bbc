"""The part of Tensor that is written in Python: operators, indexing and printing."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from types import EllipsisType
from typing import Any

import numpy as np

from reftensor import _C

Index = int | slice | EllipsisType


class Tensor(_C.TensorBase):
    # Makes `np.float32(2) * tensor` come to __rmul__ instead of turning the tensor into an array.
    __array_priority__ = 1000

    def __add__(self, other: Tensor | float) -> Tensor:
        return self.add(other)

    def __iadd__(self, other: Tensor | float) -> Tensor:
        return self.add_(other)

    def __sub__(self, other: Tensor | float) -> Tensor:
        return self.add(other, alpha=-1)

    def __isub__(self, other: Tensor | float) -> Tensor:
        return self.add_(other, alpha=-1)

    def __rsub__(self, other: float) -> Tensor:
        return self.mul(-1).add(other)

    def __neg__(self) -> Tensor:
        return self.mul(-1)

    def __mul__(self, other: Tensor | float) -> Tensor:
        return self.mul(other)

    def __imul__(self, other: Tensor | float) -> Tensor:
        return self.mul_(other)

    def __matmul__(self, other: Tensor) -> Tensor:
        return self.mm(other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        """Integers, slices and one `...`. The result is always a view."""
        indices = key if isinstance(key, tuple) else (key,)
        skips = sum(index is ... for index in indices)
        skipped = self.ndim - (len(indices) - skips)
        if skipped < 0 or skips > 1:
            raise IndexError(f"too many indices for a tensor of dimension {self.ndim}")
        result, dim = self, 0
        for index in indices:
            if index is ...:
                dim += skipped
            elif isinstance(index, slice):
                result = result.slice(dim, *index.indices(result.shape[dim]))
                dim += 1
            elif isinstance(index, int | np.integer) and not isinstance(index, bool):
                result = result.select(dim, operator.index(index))
            else:
                raise TypeError(
                    f"tensors are indexed by integers, slices and ..., not {type(index).__name__}"
                )
        return self.alias() if result is self else result

    def __setitem__(self, key: Index | tuple[Index, ...], value: Tensor | float) -> None:
        if isinstance(value, Tensor):
            self[key].copy_(value)
        else:
            self[key].fill_(value)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len() of a 0-d tensor")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self.select(0, index) for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return self.numpy().astype(dtype or self.numpy().dtype, copy=bool(copy))

    def tolist(self) -> Any:
        return self.detach().cpu().numpy().tolist()

    def __repr__(self) -> str:
        values = self.detach().cpu().numpy()
        parts = [np.array2string(values, separator=", ", prefix="tensor(", precision=4)]
        if values.size == 0 and self.ndim > 1:
            parts.append(f"size={self.shape}")
        if self.is_cuda:
            parts.append(f"device='{self.device}'")
        if self.dtype is _C.float64 or (values.size == 0 and self.dtype is not _C.float32):
            parts.append(f"dtype={self.dtype}")
        if self.grad_fn is not None:
            parts.append(f"grad_fn={self.grad_fn}")
        elif self.requires_grad:
            parts.append("requires_grad=True")
        return f"tensor({', '.join(parts)})"


_C._set_tensor_class(Tensor)
