"""Keeps deep recursion from calling the system at every other step."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_SLOTS = 1 << 17  # a power of two, so that the block is twice the frame's size


def with_frames_in_one_block(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """CPython keeps frames in blocks of 16 KiB, which it maps and unmaps whenever a call crosses an edge.

    A frame that claims a megabyte gets a block of two, and all the calls beneath it fit in the rest.
    Pages that are never touched cost nothing.
    """

    def large(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        return function(*arguments, **keywords)

    large.__code__ = large.__code__.replace(co_stacksize=_SLOTS)
    return wraps(function)(large)
