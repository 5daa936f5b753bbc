"""Tells a primitive's evaluation, and the work that it queues, by their symbols."""

from opwalk.base.recording import Frame
from opwalk.binary.demangle import Symbol, parse_symbol
from opwalk.features.live.frames import Symbolizer
from opwalk.frameworks.mlx.devices import CPU, DEVICE_KEYS
from opwalk.frameworks.mlx.live import naming


class MlxSymbolizer(Symbolizer):
    def classify(self, frame: Frame, symbol: Symbol) -> Frame:
        """A key marks where evaluation shows: the worker thread's stack does not say who asked."""
        if task := naming.TASK.match(frame.symbol):
            author = parse_symbol(task[1])
            is_plumbing = bool(naming.PLUMBING.match(author.qualified))
            frame = frame._replace(name=author.name, qualified=author.qualified, symbol=task[1], aliases=())
            return frame._replace(plumbing=is_plumbing, key=None if is_plumbing else DEVICE_KEYS[CPU])
        if (evaluation := naming.EVALUATION.fullmatch(frame.qualified)) and not symbol.local:
            return frame._replace(key=DEVICE_KEYS[CPU] if evaluation[1] == CPU else "")
        return frame._replace(plumbing=frame.plumbing or bool(naming.PLUMBING.match(frame.qualified)))
