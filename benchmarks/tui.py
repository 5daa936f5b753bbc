"""The explorer's start and key latency on a pseudo-terminal, beside a bare Textual app.

    python benchmarks/tui.py ~/pytorch

A key's time runs from writing it to the last byte of the redraw that it causes. Targets, with a warm index:
first screen within 1 s; a key within 50 ms at the median and 150 ms at the 95th percentile.
"""

import os
import pty
import select
import statistics
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

from opwalk import open_index

COLUMNS, ROWS = 160, 48
STARTS = 5
# A redraw is over when the app has been silent for this long.
SILENCE = 0.25
PATIENCE = 60
QUERIES = ("Tensor.to", "conv2d", "copy_kernel_cuda", "softmx", "aten::add")
CHAINS = ("Tensor.to", "F.conv2d", "torch.matmul")
MOVES = 16
DOWN, TAB, ENTER, CLEAR = "\x1b[B", "\t", "\r", "\x15"
PEER = """
from textual.app import App
from textual.widgets import Input, Tree
class Peer(App):
    def compose(self):
        box, tree = Input(), Tree("Start from")
        box.cursor_blink = False
        for number in range(100):
            tree.root.add_leaf(f"line {number}")
        tree.root.expand()
        yield from (box, tree)
Peer().run()
"""


class Screen:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def _read(self, timeout: float) -> bytes:
        is_ready = select.select([self._descriptor], [], [], timeout)[0]
        return os.read(self._descriptor, 1 << 16) if is_ready else b""

    def wait_for(self, text: str) -> None:
        seen = b""
        while text.encode() not in seen:
            if not (more := self._read(PATIENCE)):
                sys.exit(f"{text!r} never appeared")
            seen += more

    def press(self, keys: str, silence: float = SILENCE) -> float | None:
        """Seconds until the screen had settled; None if the key changed nothing."""
        began, ended = time.perf_counter(), None
        os.write(self._descriptor, keys.encode())
        while self._read(silence):
            ended = time.perf_counter() - began
        return ended


@contextmanager
def running(arguments: list[str]) -> Iterator[Screen]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": str(COLUMNS), "LINES": str(ROWS)}
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as app:
        try:
            yield Screen(ours)
        finally:
            app.kill()
            os.close(ours)
            os.close(theirs)


def first_screen(arguments: list[str]) -> float:
    """The starting points are listed only once the index is open."""
    began = time.perf_counter()
    with running(arguments) as screen:
        screen.wait_for("Start from")
        return time.perf_counter() - began


def key_times(arguments: list[str], *, is_peer: bool) -> tuple[list[float], list[float]]:
    typed, moved = [], []
    with running(arguments) as screen:
        screen.wait_for("Start from")
        screen.press("", 1)
        for query in QUERIES:
            typed += [screen.press(key) for key in query]
            screen.press(CLEAR)
        screen.press(TAB * is_peer)
        for at, name in enumerate(CHAINS):
            for keys in () if is_peer else ("/" * bool(at), name, ENTER):
                screen.press(keys, 1)
            moved += [screen.press(DOWN) for _ in range(MOVES)]
    return [took for took in typed if took], [took for took in moved if took]


def report(label: str, ours: float, theirs: float) -> None:
    print(
        f"{label:28} opwalk {ours * 1e3:6.0f} ms   bare Textual {theirs * 1e3:6.0f} ms   {ours / theirs:.2f}x"
    )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    open_index(sys.argv[1]).close()
    explorer, peer = ["-m", "opwalk", "browse", "--src", sys.argv[1]], ["-c", PEER]
    starts = [(first_screen(explorer), first_screen(peer)) for _ in range(STARTS)]
    report("first screen, median", *map(statistics.median, zip(*starts, strict=True)))
    times = key_times(explorer, is_peer=False), key_times(peer, is_peer=True)
    for label, ours, theirs in zip(("key in search", "move in the tree"), *times, strict=True):
        report(f"{label}, median", statistics.median(ours), statistics.median(theirs))
        report(f"{label}, 95th", *(statistics.quantiles(took, n=20)[-1] for took in (ours, theirs)))


if __name__ == "__main__":
    main()
