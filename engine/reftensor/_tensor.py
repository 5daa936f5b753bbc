"""The part of Tensor that is written in Python: operators, indexing and printing."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterator
from types import EllipsisType
from typing import Any, NoReturn

import numpy as np

from reftensor import _C

Index = int | slice | EllipsisType


def _compare(method: Callable[..., Tensor], other: object) -> Any:
    """As in PyTorch, what is no kind of number is left to Python: unequal to any tensor, and unordered."""
    if isinstance(other, np.ndarray):
        other = _C._VariableFunctions.tensor(other)
    return method(other) if isinstance(other, Tensor | numbers.Number | np.generic) else NotImplemented


def _refuse_bools(*operands: Tensor | float) -> None:
    for operand in operands:
        if operand.dtype is _C.bool if isinstance(operand, Tensor) else isinstance(operand, bool | np.bool_):
            raise RuntimeError("bools cannot be subtracted or negated")


class Tensor(_C.TensorBase):
    # Makes `np.float32(2) * tensor` come to __rmul__ instead of turning the tensor into an array.
    __array_priority__ = 1000

    def __add__(self, other: Tensor | float) -> Tensor:
        return self.add(other)

    def __iadd__(self, other: Tensor | float) -> Tensor:
        return self.add_(other)

    def __sub__(self, other: Tensor | float) -> Tensor:
        _refuse_bools(self, other)
        return self.add(other, alpha=-1)

    def __isub__(self, other: Tensor | float) -> Tensor:
        _refuse_bools(self, other)
        return self.add_(other, alpha=-1)

    def __rsub__(self, other: float) -> Tensor:
        _refuse_bools(self, other)
        return self.mul(-1).add(other)

    def __neg__(self) -> Tensor:
        _refuse_bools(self)
        return self.mul(-1)

    def __mul__(self, other: Tensor | float) -> Tensor:
        return self.mul(other)

    def __imul__(self, other: Tensor | float) -> Tensor:
        return self.mul_(other)

    def __matmul__(self, other: Tensor) -> Tensor:
        return self.mm(other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __eq__(self, other: object) -> Any:
        return _compare(self.eq, other)

    def __ne__(self, other: object) -> Any:
        return _compare(self.ne, other)

    def __lt__(self, other: object) -> Any:
        return _compare(self.lt, other)

    def __le__(self, other: object) -> Any:
        return _compare(self.le, other)

    def __gt__(self, other: object) -> Any:
        return _compare(self.gt, other)

    def __ge__(self, other: object) -> Any:
        return _compare(self.ge, other)

    __hash__ = _C.TensorBase.__hash__

    def __contains__(self, element: Tensor | float) -> bool:
        return bool(self.eq(element).sum())

    def _refuse_data(self, value: object = None) -> NoReturn:
        raise AttributeError("a tensor has no `data` here: read through detach(), and write under no_grad()")

    # Left undefined, `x.data = y` would set an attribute that nothing reads.
    data = property(_refuse_data, _refuse_data)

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
        return np.asarray(self.numpy(), dtype) if copy is None else np.array(self.numpy(), dtype, copy=copy)

    def tolist(self) -> Any:
        return self.detach().cpu().numpy().tolist()

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if self.ndim == 0 else super().__format__(format_spec)

    def __repr__(self) -> str:
        values = self.detach().cpu().numpy()
        parts = [np.array2string(values, separator=", ", prefix="tensor(", precision=4)]
        if values.size == 0 and self.ndim > 1:
            parts.append(f"size={self.shape}")
        if self.is_cuda:
            parts.append(f"device='{self.device}'")
        if self.dtype is _C.float64 or (values.size == 0 and self.dtype is not _C.float32):
            parts.append(f"dtype={self.dtype}")
        try:
            grad_fn: object = self.grad_fn
        except RuntimeError:  # a view taken under no_grad, whose memory was then written to
            grad_fn = "<Invalid>"
        if grad_fn is not None:
            parts.append(f"grad_fn={grad_fn}")
        elif self.requires_grad:
            parts.append("requires_grad=True")
        return f"tensor({', '.join(parts)})"


_C._set_tensor_class(Tensor)
