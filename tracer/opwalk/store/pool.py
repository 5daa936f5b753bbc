"""Runs one phase of indexing over many files, on several processes when that pays."""

import gc
import multiprocessing
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from multiprocessing.sharedctypes import SynchronizedArray
from pathlib import Path
from typing import TypeVar

from opwalk.errors import InputError
from opwalk.files.trees import SourceTree
from opwalk.store.jobs import Task, Worker

Result = TypeVar("Result")
_BATCH = 16
_WORTH_A_POOL = 150
_MOST_WORKERS = 8

_share: "_Share"


def worker_count() -> int:
    configured = os.environ.get("OPWALK_JOBS", "")
    if configured and not (configured.isdecimal() and int(configured)):
        raise InputError(f"OPWALK_JOBS must be a positive whole number, not {configured!r}")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return int(configured or min(cores, _MOST_WORKERS))


def run_phase(
    job: Callable[[Worker, Task], Result], tasks: Sequence[Task], source: SourceTree, indexes: list[Path]
) -> Iterator[tuple[Task, Result]]:
    workers = worker_count()
    if workers == 1 or (len(tasks) < _WORTH_A_POOL and "OPWALK_JOBS" not in os.environ) or not tasks:
        with closing(Worker(source, indexes)) as worker:
            yield from ((task, job(worker, task)) for task in tasks)
        return
    # Forking spares a caller's script from being imported again in each worker.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    batches = [tasks[start : start + _BATCH] for start in range(0, len(tasks), _BATCH)]
    taken = context.Array("B", len(batches))
    pool = ProcessPoolExecutor(workers, context, _start, (source, indexes, batches, taken))
    try:
        # The workers start here, and must not meet Ctrl-C before they have been told to ignore it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            finished = as_completed([pool.submit(_run_next, job) for _ in batches])
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for future in finished:
            batch, results = future.result()
            yield from zip(batches[batch], results, strict=True)
    except BrokenProcessPool:
        raise InputError("an indexing process died, perhaps for lack of memory; try OPWALK_JOBS=1") from None
    finally:
        pool.shutdown(cancel_futures=True)


class _Share:
    """Neighbouring files use the same symbols, so a process keeps to one stretch of them while it can."""

    def __init__(
        self, worker: Worker, batches: list[Sequence[Task]], taken: "SynchronizedArray[int]"
    ) -> None:
        self.worker = worker
        self.batches = batches
        self._taken = taken
        self._next = 0

    def take(self) -> int:
        with self._taken.get_lock():
            if self._next == len(self.batches) or self._taken[self._next]:
                longest = max(re.finditer(b"\0+", bytes(self._taken[:])), key=lambda free: len(free[0]))
                self._next = (longest.start() + longest.end()) // 2
            self._taken[self._next] = 1
        self._next += 1
        return self._next - 1


def _start(
    source: SourceTree, indexes: list[Path], batches: list[Sequence[Task]], taken: "SynchronizedArray[int]"
) -> None:
    global _share
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Reading and linking make no cycles, and scanning their caches for some would double the time.
    gc.disable()
    _share = _Share(Worker(source, indexes), batches, taken)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_next(job: Callable[[Worker, Task], Result]) -> tuple[int, list[Result]]:
    batch = _share.take()
    return batch, [job(_share.worker, task) for task in _share.batches[batch]]
