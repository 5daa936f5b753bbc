"""Runs the phases of indexing over many files, in other processes when that pays or a limit needs one.

multiprocessing either forks the caller or runs its script again, and loky's workers import from the current
folder. These workers are plain new interpreters.
"""

import gc
import os
import pickle
import re
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import SimpleQueue
from typing import Self, TypeVar

from opwalk.base import limits
from opwalk.base.errors import InputError
from opwalk.store.jobs import Setting, Task, Worker

Result = TypeVar("Result")
_BATCH = 16
_WORTH_A_POOL = 150
_MOST_WORKERS = 8
_START = (
    "import sys; sys.path[:] = dict.fromkeys(sys.argv[2:] + sys.path);"
    "from opwalk.store.pool import serve; serve(int(sys.argv[1]))"
)


def worker_count() -> int:
    configured = os.environ.get("OPWALK_JOBS", "")
    if configured and not (configured.isdecimal() and int(configured)):
        raise InputError(f"OPWALK_JOBS must be a positive whole number, not {configured!r}")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return int(configured or min(cores, _MOST_WORKERS))


class Pool:
    """Starts processes when a phase first needs them, and keeps them for the next."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self._workers: list[tuple[subprocess.Popen[bytes], Connection]] = []
        self._feeders: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process, _line in self._workers:
            process.kill()
        for feeder in self._feeders:
            feeder.join()
        for process, line in self._workers:
            line.close()
            process.wait()

    def run(
        self, job: Callable[[Worker, Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Result]]:
        count = worker_count()
        if len(tasks) < _WORTH_A_POOL and "OPWALK_JOBS" not in os.environ:
            count = 1
        # The time limit needs a signal, and only a main thread gets one.
        if tasks and count == 1 and threading.current_thread() is threading.main_thread():
            with closing(Worker(self.setting)) as worker:
                yield from ((task, job(worker, task)) for task in tasks)
            return
        phase = _Phase(job, [tasks[start : start + _BATCH] for start in range(0, len(tasks), _BATCH)])
        for number in range(min(count, len(phase.batches))):
            if number == len(self._workers):
                self._start()
            feeder = threading.Thread(target=phase.feed, args=(self._workers[number][1],), daemon=True)
            feeder.start()
            self._feeders.append(feeder)
        for _ in phase.batches:
            batch, answer = phase.answers.get()
            if answer is None:
                raise InputError("an indexing process died, perhaps for lack of memory; try OPWALK_JOBS=1")
            if isinstance(results := pickle.loads(answer), Exception):
                raise results
            yield from zip(phase.batches[batch], results, strict=True)

    def _start(self) -> None:
        line, far_end = Pipe()
        with far_end:
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, str(far_end.fileno()), *_search_path()],
                    env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[far_end.fileno()],
                    process_group=0,  # Ctrl-C is for the caller
                )
            except OSError as error:
                raise InputError(f"cannot start {sys.executable!r} to index: {error.strerror}") from None
        self._workers.append((process, line))
        with suppress(OSError):  # its feeder will find it dead
            line.send((self.setting, limits.FILE_SECONDS))


def _search_path() -> list[str]:
    """The caller's, less the current folder, where a stranger's file could pose as any module."""
    folders = [folder for folder in sys.path if os.path.isabs(folder) and os.path.exists(folder)]
    elsewhere = [folder for folder in folders if not os.path.samefile(folder, os.curdir)]
    return [*elsewhere, str(Path(__file__).parents[2])]


class _Phase:
    """Neighbouring files use the same symbols, so a process keeps to one stretch of them while it can."""

    def __init__(self, job: Callable[[Worker, Task], object], batches: list[Sequence[Task]]) -> None:
        self.batches = batches
        self.answers: SimpleQueue[tuple[int, bytes | None]] = SimpleQueue()
        self._job = job
        self._taken = bytearray(len(batches))
        self._lock = threading.Lock()

    def feed(self, line: Connection) -> None:
        """Keeps one batch ahead, so that the process never waits for this thread's turn to run."""
        sent: deque[int] = deque()
        try:
            for batch in self._share():
                line.send((self._job, self.batches[batch]))
                sent.append(batch)
                if len(sent) > 1:
                    self.answers.put((sent.popleft(), line.recv_bytes()))
            while sent:
                self.answers.put((sent.popleft(), line.recv_bytes()))
        except Exception:  # whatever it is, the caller must not wait for ever
            self.answers.put((0, None))

    def _share(self) -> Iterator[int]:
        batch = 0
        while True:
            with self._lock:
                if batch == len(self._taken) or self._taken[batch]:
                    if not (stretches := list(re.finditer(b"\0+", bytes(self._taken)))):
                        return
                    longest = max(stretches, key=lambda free: len(free[0]))
                    batch = (longest.start() + longest.end()) // 2
                self._taken[batch] = 1
            yield batch
            batch += 1


def serve(descriptor: int) -> None:
    """A worker's life. It ends when the caller does."""
    # Linking makes no cycles, and scanning its caches for some would double the time.
    gc.disable()
    line, worker, last_job = Connection(descriptor), None, None
    try:
        setting, limits.FILE_SECONDS = line.recv()
        while True:
            job, tasks = line.recv()
            answer: object
            try:
                if worker is None or job is not last_job:
                    worker = None
                    gc.collect()
                    worker, last_job = Worker(setting), job
                answer = [job(worker, task) for task in tasks]
            except Exception as error:
                answer = error
            line.send(answer)
            if job is Worker.read:  # a module's syntax tree can be part of one
                gc.collect(0)
    except (OSError, EOFError):
        os._exit(0)
