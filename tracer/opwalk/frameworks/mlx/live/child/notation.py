"""Makes the arrays of a described call. Run by path, so it imports nothing of opwalk's."""

from __future__ import annotations

import contextlib
import importlib
import sys
from typing import Any


class Notation:
    """`f32`, whose subscript is a shape."""

    def __init__(self, mx: Any, dtype: Any) -> None:
        self._mx, self._dtype = mx, dtype

    def __getitem__(self, sizes: Any) -> Any:
        """Whole numbers are zeros, which any index may be."""
        mx, shape = self._mx, sizes if isinstance(sizes, tuple) else (sizes,)
        is_inexact = mx.issubdtype(self._dtype, mx.inexact)
        return (mx.random.uniform(shape=shape) if is_inexact else mx.zeros(shape) + 0).astype(self._dtype)


class Scene:
    def __init__(self, package: Any, is_gpu: bool, dtypes: dict[str, str], modules: dict[str, str]) -> None:
        self.names = {short: importlib.import_module(f"mlx.{name}") for short, name in modules.items()}
        self._mx = mx = importlib.import_module("mlx.core")
        self.names.update({short: Notation(mx, getattr(mx, name)) for short, name in dtypes.items()})  # type: ignore[misc]
        mx.set_default_device(mx.gpu if is_gpu else mx.cpu)

    def making_operands(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def begin(self) -> None:
        """So that only the call's own work is left to do."""
        operands = vars(sys.modules["__main__"])["_operands"]
        self._mx.eval([getattr(each, "__self__", each) for each in operands])

    def described(self, result: Any) -> tuple[str, tuple[int, ...]] | None:
        if not isinstance(result, self._mx.array):
            return None
        return str(result.dtype).rpartition(".")[2], result.shape
