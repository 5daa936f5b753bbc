"""Redraws screenshot.svg, the explorer on the bundled engine: python docs/screenshot.py"""

import asyncio
import re
from pathlib import Path

from opwalk.api.workspace import Workspace
from opwalk_tui.app import OpwalkApp
from opwalk_tui.shell import Launch

CALL = 'f32[64, 64].to("cuda")'
HOPS_DOWN = 5
COLUMNS, ROWS = 132, 30


async def draw() -> str:
    app = OpwalkApp(Launch(Workspace.of(), CALL, "cpu"))
    app.theme = "opwalk-dark"
    async with app.run_test(size=(COLUMNS, ROWS)) as pilot:

        async def settle() -> None:
            await pilot.pause()
            while app.workers:
                await pilot.pause(0.05)
            await pilot.pause()

        await settle()
        await pilot.press(*["down"] * HOPS_DOWN)
        await settle()
        return app.export_screenshot(simplify=True)


def main() -> None:
    svg = asyncio.run(draw())
    # An image on a web page cannot fetch fonts, so the reader's own monospace font is named instead.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    svg = svg.replace("<text ", '<text xml:space="preserve" ')
    Path(__file__).with_suffix(".svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
