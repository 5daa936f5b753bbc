"""Room on Python's stack for as long as any thread evaluates."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from opwalk.base import limits

# An evaluated call costs some tens of the interpreter's own.
_FRAMES = 100 * limits.EVALUATION_DEPTH
_changing = threading.Lock()
_earlier_limits: list[int] = []


@contextmanager
def deep_stack() -> Iterator[None]:
    """The limit is the whole process's, so the last to leave puts back what the first found."""
    with _changing:
        _earlier_limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_earlier_limits[-1], _FRAMES))
    try:
        yield
    finally:
        with _changing:
            sys.setrecursionlimit(_earlier_limits.pop())
