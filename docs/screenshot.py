"""Draws the pictures of the explorer.

python docs/screenshot.py PYTORCH           # screenshot.svg, from that source
python docs/screenshot.py PYTORCH PYTHON    # profile.svg, from that source and an interpreter with its wheel
"""

import asyncio
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from opwalk.api.measuring import record_timeline
from opwalk.api.workspace import Workspace
from opwalk.base.recording import Request
from opwalk.view.profile_rows import Choice
from opwalk_tui.app import OpwalkApp
from opwalk_tui.outlines.profile import Asked
from opwalk_tui.shell import Launch

DOCS = Path(__file__).absolute().parent
ATTENTION = f"F.scaled_dot_product_attention({', '.join(['f32[4, 8, 256, 64]'] * 3)})"
MODEL = DOCS.parent / "fixtures" / "profiled" / "attention.py"


async def draw(launch: Launch, size: tuple[int, int], keys: Callable[[list[str]], list[str]]) -> str:
    """`keys` is given the names of the first view's rows."""
    app = OpwalkApp(launch)
    app.theme = "opwalk-dark"
    async with app.run_test(size=size) as pilot:

        async def settle() -> None:
            await pilot.pause()
            while app.workers:
                await pilot.pause(0.05)
            await pilot.pause()

        await settle()
        for key in keys([row.name for row in app.explorer.chain.rows]):
            await pilot.press(key)
            await settle()
        return app.export_screenshot(simplify=True)


def why_not_flash(tree: str) -> str:
    """The chain fills the screen, so that the picture holds none of PyTorch's own source."""
    launch = Launch(Workspace.of(tree), ATTENTION, "cuda")
    return asyncio.run(draw(launch, (120, 15), lambda names: ["W", *"mha_fwd", "enter", "z"]))


def profile(tree: str, python: str) -> str:
    def to_the_copy(names: list[str]) -> list[str]:
        return ["down"] * (next(at for at, name in enumerate(names) if name.startswith("copy ")) - 1)

    os.environ["OMP_NUM_THREADS"] = "1"
    timeline = record_timeline(Request(file=MODEL, python=python, warmup=True))
    launch = Launch(Workspace.of(tree), profile=Asked(timeline, choice=Choice(top=4)))
    return asyncio.run(draw(launch, (160, 38), to_the_copy))


def main() -> None:
    name, picture = ("profile.svg", profile) if sys.argv[2:] else ("screenshot.svg", why_not_flash)
    svg = picture(*sys.argv[1:])
    # An image on a web page cannot fetch fonts, so the reader's own monospace font is named instead.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    (DOCS / name).write_text(svg.replace("<text ", '<text xml:space="preserve" '), encoding="utf-8")


if __name__ == "__main__":
    main()
