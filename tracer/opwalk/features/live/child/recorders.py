"""The ways of recording what happens below Python."""

from __future__ import annotations

import ctypes
import os
import types
from abc import ABC, abstractmethod

from .channel import Channel


class Hooks(ABC):
    """The `HOOKS` of a framework's hooks.py."""

    packages: tuple[str, ...]

    @abstractmethod
    def start_recorder(self, channel: Channel) -> Recorder | None:
        """None until the framework is imported. Sends the messages "framework" and "method"."""

    def operator_called(self, frame: types.FrameType, module: str) -> str | None:
        """The operator that this Python frame stands for."""
        return None

    def kernel_called(self, caller: types.FrameType, callee: object) -> tuple[str, int] | None:
        """The name and line of a kernel that a compiler generated in the caller's module."""
        return None

    def shows_builtins_of(self, module: str) -> bool:
        return module.partition(".")[0] in self.packages

    def is_unbuilt_checkout(self, folder: str) -> bool:
        """Someone standing in the source means the installed package, not the folder of that name."""
        return False


class Recorder:
    """Starts paused. It is paused again while modules are imported."""

    def resume(self) -> None: ...

    def pause(self) -> None: ...

    def stop(self) -> None:
        self.pause()

    def yields_to(self, callee: object) -> bool:
        """Whether the recording must end before the code calls this function."""
        return False

    def enter_python(self, frame: int) -> object:
        return None

    def leave_python(self, token: object) -> None: ...

    # The rest serve lines.py.

    def enter_module(self, frame: types.FrameType) -> object:
        """A token for `leave_python`, if the frame is the call of one of a model's modules."""
        return None

    def operators_run(self) -> int | None:
        """How many so far, if they are counted."""
        return None

    def mark(self, place: tuple[object, ...]) -> None:
        """Says where the operators since the last mark were called."""


class Breakpoints(Recorder):
    """Drives native/breakpoints.c. Raises OSError where that cannot work."""

    def __init__(self, channel: Channel, title: str) -> None:
        self._channel, self._title = channel, title
        self._known: set[str] = set()
        if not (path := channel.request["built"].get("libopwalk_breakpoints")):
            raise OSError("native recording needs x86-64 Linux")
        # PyDLL keeps the interpreter lock, so no Python thread runs through code as it is patched.
        self._library = ctypes.PyDLL(path)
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
        plans = self._channel.ask("plan", fresh)
        if plans is None:
            raise OSError(f"this build of {self._title} has no symbol table")
        for path in plans:
            with open(path, "rb") as stream:
                rows = stream.read()
            _check(self._library.opwalk_plant(rows, ctypes.c_uint64(len(rows) // 16)))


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
