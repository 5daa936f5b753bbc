"""Chooses the recorder for PyTorch or the engine."""

from __future__ import annotations

import functools
import glob
import importlib
import linecache
import os
import re
import sys
import types
from typing import Any

from opwalk.features.live.child.channel import Channel
from opwalk.features.live.child.recorders import Breakpoints, Hooks, Recorder

from .lines import LineProfiler
from .profiler import Profiler

ENGINE_EVENTS_PER_CALL = 5
_KERNEL = re.compile(r"(\w+) = async_compile\.")


class TorchHooks(Hooks):
    packages = ("torch", "reftensor")

    def start_recorder(self, channel: Channel) -> Recorder | None:
        if "reftensor._C" in sys.modules:
            channel.send("framework", "reftensor", None)
            channel.send("method", "engine")
            with channel.own_imports():
                return Instrumented(channel)
        torch = sys.modules.get("torch")
        if not hasattr(torch, "_C") or torch is None:
            return None
        channel.send("framework", "torch", str(torch.__version__))
        if not channel.request["operators_only"]:
            try:
                recorder = Breakpoints(channel, "PyTorch")
            except OSError as error:
                channel.send("note", f"recorded operators only, with PyTorch's profiler: {error}")
            else:
                channel.send("operators", _operator_names(torch._C))
                channel.send("method", "native")
                return recorder
        channel.send("method", "profiler")
        return (LineProfiler if channel.request["by_line"] else Profiler)(channel, torch)

    def operator_called(self, frame: types.FrameType, module: str) -> str | None:
        """`torch.ops` calls are boxed, and pass through no function that names the operator."""
        if module != "torch._ops" or frame.f_code.co_name != "__call__":
            return None
        members = getattr(frame.f_locals.get(frame.f_code.co_varnames[0]), "__dict__", {})
        return members.get("_qualified_op_name") or (members.get("_name") if "_schema" in members else None)

    def kernel_called(self, caller: types.FrameType, callee: object) -> tuple[str, int] | None:
        """Inductor's kernels do not know their names, which only the module that it wrote gives them."""
        names = caller.f_globals
        if "AsyncCompile" not in names or callee is None:
            return None
        kernels = _generated_kernels(caller.f_code.co_filename)
        return next(((name, line) for name, line in kernels if names.get(name) is callee), None)

    def shows_builtins_of(self, module: str) -> bool:
        return super().shows_builtins_of(module) and not module.startswith("torch._ops")

    def is_unbuilt_checkout(self, folder: str) -> bool:
        package = glob.escape(os.path.join(folder, "torch"))
        return bool(glob.glob(package + "/csrc")) and not glob.glob(package + "/_C*.so")


class Instrumented(Recorder):
    """The engine's own recorder, which the compiler's instrumentation feeds."""

    def __init__(self, channel: Channel) -> None:
        self._engine = importlib.import_module("reftensor._recorder")
        self._arguments = channel.path("engine"), channel.request["max_steps"] * ENGINE_EVENTS_PER_CALL
        self._running = False
        os.register_at_fork(after_in_child=self.pause)

    def resume(self) -> None:
        self._engine.start(*self._arguments)
        self._running = True

    def pause(self) -> None:
        if self._running:
            self._engine.stop()
        self._running = False


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache is newer than Python 3.8)
def _generated_kernels(path: str) -> list[tuple[str, int]]:
    found = ((_KERNEL.match(text), line) for line, text in enumerate(linecache.getlines(path), 1))
    return [(match[1], line) for match, line in found if match]


def _operator_names(core: Any) -> list[str]:
    if hasattr(core, "_dispatch_get_all_op_names"):
        return list(core._dispatch_get_all_op_names())
    # Before PyTorch 2.0 only TorchScript lists them.
    return [f"{s.name}.{s.overload_name}".rstrip(".") for s in core._jit_get_all_schemas()]


HOOKS = TorchHooks()
