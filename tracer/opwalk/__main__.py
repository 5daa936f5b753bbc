"""The `opwalk` program: the command line, in a process of its own."""

import atexit
import os
import sys
from contextlib import suppress

from opwalk.cli import main


def start() -> int:
    ended: list[int] = []
    atexit.register(_leave, ended)  # the first to be registered runs last
    ended.append(main())
    return ended[0]


def _leave(ended: list[int]) -> None:
    """All that Python would still do is free each object, which takes a thirtieth of a trace's time."""
    with suppress(OSError, ValueError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        if ended:
            os._exit(ended[0])


if __name__ == "__main__":
    sys.exit(start())
