"""Recording PyTorch and the engine. What needs NumPy, an index or a C++ parser is imported when used."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opwalk.base.errors import InputError
from opwalk.base.handles import Handles
from opwalk.base.model import Node
from opwalk.base.recording import Frame, Method, Recording, Request
from opwalk.base.run import Nouns
from opwalk.features.live.rules import LiveRules, Log, Reported, Scene
from opwalk.frameworks.pytorch.live import naming
from opwalk.frameworks.pytorch.terms import ABBREVIATIONS, ENGINE, PYTORCH

if TYPE_CHECKING:
    from opwalk.binary.process import Library
    from opwalk.features.live.frames import Symbolizer
    from opwalk.features.live.join import Joiner
    from opwalk.store.graph import Store

# Builtins live in private modules and classes, and are known by other names.
_PUBLIC_NAMES = [
    (re.compile(r"^(?:\w+\._C\._?TensorBase\.|\w+\.(?:_tensor|_C)\.Tensor\.)"), "Tensor."),
    (re.compile(r"^(\w+)\._C\._(linalg|fft|special|sparse|nested)\.(?:\2_)?"), r"\1.\2."),
    (re.compile(r"^reftensor\.(?:_C\.(_VariableFunctions\.)?|_VariableFunctions\.)"), "reftensor."),
]
_MODULE_CALL = ("_wrapped_call_impl", "_call_impl", "__getattr__", "decorate_context")


class TorchLive(LiveRules):
    packages = (PYTORCH.package, ENGINE.package)
    namespaces = ("at::", "torch::")
    child = Path(__file__).with_name("child")
    libraries = ("libtorch_cpu", "libtorch", "libc10")
    unrecorded = (*LiveRules.unrecorded, "_ZN10onnx_torch", "_ZNK10onnx_torch")
    operator_symbols = ("_ZN2at4_ops",)
    nouns = Nouns("TensorImpl", "Storage", ("structured_",))

    def example(self, package: str) -> Request:
        if package == ENGINE.package:
            return Request('x.to("cuda")', setup=f"import {package} as rt; x = rt.ones(2, 3)")
        return Request("x.to(torch.float64)", setup="import torch; x = torch.rand(2, 3)")

    def scene(self, package: str, device: str, settings: Mapping[str, str], modes: Sequence[str]) -> Scene:
        from opwalk.frameworks.pytorch.evaluate.modes import VMAP
        from opwalk.frameworks.pytorch.evaluate.values import DTYPES

        if VMAP in modes:
            raise InputError("a described call cannot be run under vmap; give code that calls vmap with -c")
        dtypes = {facts.short: facts.python for facts in DTYPES.values() if facts.short}
        arguments = (device, dtypes, ABBREVIATIONS, dict(settings), list(modes))
        return Scene(
            self.child / "notation.py", arguments, frozenset({*dtypes, *ABBREVIATIONS, "torch", "rt"})
        )

    def python_frame(self, frame: Frame) -> Frame:
        qualified = frame.qualified
        for pattern, public in _PUBLIC_NAMES:
            qualified = pattern.sub(public, qualified)
        calls_module = frame.library.startswith("torch.") and frame.name in _MODULE_CALL
        return frame._replace(qualified=qualified, plumbing=frame.plumbing or calls_module)

    def is_essential(self, frame: Frame) -> bool:
        return bool(naming.ESSENTIAL.match(frame.qualified))

    def resumes(self, frame: Frame, operator: Node) -> bool:
        scope, _, name = frame.qualified.rpartition("::")
        return name == "redispatch" and scope.endswith(f"::{naming.operator_struct(operator.qualified)}")

    def repeats_operator(self, frame: Frame) -> bool:
        return frame.qualified.startswith(naming.OPERATOR_SCOPE)

    def symbolizer(self, libraries: list["Library"], reported: Reported) -> "Symbolizer":
        from opwalk.frameworks.pytorch.live.frames import TorchSymbolizer

        return TorchSymbolizer(libraries, reported.facts["operators"])

    def logs(self, reported: Reported) -> dict[Method, Log]:
        from opwalk.frameworks.pytorch.live.engine_log import EngineLog
        from opwalk.frameworks.pytorch.live.profiler_log import ProfilerLog

        return {Method.ENGINE: EngineLog(reported), Method.PROFILER: ProfilerLog(reported)}

    def joiner(self, store: "Store", recording: Recording) -> "Joiner":
        from opwalk.features.live.join import Joiner
        from opwalk.frameworks.pytorch.live.join import ProfileJoiner
        from opwalk.frameworks.pytorch.live.matching import TorchMatcher

        joiner = ProfileJoiner if recording.method == Method.PROFILER else Joiner
        return joiner(store, TorchMatcher(store, self), self)

    def compile_snippet(self, request: Request, text: str, folder: Path) -> Path:
        from opwalk.frameworks.pytorch.live.handles import compiler

        return compiler.compile_snippet(request, text, folder)

    def read_handles(self, text: str, folder: Path) -> Handles:
        from opwalk.frameworks.pytorch.live.handles.timeline import read_handles

        return read_handles(folder / "handles", text.split("\n"))


RULES = TorchLive()
