"""Records Python frames, and starts the framework's recorder as soon as the framework is imported."""

from __future__ import annotations

import dis
import functools
import itertools
import os
import sys
import threading
import time
import types
from typing import Any

from .channel import Channel
from .recorders import Recorder, start_recorder

_HERE = os.path.dirname(__file__)
_FRAMEWORKS = ("torch", "reftensor")
# Calls that load libraries. What they run is not the code's own work.
_LOADERS = {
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


class Tracer:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._recorder: Recorder | None = None
        self._numbers: dict[object, int] = {}
        self._unused_numbers = itertools.count()
        self._stack = _Stack()
        self._lock = threading.RLock()
        self._loading = 0
        self._active = False
        self._calls_left: int = channel.request["max_steps"]
        self._code: types.CodeType | None = None

    def run(self, code: types.CodeType, names: dict[str, Any]) -> None:
        self._code = code
        self._resume()
        self._active = True
        threading.setprofile(self._on_event)
        try:
            sys.setprofile(self._on_event)
            exec(code, names)
            self._await_threads()
        finally:
            sys.setprofile(None)
            self._active = False
            if self._recorder and not self._channel.forked:
                self._channel.send("phase", "finishing")
                self._recorder.stop()

    def _await_threads(self) -> None:
        """As the interpreter does before it exits."""
        sys.setprofile(None)
        pools = sys.modules.get("concurrent.futures.thread")
        if pools:
            pools._python_exit()
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()

    def _resume(self) -> None:
        if self._recorder is None:
            self._recorder = start_recorder(self._channel)
        if self._recorder:
            self._recorder.resume()
        self._channel.send("phase", "recording", self._stack.thread)

    def _on_event(self, frame: types.FrameType, event: str, argument: Any) -> None:
        stack = self._stack
        if not self._active or self._channel.forked:
            return
        if stack.loader:
            if event == "return" and frame is stack.loader:
                stack.loader = None
                self._count_loaders(-1)
        elif event == "call":
            code, module = frame.f_code, frame.f_globals.get("__name__", "")
            if (module, code.co_name) in _LOADERS:
                stack.loader = frame
                self._count_loaders(+1)
            elif code is self._code:
                stack.calls.clear()
            else:
                self._enter(stack, _describe_function(frame, str(module)))
        elif event == "c_call":
            self._enter(stack, _describe_builtin(argument))
        elif stack.calls:
            logged, token = stack.calls.pop()
            if logged:
                if self._recorder:
                    self._recorder.leave_python(token)
                raised = event == "c_exception" or (
                    event == "return" and argument is None and _is_unwinding(frame)
                )
                line = b'["return",%d,%d,%d]\n' % (stack.thread, time.monotonic_ns(), raised)
                os.write(self._channel.log, line)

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


def _describe_function(frame: types.FrameType, module: str) -> tuple[object, ...] | None:
    """Kind, module, name, file and line."""
    code = frame.f_code
    if code.co_filename.startswith(_HERE):
        return None
    if module == "torch._ops" and code.co_name == "__call__":
        # `torch.ops` calls are boxed, and pass through no function that names the operator.
        members = getattr(frame.f_locals.get(code.co_varnames[0]), "__dict__", {})
        operator = members.get("_qualified_op_name") or ("_schema" in members and members.get("_name"))
        if operator:
            return "operator", "", operator, "", None
    return (
        "function",
        module,
        getattr(code, "co_qualname", code.co_name),
        code.co_filename,
        code.co_firstlineno,
    )


def _describe_builtin(function: Any) -> tuple[object, ...] | None:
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
            if defining.__module__.partition(".")[0] not in _FRAMEWORKS:
                return None
            return "builtin", defining.__module__, f"{defining.__name__}.{function.__name__}", "", None
    if module.partition(".")[0] not in _FRAMEWORKS or module.startswith("torch._ops"):
        return None
    return "builtin", module, _pybind_name(module, function), "", None


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache is newer than Python 3.8)
def _pybind_name(module: str, function: Any) -> str:
    """A pybind11 method does not know its class, so look for the class that holds it."""
    name: str = function.__name__
    for member in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
        if isinstance(member, type) and getattr(vars(member).get(name), "__func__", None) is function:
            return f"{member.__name__}.{name}"
    return name
