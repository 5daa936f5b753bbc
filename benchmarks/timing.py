"""What a command costs."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

OPWALK = (sys.executable, "-m", "opwalk")


class Cost(NamedTuple):
    """In seconds. Unlike the clock, processor time hardly depends on what else the machine is doing."""

    clock: float
    processor: float


def timed(command: Sequence[str | Path], given: str = "", worst_status: int = 0) -> tuple[str, Cost]:
    """What it prints, with `given` on its standard input, and its cost."""
    clock, processor = time.perf_counter(), _spent()
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if not 0 <= done.returncode <= worst_status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout, Cost(time.perf_counter() - clock, _spent() - processor)


def median_costs(commands: Sequence[Sequence[str | Path]], runs: int, worst_status: int = 0) -> list[Cost]:
    """The commands take turns, which exposes all to the same noise."""
    rounds = [[timed(command, worst_status=worst_status)[1] for command in commands] for _ in range(runs)]
    return [_median(costs) for costs in zip(*rounds, strict=True)]


def _median(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(c.clock for c in costs), statistics.median(c.processor for c in costs))


def _spent() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
