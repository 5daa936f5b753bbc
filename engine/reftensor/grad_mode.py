"""Switching autograd off."""

from collections.abc import Iterator
from contextlib import contextmanager

from reftensor import _C


@contextmanager
def no_grad() -> Iterator[None]:
    """Within this, the thread's operators record no backward graph."""
    previous = _C.is_grad_enabled()
    _C._set_grad_enabled(False)
    try:
        yield
    finally:
        _C._set_grad_enabled(previous)
