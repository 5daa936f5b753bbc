"""Drives PyTorch's own profiler. Python frames go through it too, so that both share one clock."""

from __future__ import annotations

import ctypes
import functools
import mmap
import os
import threading
from typing import Any

from opwalk.features.live.child.channel import Channel
from opwalk.features.live.child.recorders import Recorder

# Marks the profiler ranges that stand for Python frames, and with no number those of an import.
PYTHON_RANGE = "opwalk#"
LAST_RANGE = PYTHON_RANGE + "end"
# The 64-bit counts of operators in the file "counts".
RECORDED, IMPORTING, ON_ANY_THREAD = range(3)


class Profiler(Recorder):
    def __init__(self, channel: Channel, torch: Any) -> None:
        self._channel, self._torch = channel, torch
        self._ranges = torch._C._autograd
        activities = [torch.profiler.ProfilerActivity.CPU]
        if torch.cuda.is_available():
            activities.append(torch.profiler.ProfilerActivity.CUDA)
        config = getattr(getattr(torch._C, "_profiler", None), "_ExperimentalConfig", None)
        # Both are newer than PyTorch 2.6.
        wanted = ("capture_overload_names", "profile_all_threads")
        known = {name: True for name in wanted if config and f"{name}:" in config.__init__.__doc__}
        options = {"experimental_config": config(**known)} if config and known else {}
        self._all_threads = "profile_all_threads" in known
        self._counter: _Counter | None = None
        try:
            self._counter = _Counter(channel, torch, self._all_threads)
        except (OSError, AttributeError) as error:
            channel.send("note", f"operators are not counted, and other threads may be missing: {error}")
        with channel.own_imports():
            self._profile = torch.profiler.profile(activities=activities, record_shapes=True, **options)
            self._profile.start()
        self.pause()

    def pause(self) -> None:
        self._importing: object = self._ranges._record_function_with_args_enter(PYTHON_RANGE)
        if self._counter:
            self._counter.count(IMPORTING)

    def resume(self) -> None:
        if self._counter:
            self._counter.count(RECORDED)
        self.leave_python(self._importing)
        self._importing = None

    def yields_to(self, callee: object) -> bool:
        """PyTorch has room for one profiler."""
        is_start = callee is self._ranges._prepare_profiler
        return is_start and (self._all_threads or threading.current_thread() is threading.main_thread())

    def stop(self) -> None:
        self.leave_python(self._ranges._record_function_with_args_enter(LAST_RANGE))
        if self._counter:
            self._counter.count(None)
            if not self._all_threads and (missed := self._counter.missed()):
                reason = "this PyTorch's profiler does not follow them"
                missing = f"{missed:,} operator calls on other threads are missing"
                self._channel.send("note", f"{missing}: {reason}")
        self._profile.stop()
        self._profile.export_chrome_trace(self._channel.path("profile.json"))
        self._channel.send("profiled", self._plain_calls())
        del self._profile

    def _plain_calls(self) -> list[int]:
        """The calls that surely reached a CPU kernel. The exported trace has neither devices nor errors."""
        if not self._counter:
            return []
        has_raised = functools.lru_cache(maxsize=None)(self._counter.has_raised)
        torch, plain = self._torch, []
        cpu = torch.device("cpu")
        quantized = {torch.qint8, torch.quint8, torch.qint32, torch.quint4x2}
        try:
            events = self._profile.profiler.kineto_results.experimental_event_tree()
            while events:
                event = events.pop()
                events += event.children
                groups = (i if type(i) is list else [i] for i in getattr(event.extra_fields, "inputs", ()))
                tensors = [item for group in groups for item in group if hasattr(item, "layout")]
                kinds = {(t.layout, t.device, t.dtype in quantized) for t in tensors}
                if kinds == {(torch.strided, cpu, False)} and not has_raised(event.name):
                    plain.append(event.correlation_id)
        except (AttributeError, TypeError):  # PyTorch 1 does not describe its inputs this way
            return []
        return plain

    def enter_python(self, frame: int) -> object:
        return self._ranges._record_function_with_args_enter(f"{PYTHON_RANGE}{frame}")

    def leave_python(self, token: object) -> None:
        if token is not None:
            self._ranges._record_function_with_args_exit(token)


class _Callback(ctypes.Structure):
    """at::RecordFunctionCallback. Whether its scopes are bits or bytes, a first byte of 1 means operators."""

    _fields_ = (
        ("start", ctypes.c_void_p),
        ("end", ctypes.c_void_p),
        ("sampling_prob", ctypes.c_double),
        ("scopes_and_needs", ctypes.c_uint8 * 32),
    )


class _Counter:
    """Drives native/counter.cpp. The counts are in a file, where opwalk follows them."""

    def __init__(self, channel: Channel, torch: Any, all_threads: bool) -> None:
        if not (path := channel.request["built"].get("libopwalk_counter")):
            raise OSError("opwalk's counter is not built")
        self._library, framework = ctypes.PyDLL(path), ctypes.PyDLL(torch._C.__file__)
        self._name_of = framework["_ZNK2at14RecordFunction4nameEv"]
        everywhere = framework["_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"]
        # A thread's callbacks spread to the same threads as its profiler does.
        here = framework["_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE"]
        with open(channel.path("counts"), "w+b", buffering=0) as stream:
            stream.write(bytes(24))
            self._counts = (ctypes.c_uint64 * 3).from_buffer(mmap.mmap(stream.fileno(), 0))
        for add, end in (
            (everywhere if all_threads else here, self._library.opwalk_on_profiled_thread),
            (everywhere, self._library.opwalk_on_any_thread),
        ):
            add(_Callback(None, ctypes.cast(end, ctypes.c_void_p), 1.0, (1,)))
        os.register_at_fork(after_in_child=lambda: self.count(None))

    def count(self, slot: int | None) -> None:
        profiled = None if slot is None else ctypes.byref(self._counts, 8 * slot)
        anywhere = None if slot is None else ctypes.byref(self._counts, 8 * ON_ANY_THREAD)
        self._library.opwalk_count_into(profiled, anywhere, self._name_of)

    def recorded(self) -> int:
        return int(self._counts[RECORDED])

    def missed(self) -> int:
        return int(self._counts[ON_ANY_THREAD] - self._counts[RECORDED] - self._counts[IMPORTING])

    def has_raised(self, operator: str) -> bool:
        return bool(self._library.opwalk_has_raised(operator.encode()))
