"""Draws docs/screenshot.svg from the bundled engine: `python docs/screenshot.py`."""

import asyncio
import re
from pathlib import Path

from opwalk.api.workspace import Workspace
from opwalk_tui.app import OpwalkApp
from opwalk_tui.shell import Launch

SIZE = (150, 36)
STOP = "copy_kernel_cuda"


async def draw() -> str:
    app = OpwalkApp(Launch(Workspace.of(), "Tensor.to", "cuda"))
    app.theme = "opwalk-dark"
    async with app.run_test(size=SIZE) as pilot:

        async def settle() -> None:
            await pilot.pause()
            while app.workers:
                await pilot.pause(0.05)
            await pilot.pause()

        await settle()
        await pilot.press(
            *["down"] * [row.name for row in app.explorer.chain.rows].index(STOP), "down", "right"
        )
        await settle()
        await pilot.press("up")
        await settle()
        return app.export_screenshot(simplify=True)


def main() -> None:
    # An image on a web page cannot fetch fonts, so the reader's own monospace font is named instead.
    svg = re.sub(r"@font-face \{.*?\}", "", asyncio.run(draw()), flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    svg = svg.replace("<text ", '<text xml:space="preserve" ')
    Path(__file__).with_suffix(".svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
