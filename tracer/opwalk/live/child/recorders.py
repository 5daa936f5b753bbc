"""The ways of recording what happens below Python."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
from typing import Any

from .channel import Channel

# Marks the profiler ranges that stand for Python frames.
PYTHON_RANGE = "opwalk#"
_ENGINE_EVENTS_PER_CALL = 5


class Recorder:
    """Starts paused. It is paused again while modules are imported."""

    def resume(self) -> None: ...

    def pause(self) -> None: ...

    def stop(self) -> None:
        self.pause()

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


class Profiler(Recorder):
    """PyTorch's own profiler. Python frames go through it too, so that both share one clock."""

    def __init__(self, channel: Channel, torch: Any) -> None:
        self._channel = channel
        self._ranges = torch._C._autograd
        activities = [torch.profiler.ProfilerActivity.CPU]
        if torch.cuda.is_available():
            activities.append(torch.profiler.ProfilerActivity.CUDA)
        options = {}
        try:  # newer than PyTorch 2.6
            config = torch._C._profiler._ExperimentalConfig(capture_overload_names=True)
            options["experimental_config"] = config
        except (AttributeError, TypeError):
            pass
        self._profile = torch.profiler.profile(activities=activities, record_shapes=True, **options)
        self._profile.start()
        self._importing: object = self._ranges._record_function_with_args_enter(PYTHON_RANGE)

    def pause(self) -> None:
        self._importing = self._ranges._record_function_with_args_enter(PYTHON_RANGE)

    def resume(self) -> None:
        self.leave_python(self._importing)
        self._importing = None

    def stop(self) -> None:
        self._profile.stop()
        self._profile.export_chrome_trace(self._channel.path("profile.json"))
        self._channel.send("profiled")

    def enter_python(self, frame: int) -> object:
        return self._ranges._record_function_with_args_enter(f"{PYTHON_RANGE}{frame}")

    def leave_python(self, token: object) -> None:
        if token is not None:
            self._ranges._record_function_with_args_exit(token)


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


def start_recorder(channel: Channel) -> Recorder | None:
    """None while no framework has been imported."""
    if "reftensor._C" in sys.modules:
        channel.send("framework", "reftensor", None)
        channel.send("method", "engine", [])
        return Instrumented(channel)
    torch = sys.modules.get("torch")
    if not hasattr(torch, "_C") or torch is None:
        return None
    channel.send("framework", "torch", str(torch.__version__))
    if not channel.request["operators_only"]:
        try:
            recorder = Breakpoints(channel)
        except OSError as error:
            channel.send("note", f"recorded operators only, with PyTorch's profiler: {error}")
        else:
            channel.send("method", "native", _operator_names(torch._C))
            return recorder
    channel.send("method", "profiler", [])
    return Profiler(channel, torch)


def _operator_names(core: Any) -> list[str]:
    if hasattr(core, "_dispatch_get_all_op_names"):
        return list(core._dispatch_get_all_op_names())
    # Before PyTorch 2.0 only TorchScript lists them.
    return [f"{s.name}.{s.overload_name}".rstrip(".") for s in core._jit_get_all_schemas()]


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
