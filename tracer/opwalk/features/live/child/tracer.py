"""Records Python frames, and starts the framework's recorder as soon as the framework is imported."""

from __future__ import annotations

import _posixsubprocess
import dis
import functools
import itertools
import os
import signal
import sys
import threading
import time
import types
from typing import Any

from .channel import Channel
from .recorders import Hooks, Recorder

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_DISPLACED = "Python calls are missing: the code set its own sys.setprofile, or met the recursion limit"
_SPAWNERS = {_posixsubprocess.fork_exec, os.posix_spawn, os.posix_spawnp, os.system}
# Calls that load libraries. What they run is not the code's own work.
LOADERS = {
    ("importlib._bootstrap", "_find_and_load"),
    ("_frozen_importlib", "_find_and_load"),
    ("ctypes", "__init__"),
}


class _Stack(threading.local):
    def __init__(self) -> None:
        self.thread = threading.get_native_id()
        # For each open call, whether it was logged, and the recorder's token for it.
        self.calls: list[tuple[bool, object]] = []
        self.loader: types.FrameType | None = None
        self.done = False


class Tracer:
    def __init__(self, channel: Channel, hooks: Hooks) -> None:
        self._channel, self._hooks = channel, hooks
        self._recorder: Recorder | None = None
        self._numbers: dict[object, int] = {}
        self._unused_numbers = itertools.count()
        self._stack = _Stack()
        self._lock = threading.RLock()
        self._loading = 0
        self._active = self._stopped = False
        self._calls_left: int = channel.request["max_steps"]
        self._code: types.CodeType | None = None
        os.register_at_fork(before=self._note_process)

    def run(self, code: types.CodeType, names: dict[str, Any]) -> None:
        self._code = code
        self._resume()
        self._active = not self._stopped
        hook = self._on_event
        threading.setprofile(hook)
        sys.addaudithook(self._on_audit)
        try:
            sys.setprofile(hook)
            exec(code, names)
        finally:
            self._stack.done = True

    def await_threads(self) -> None:
        """Python's own first step towards exit, which also closes pools. Taken early to record it."""
        self._stack.done = True
        threading._shutdown()  # type: ignore[attr-defined]

    def stop(self) -> None:
        """Ends the recording; the program may go on."""
        was_stopped, self._stopped, self._active = self._stopped, True, False
        if sys.getprofile() == self._on_event:
            sys.setprofile(None)
        if was_stopped or self._channel.forked:
            return
        if self._recorder:
            self._channel.send("phase", "finishing")
            self._recorder.stop()
        self._channel.send("stopped", [n for n in _STOP_SIGNALS if signal.getsignal(n) == signal.SIG_IGN])

    def _on_audit(self, event: str, arguments: object) -> None:
        if event != "sys.setprofile" or not self._active or self._channel.forked:
            return
        stack, hook = self._stack, self._on_event
        if sys.getprofile() == hook or vars(threading)["_profile_hook"] != hook:
            self._channel.send("note", _DISPLACED)
            # Their returns would go unseen, and later calls would seem to be theirs.
            self._leave_all(stack)
            if stack.loader:
                stack.loader = None
                self._count_loaders(-1)

    def _resume(self) -> None:
        if self._stopped:
            return
        if self._recorder is None:
            self._recorder = self._hooks.start_recorder(self._channel)
        if self._recorder:
            self._recorder.resume()
        self._channel.send("phase", "recording", self._stack.thread)

    def _on_event(self, frame: types.FrameType, event: str, argument: Any) -> None:
        stack = self._stack
        if not self._active or stack.done or self._channel.forked:
            return
        if stack.loader:
            if event == "return" and frame is stack.loader:
                stack.loader = None
                self._count_loaders(-1)
        elif event == "call":
            code, module = frame.f_code, frame.f_globals.get("__name__", "")
            if (module, code.co_name) in LOADERS:
                stack.loader = frame
                self._count_loaders(+1)
            elif code is self._code:
                stack.calls.clear()
            else:
                # A kernel that Python launches is an object with a method of this name.
                caller = frame.f_back if code.co_name == "run" else None
                kernel = caller and self._describe_kernel(caller, frame.f_locals.get("self"))
                self._enter(stack, kernel or self._describe_function(frame, str(module)))
        elif event == "c_call" and self._recorder and self._recorder.yields_to(argument):
            self._channel.send("note", "the recording ends where the code starts a profiler of its own")
            self._leave_all(stack)
            self.stop()
        elif event == "c_call":
            if argument in _SPAWNERS:
                self._note_process()
            self._enter(
                stack, self._describe_kernel(frame, argument) or _describe_builtin(argument, self._hooks)
            )
        elif stack.calls:
            is_silent = event == "return" and argument is None and stack.calls[-1][0]
            self._leave(stack, event == "c_exception" or (is_silent and _is_unwinding(frame)))

    def _describe_function(self, frame: types.FrameType, module: str) -> tuple[object, ...] | None:
        """Kind, module, name, file and line."""
        code = frame.f_code
        if code.co_filename.startswith(self._channel.own_code):
            return None
        if operator := self._hooks.operator_called(frame, module):
            return "operator", "", operator, "", None
        name = getattr(code, "co_qualname", code.co_name)
        return "function", module, name, code.co_filename, code.co_firstlineno

    def _describe_kernel(self, caller: types.FrameType, callee: object) -> tuple[object, ...] | None:
        found = self._hooks.kernel_called(caller, callee)
        return found and ("kernel", "", found[0], caller.f_code.co_filename, found[1])

    def _note_process(self) -> None:
        # Not through `send`, whose calls into json would be recorded as the program's.
        if not (self._stopped or self._channel.forked):
            os.write(self._channel.log, b'["note","other processes were started, and ran unrecorded"]\n')

    def _leave(self, stack: _Stack, raised: bool) -> None:
        logged, token = stack.calls.pop()
        if logged:
            if self._recorder:
                self._recorder.leave_python(token)
            now = time.monotonic_ns()
            os.write(self._channel.log, b'["return",%d,%d,%d]\n' % (stack.thread, now, raised))

    def _leave_all(self, stack: _Stack) -> None:
        while stack.calls:
            self._leave(stack, raised=False)

    def _count_loaders(self, change: int) -> None:
        with self._lock:
            self._loading += change
            if not self._loading:
                self._resume()
            elif self._loading == change:
                self._channel.send("phase", "importing")
                if self._recorder:
                    self._recorder.pause()

    def _enter(self, stack: _Stack, description: tuple[object, ...] | None) -> None:
        if description is None or self._calls_left <= 0:
            stack.calls.append((False, None))
            return
        self._calls_left -= 1
        number = self._numbers.get(description)
        if number is None:
            with self._lock:
                number = next(self._unused_numbers)
                self._channel.send("frame", number, *description)
                self._numbers[description] = number
        os.write(self._channel.log, b'["call",%d,%d,%d]\n' % (stack.thread, time.monotonic_ns(), number))
        stack.calls.append((True, self._recorder.enter_python(number) if self._recorder else None))


