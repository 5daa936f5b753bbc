"""Tells a profiler which line of the user's, and which module, each operator belongs to."""

from __future__ import annotations

import os
import sys
import sysconfig
import threading
import time
import types
from typing import Any, NamedTuple

from .channel import Channel
from .recorders import Hooks
from .tracer import LOADERS, Tracer

# A line that calls no operator may still launch a kernel, but not in less than this.
_QUICKEST_LAUNCH = 20e-6
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_GIVEN_AS_TEXT = ("<code>", "<setup>")


class _Place(NamedTuple):
    file: str = ""
    line: int = 0
    function: str = ""
    inside: str = ""  # the library's file that the line has called


class _Position(threading.local):
    def __init__(self) -> None:
        self.place = _Place()
        self.since, self.operators = 0.0, 0
        # For each frame that is followed, the place to go back to and the recorder's token for it.
        self.frames: list[tuple[types.FrameType, _Place, object]] = []
        self.loader: types.FrameType | None = None


class LineTracer(Tracer):
    """A mark follows the operators that it names, so that a line which ran none costs no event."""

    def __init__(self, channel: Channel, hooks: Hooks) -> None:
        super().__init__(channel, hooks)
        self._position = _Position()
        self._is_users: dict[str, bool] = {}

    def run(self, code: types.CodeType, names: dict[str, Any]) -> None:
        self._resume()
        self._active = not self._stopped
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            exec(code, names)
        finally:
            sys.settrace(None)

    def stop(self) -> None:
        if self._active:
            self._move(_Place())
        super().stop()

    def _on_call(self, frame: types.FrameType, event: str, _: object) -> Any:
        position, code = self._position, frame.f_code
        if position.loader or not self._active or self._channel.forked:
            return None
        place, token = position.place, None
        if self._is_user_code(frame):
            self._move(_Place(code.co_filename, frame.f_lineno, code.co_name))
        else:
            if (frame.f_globals.get("__name__"), code.co_name) in LOADERS:
                position.loader = frame
                self._count_loaders(+1)
            elif self._recorder and self._recorder.yields_to(code):
                self._channel.send(
                    "refused", "the code starts a profiler of its own; give the trace that it exports"
                )
                self.stop()
            elif self._recorder:
                token = self._recorder.enter_module(frame)
            if not place.inside:
                self._move(place._replace(inside=code.co_filename))
            elif token is None and position.loader is None:
                return None
            frame.f_trace_lines = False
        position.frames.append((frame, place, token))
        return self._on_step

    def _on_step(self, frame: types.FrameType, event: str, _: object) -> Any:
        position = self._position
        if not self._active or not position.frames or position.frames[-1][0] is not frame:
            return self._on_step
        if event == "line":
            self._move(_Place(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
        elif event == "return":
            _, place, token = position.frames.pop()
            self._move(place)
            if self._recorder:
                self._recorder.leave_python(token)
            if position.loader is frame:
                position.loader = None
                self._count_loaders(-1)
        return self._on_step

    def _move(self, place: _Place) -> None:
        position, recorder = self._position, self._recorder
        if recorder and place != position.place:
            operators = recorder.operators_run()
            has_run = operators is None or operators != position.operators
            if has_run or time.perf_counter() - position.since > _QUICKEST_LAUNCH:
                recorder.mark(position.place)
            position.operators, position.since = operators or 0, time.perf_counter()
        position.place = place

    def _is_user_code(self, frame: types.FrameType) -> bool:
        """An installed package counts if it uses the framework, as a library of models does."""
        file = frame.f_code.co_filename
        if file not in self._is_users:
            names, packages = frame.f_globals, self._hooks.packages
            is_own = str(names.get("__name__")).partition(".")[0] in packages
            is_written = file in _GIVEN_AS_TEXT or os.path.isfile(file)
            if is_own or not is_written or file.startswith(self._channel.own_code):
                self._is_users[file] = False
            elif "-packages" + os.sep in file:
                modules = [value for value in list(names.values()) if type(value) is types.ModuleType]
                self._is_users[file] = any(each.__name__.partition(".")[0] in packages for each in modules)
            else:
                self._is_users[file] = not file.startswith(_STANDARD)
        return self._is_users[file]
