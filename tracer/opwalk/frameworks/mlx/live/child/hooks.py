"""Starts the native recorder once MLX is imported."""

from __future__ import annotations

import sys

from opwalk.features.live.child.channel import Channel
from opwalk.features.live.child.recorders import Breakpoints, Hooks, Recorder


class MlxHooks(Hooks):
    packages = ("mlx",)

    def start_recorder(self, channel: Channel) -> Recorder | None:
        core = sys.modules.get("mlx.core")
        if core is None or not hasattr(core, "__version__"):
            return None
        channel.send("framework", "mlx", str(core.__version__))
        try:
            recorder = Breakpoints(channel, "MLX")
        except OSError as error:
            channel.send("note", f"recorded Python frames only: {error}")
            return Recorder()
        channel.send("method", "native")
        return recorder


HOOKS = MlxHooks()
