"""The bottom line: the keys that matter now, as many as fit."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

# Help and quit come last and are never dropped.
_ALWAYS_SHOWN = 2


class Hint(NamedTuple):
    key: str
    label: str
    action: str


class KeyBar(Widget):
    """Textual's footer makes a widget of each key, which took a fifth of the start-up time."""

    ALLOW_SELECT = False

    def __init__(self, hints: Sequence[Hint] = ()) -> None:
        super().__init__()
        self.auto_links = False
        self._hints = hints

    def show(self, hints: Sequence[Hint]) -> None:
        self._hints = hints
        self.refresh()

    def render(self) -> Content:
        parts = [
            Content.assemble((f" {key} ", "bold $accent"), f"{label} ").stylize(
                Style.from_meta({"@click": action})
            )
            for key, label, action in self._hints
        ]
        while len(parts) > _ALWAYS_SHOWN and sum(part.cell_length for part in parts) > self.size.width:
            del parts[-_ALWAYS_SHOWN - 1]
        return Content.assemble(*parts)
