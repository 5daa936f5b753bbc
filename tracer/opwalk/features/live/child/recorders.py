"""The ways of recording what happens below Python."""

from __future__ import annotations

import ctypes
import importlib
import os

from .channel import Channel

_ENGINE_EVENTS_PER_CALL = 5


class Recorder:
    """Starts paused. It is paused again while modules are imported."""

    def resume(self) -> None: ...

    def pause(self) -> None: ...

    def stop(self) -> None:
        self.pause()

    def yields_to(self, builtin: object) -> bool:
        """Whether the recording must end before the code calls this function."""
        return False

    def enter_python(self, frame: int) -> object:
        return None

    def leave_python(self, token: object) -> None: ...


class Breakpoints(Recorder):
    """Drives native/breakpoints.c. Raises OSError where that cannot work."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._known: set[str] = set()
        if not channel.request["breakpoints"]:
            raise OSError("native recording needs x86-64 Linux")
        # PyDLL keeps the interpreter lock, so no Python thread runs through code as it is patched.
        self._library = ctypes.PyDLL(channel.request["breakpoints"])
        budget = ctypes.c_uint64(channel.request["max_steps"])
        _check(self._library.opwalk_open(os.fsencode(channel.path("native")), budget))
        self.stop()
        self._plant()

    def resume(self) -> None:
        try:
            self._plant()
        except OSError as error:
            self._channel.send("note", f"a library that was loaded later is not recorded: {error}")
        self._library.opwalk_pause(0)

    def pause(self) -> None:
        self._library.opwalk_pause_thread()

    def stop(self) -> None:
        self._library.opwalk_pause(1)

    def enter_python(self, frame: int) -> object:
        return self._library.opwalk_write_frames()

    def _plant(self) -> None:
        fresh = {path: start for path, start in mapped_libraries().items() if path not in self._known}
        if not fresh:
            return
        self._known.update(fresh)
        reply = self._channel.ask("plan", fresh)
        if reply["refusal"]:
            raise OSError(reply["refusal"])
        for path in reply["plans"]:
            with open(path, "rb") as stream:
                rows = stream.read()
            _check(self._library.opwalk_plant(rows, ctypes.c_uint64(len(rows) // 16)))


class Instrumented(Recorder):
    """The engine's own recorder, which the compiler's instrumentation feeds."""

    def __init__(self, channel: Channel) -> None:
        self._engine = importlib.import_module("reftensor._recorder")
        self._arguments = channel.path("engine"), channel.request["max_steps"] * _ENGINE_EVENTS_PER_CALL
        self._running = False
        os.register_at_fork(after_in_child=self.pause)

    def resume(self) -> None:
        self._engine.start(*self._arguments)
        self._running = True

    def pause(self) -> None:
        if self._running:
            self._engine.stop()
        self._running = False


def mapped_libraries() -> dict[str, int]:
    """Each file with code in this process, and the address of its first page."""
    first_pages: dict[str, int] = {}
    libraries: dict[str, int] = {}
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            span, permissions, offset, _, _, *name = line.rstrip(b"\n").split(None, 5)
            path = os.fsdecode(name[0]) if name else ""
            if path.startswith("/") and not int(offset, 16):
                first_pages[path] = int(span.partition(b"-")[0], 16)
            if b"x" in permissions and path in first_pages:
                libraries.setdefault(path, first_pages[path])
    return libraries


def _check(error: int) -> None:
    if error:
        raise OSError(f"the system does not allow breakpoints ({os.strerror(error)})")
