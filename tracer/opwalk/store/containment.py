"""Keeps a file that cannot be read or linked from costing more than its own edges."""

import signal
import sqlite3
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from opwalk.base import limits
from opwalk.base.errors import OpwalkError

Result = TypeVar("Result")
# Starts the reason given for a failure that no limit explains.
OUR_FAULT = "opwalk failed on it"
_SLACK_SECONDS = 0.01


class _OutOfTime(BaseException):
    """Not an Exception, so that no reader takes it for a fault in one declaration."""


def contained(work: Callable[[], Result], instead: Callable[[str], Result]) -> Result:
    """The result of `work`, or of `instead` given the reason why there is none."""
    try:
        return _within_time(work)
    except (OpwalkError, sqlite3.Error):
        raise
    except (_OutOfTime, TimeoutError):
        reason = "it takes too long to analyse"
    except RecursionError:
        reason = "it nests too deeply"
    except MemoryError:
        reason = "it needs too much memory"
    except OSError as error:
        reason = error.strerror or str(error)
    except Exception as error:
        reason = f"{OUR_FAULT} ({error!a:.200})"
    return instead(reason)


def _within_time(work: Callable[[], Result]) -> Result:
    """Counts processor time, so that a busy machine gets the same index. Only a main thread has signals."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    deadline = time.thread_time() + limits.FILE_SECONDS

    def interrupt(*_: object) -> None:
        # The timer also counts the time of the caller's other threads.
        if (left := deadline - time.thread_time()) <= 0:
            raise _OutOfTime
        signal.setitimer(signal.ITIMER_VIRTUAL, left + _SLACK_SECONDS)

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, limits.FILE_SECONDS)
        return work()
    except SystemError:
        # What the interruption becomes when it falls inside a callback from tree-sitter.
        if not signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
            raise _OutOfTime from None
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous or signal.SIG_DFL)
