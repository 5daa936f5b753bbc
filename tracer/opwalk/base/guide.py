"""What a framework tells its readers: where to start, and what goes without saying."""

from collections.abc import Callable
from typing import NamedTuple


class Start(NamedTuple):
    """A question worth asking first, offered where the trees have its name."""

    name: str
    hint: str
    device: str | None = None
    backward: bool = False
    callers: bool = False


class Guide(NamedTuple):
    starts: tuple[Start, ...] = ()
    examples: str = "A name, a call, FILE:LINE"  # of what may be typed
    notation: str = ""  # a few lines that teach a coding agent to describe a call
    offered_devices: tuple[str, ...] = ()  # even where no file is theirs
    any_device_keys: tuple[str, ...] = ()
    derivative_reason: str = "Run by the backward pass"
    # Whether a condition tests for an unusual input, such as an empty one.
    is_special_case: Callable[[str], bool] = lambda condition: False
