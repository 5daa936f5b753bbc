"""PyTorch's profiler, with marks for the user's lines and ranges for module instances."""

from __future__ import annotations

import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any

from opwalk.features.live.child.channel import Channel

from .profiler import Profiler

# Followed by the file, line, function and library file, each quoted, with this between them.
LINE_MARK, BETWEEN_FIELDS = "opwalk@", "|"
_QUOTED = {ord(character): f"%{ord(character):02X}" for character in '%|"\\\n\r\t'}
# As the profiler itself names a module's call.
MODULE_RANGE = "nn.Module: "


class LineProfiler(Profiler):
    _is_hidden = False

    def __init__(self, channel: Channel, torch: Any) -> None:
        super().__init__(channel, torch)
        self._module_call = torch.nn.Module._call_impl.__code__
        self._rival = torch.autograd.profiler.profile._prepare_trace.__code__
        self._marks: dict[tuple[object, ...], str] = {}
        self._names: dict[int, tuple[weakref.ref[Any], str]] = {}
        self._roots: dict[str, int] = {}

    def resume(self) -> None:
        """Dynamo would try to compile opwalk's own functions, which run among the frames that it watches."""
        skip = getattr(sys.modules.get("torch._dynamo.eval_frame"), "skip_code", None)
        if skip and not self._is_hidden:
            self._is_hidden = True
            for code in _own_methods():
                skip(code)
        super().resume()

    def operators_run(self) -> int | None:
        return self._counter.recorded() if self._counter else None

    def mark(self, place: tuple[object, ...]) -> None:
        if place not in self._marks:
            self._marks[place] = LINE_MARK + BETWEEN_FIELDS.join(map(self._quoted, place))
        self.leave_python(self._ranges._record_function_with_args_enter(self._marks[place]))

    def _quoted(self, field: object) -> str:
        return str(field).encode(errors="replace").decode().translate(_QUOTED)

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
            number = self._roots[kind] = self._roots.get(kind, -1) + 1
            root = f"{kind}_{number}" if number else kind
            for path, each in module.named_modules(prefix=root):
                self._names[id(each)] = weakref.ref(each), path
        return self._names[id(module)][1]

    def _plain_calls(self) -> list[int]:
        return []


def _own_methods() -> Iterator[types.CodeType]:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("_opwalk_")]
    classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    for owner in (each for each in classes if each.__module__.startswith("_opwalk_")):
        for member in vars(owner).values():
            function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            if isinstance(function, types.FunctionType):
                yield function.__code__
