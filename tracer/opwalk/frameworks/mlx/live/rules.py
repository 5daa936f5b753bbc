"""Recording MLX. What needs NumPy or an index is imported when used."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opwalk.base.errors import InputError
from opwalk.base.recording import Frame, Recording, Request
from opwalk.features.live.rules import LiveRules, Reported, Scene
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import CPU
from opwalk.frameworks.mlx.live import naming

if TYPE_CHECKING:
    from opwalk.binary.process import Library
    from opwalk.features.live.frames import Symbolizer
    from opwalk.features.live.join import Joiner
    from opwalk.store.graph import Store


class MlxLive(LiveRules):
    packages = (terms.PACKAGE,)
    namespaces = ("mlx::",)
    child = Path(__file__).with_name("child")
    libraries = ("libmlx",)
    unrecorded = naming.UNRECORDED
    # The recorder counts a loop's calls afresh at each of these.
    operator_symbols = ("_ZN3mlx4core3cpu4evalE", "_ZN3mlx4core9to_streamE")
    parts = ("graph building", "evaluation")

    def example(self, package: str) -> Request:
        return Request(
            "mx.eval(mx.softmax(x, axis=-1))", setup="import mlx.core as mx; x = mx.ones((2, 3)); mx.eval(x)"
        )

    def scene(self, package: str, device: str, settings: Mapping[str, str], modes: Sequence[str]) -> Scene:
        dtypes = {facts.short: name for name, facts in terms.DTYPES.items()}
        arguments = (device != CPU, dtypes, terms.ABBREVIATIONS)
        # An assignment leaves its result in an operand.
        forcing = 'mx.eval(globals().get("_result", _operands))'
        return Scene(
            self.child / "notation.py", arguments, frozenset({*dtypes, *terms.ABBREVIATIONS}), forcing
        )

    def refuse(self, request: Request) -> None:
        if request.operators_only:
            raise InputError("--operators is not available for MLX, which has no profiler to ask")

    def is_essential(self, frame: Frame) -> bool:
        does_work = naming.TAKES_STREAM in frame.symbol or naming.TAKES_DATA.search(frame.symbol)
        is_own = frame.qualified.startswith(self.namespaces) and not naming.HELPERS.match(frame.qualified)
        return bool(does_work and is_own and not frame.plumbing) or frame.key is not None

    def is_deferred(self, frame: Frame) -> bool:
        return frame.key is not None

    def symbolizer(self, libraries: list["Library"], reported: Reported) -> "Symbolizer":
        from opwalk.frameworks.mlx.live.frames import MlxSymbolizer

        return MlxSymbolizer(libraries)

    def joiner(self, store: "Store", recording: Recording) -> "Joiner":
        from opwalk.frameworks.mlx.live.join import MlxJoiner, MlxMatcher

        return MlxJoiner(store, MlxMatcher(store, self), self)


RULES = MlxLive()
