"""Runs one phase of indexing over many files, on several processes when that pays."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from opwalk.errors import InputError
from opwalk.files.trees import SourceTree
from opwalk.store.jobs import Task, Worker

Result = TypeVar("Result")
_BATCH = 16
_WORTH_A_POOL = 150
_MOST_WORKERS = 8

_worker: Worker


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
    pool = ProcessPoolExecutor(workers, context, _start, (source, indexes))
    try:
        # The workers start here, and must not meet Ctrl-C before they have been told to ignore it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            results = pool.map(_run, [job] * len(tasks), tasks, chunksize=_BATCH)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield from zip(tasks, results, strict=True)
    except BrokenProcessPool:
        raise InputError("an indexing process died, perhaps for lack of memory; try OPWALK_JOBS=1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(source: SourceTree, indexes: list[Path]) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Few cycles are made, and scanning the growing caches for them would double the time.
    gc.freeze()
    gc.set_threshold(100_000, 1000, 1000)
    _worker = Worker(source, indexes)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(job: Callable[[Worker, Task], Result], task: Task) -> Result:
    return job(_worker, task)