def _is_unwinding(frame: types.FrameType) -> bool:
    """A profile function sees an exception as a return of None; only the instruction tells them apart."""
    return not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith(("RETURN", "YIELD", "RESUME"))


def _describe_builtin(function: Any, hooks: Hooks) -> tuple[object, ...] | None:
    """Only the framework's own builtins are of interest."""
    owner = getattr(function, "__self__", None)
    if isinstance(owner, types.ModuleType):
        module = owner.__name__
    else:
        module = getattr(function, "__module__", None) or ""
        if not module:
            # Name the class that defines the method, not a subclass that inherits it.
            classes = (owner if isinstance(owner, type) else type(owner)).__mro__
            defining = next((c for c in reversed(classes) if function.__name__ in vars(c)), classes[0])
            if not hooks.shows_builtins_of(defining.__module__):
                return None
            return "builtin", defining.__module__, f"{defining.__name__}.{function.__name__}", "", None
    is_shown = hooks.shows_builtins_of(module)
    return ("builtin", module, _pybind_name(module, function), "", None) if is_shown else None


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache is newer than Python 3.8)
def _pybind_name(module: str, function: Any) -> str:
    """A pybind11 method does not know its class, so look for the class that holds it."""
    name: str = function.__name__
    for member in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
        if isinstance(member, type) and getattr(vars(member).get(name), "__func__", None) is function:
            return f"{member.__name__}.{name}"
    return name
