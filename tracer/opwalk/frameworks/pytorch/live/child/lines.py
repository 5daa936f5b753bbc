"""PyTorch's profiler, with marks for the user's lines and ranges for module instances."""

from __future__ import annotations

import types
import weakref
from collections import Counter
from typing import Any
from urllib.parse import quote

from opwalk.features.live.child.channel import Channel

from .profiler import Profiler

# Followed by the file, line, function and library file, each quoted, with this between them.
LINE_MARK, BETWEEN_FIELDS = "opwalk@", "|"
# As the profiler itself names a module's call.
MODULE_RANGE = "nn.Module: "


class LineProfiler(Profiler):
    def __init__(self, channel: Channel, torch: Any) -> None:
        super().__init__(channel, torch)
        self._module_call = torch.nn.Module._call_impl.__code__
        self._rival = torch.autograd.profiler.profile._prepare_trace.__code__
        self._marks: dict[tuple[object, ...], str] = {}
        self._names: dict[int, tuple[weakref.ref[Any], str]] = {}
        self._roots: Counter[str] = Counter()

    def operators_run(self) -> int | None:
        return self._counter.recorded() if self._counter else None

    def mark(self, place: tuple[object, ...]) -> None:
        if place not in self._marks:
            fields = (quote(str(field), "/<> ", errors="replace") for field in place)
            self._marks[place] = LINE_MARK + BETWEEN_FIELDS.join(fields)
        self.leave_python(self._ranges._record_function_with_args_enter(self._marks[place]))

    def enter_module(self, frame: types.FrameType) -> object:
        if frame.f_code is not self._module_call:
            return None
        name = self._name(frame.f_locals["self"])
        return self._ranges._record_function_with_args_enter(MODULE_RANGE + name)

    def yields_to(self, callee: object) -> bool:
        return callee is self._rival

    def _name(self, module: Any) -> str:
        """Its path in the outermost module that has been called, such as `Net.blocks.0`."""
        known = self._names.get(id(module))
        if not known or known[0]() is not module:
            kind = type(module).__name__
            root = f"{kind}_{self._roots[kind]}" if self._roots[kind] else kind
            self._roots[kind] += 1
            for path, each in module.named_modules(prefix=root):
                self._names[id(each)] = weakref.ref(each), path
        return self._names[id(module)][1]

    def _plain_calls(self) -> list[int]:
        return []
