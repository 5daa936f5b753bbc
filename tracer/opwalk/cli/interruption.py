"""Signals while the user's code runs."""

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def interruption() -> Iterator[list[int]]:
    """The signals received. The first ends the run and keeps its trace; a Ctrl-C then gives that up."""
    received: list[int] = []

    def on_signal(number: int, frame: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
