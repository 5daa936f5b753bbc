"""Keeps a child process within its budgets, and stops it when asked."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from opwalk.base.recording import Outcome, Request, Status

if TYPE_CHECKING:
    from opwalk.features.live.transcript import Transcript

# Seconds. The setup, an import and the profiler's export each get at least the first of these.
_LOADING_ALLOWANCE = 120.0
# For an export that someone is waiting to interrupt.
_HURRIED_EXPORT = 30.0
# For a program to act on a signal, and for an interpreter to unload its modules.
_GRACE = 10.0
# For the child to get back to Python, where it can stop its recorder.
_ANSWER = 5.0
# About what it takes to get one call out of the profiler and onto the screen; making it can take 2 µs.
_EXPORT_PER_CALL = 40e-6
_POLL = 0.015
_PROGRESS_INTERVAL = 0.1
_ON_THE_CLOCK = ("recording", "running unrecorded", "exiting")


class Supervisor:
    def __init__(
        self,
        child: subprocess.Popen[bytes],
        transcript: "Transcript",
        request: Request,
        progress: Callable[[str], None],
        cancelled: Callable[[], bool],
    ) -> None:
        self._child, self._transcript, self._request = child, transcript, request
        self._progress, self._cancelled = progress, cancelled
        self._spent = 0.0
        self._polled = self._reported = time.monotonic()

    def wait(self, stop_signal: Callable[[], int]) -> Outcome | None:
        """None if the child ended by itself. Otherwise says why it must be killed, if it still runs."""
        while self._poll():
            if self._cancelled():
                return Outcome(Status.INTERRUPTED, self._interrupt(stop_signal()))
            if message := self._over_budget():
                # The other recorders have already written all that they know.
                if self._transcript.method == "profiler":
                    self._stop_recorder()
                if self._cancelled():
                    return Outcome(Status.INTERRUPTED, "interrupted")
                return Outcome(Status.BUDGET, message)
        return None

    def _poll(self) -> bool:
        """Whether the child still runs."""
        time.sleep(_POLL)
        transcript, before = self._transcript, self._transcript.phase
        transcript.read()
        now = time.monotonic()
        if before in _ON_THE_CLOCK and transcript.phase in _ON_THE_CLOCK:
            self._spent += now - self._polled
        self._polled = now
        if now - self._reported > _PROGRESS_INTERVAL:
            self._reported = now
            steps = transcript.steps()
            self._progress(f"{transcript.phase}, {steps:,} calls" if steps else transcript.phase)
        return self._child.poll() is None

    def _over_budget(self) -> str:
        request, phase = self._request, self._transcript.phase
        steps = self._transcript.steps()
        if steps >= request.max_steps:
            return out_of_steps(request)
        is_held = self._transcript.method == "profiler" and phase == "recording"
        if is_held and self._spent <= request.timeout < steps * _EXPORT_PER_CALL:
            return f"stopped, as more calls take over {request.timeout:g} s to export; --timeout allows more"
        if phase in _ON_THE_CLOCK:
            limit, is_over = request.timeout, self._spent > request.timeout
        else:
            least = max(request.timeout - self._spent, _GRACE)
            limit = least if phase == "unloading" else max(request.timeout, _LOADING_ALLOWANCE)
            is_over = self._in_phase() > limit
        during = "" if phase == "recording" else f", while {phase}"
        return f"stopped after {limit:.4g} s{during}; --timeout allows more" if is_over else ""

    def _in_phase(self) -> float:
        return time.monotonic() - self._transcript.phase_began

    def _stop_recorder(self) -> None:
        # Processes other than the child ignore this signal.
        signal_group(self._child, signal.SIGURG)
        transcript, deadline = self._transcript, time.monotonic() + _ANSWER
        while not transcript.recorder_stopped and self._poll():
            export = _HURRIED_EXPORT if self._cancelled() else max(self._request.timeout, _LOADING_ALLOWANCE)
            if self._in_phase() > export if transcript.phase == "finishing" else time.monotonic() > deadline:
                return

    def _interrupt(self, number: int) -> str:
        """The program gets the signal that it would have got without opwalk, and time to act on it."""
        if self._transcript.phase == "starting":
            return "interrupted"
        if not self._request.is_snippet:
            self._stop_recorder()
        if number in self._transcript.ignored_signals:
            return "interrupted"
        signal_group(self._child, number)
        deadline = time.monotonic() + _GRACE
        while self._poll():
            if time.monotonic() > deadline:
                return f"interrupted, and killed because it was still running {_GRACE:g} s later"
        return "interrupted"


def signal_group(child: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)


def out_of_steps(request: Request) -> str:
    advice = "--max-steps allows more" + ("" if request.operators_only else ", and --operators records less")
    return f"stopped after {request.max_steps:,} calls; {advice}"
