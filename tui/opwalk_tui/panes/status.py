"""The top line: the tree in use, the settings, and any work in progress."""

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from opwalk.api.walk import Settings
from opwalk.view.terminal import printable


class StatusBar(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._trees = self._activity = ""
        self._settings: Settings | None = None

    def show(self, trees: str, activity: str, settings: Settings | None = None) -> None:
        self._trees, self._activity, self._settings = printable(trees), printable(activity), settings
        self.refresh()

    def render(self) -> Content:
        if self._activity:
            right = Content.assemble((self._activity, "$accent"), ("  esc cancels ", "$text-muted"))
        elif settings := self._settings:
            direction = "callers" if settings.callers else "backward" if settings.backward else "forward"
            right = Content.assemble(
                _switch(settings.device or "any device", bool(settings.device), "next_device"),
                _switch(direction, direction != "forward", "callers" if settings.callers else "backward"),
                _switch(
                    f"plumbing {'shown' if settings.plumbing else 'hidden'}", settings.plumbing, "plumbing"
                ),
            )
        else:
            right = Content()
        left = Content.assemble((" opwalk ", "bold $accent"), f" {self._trees}")
        return left.truncate(max(self.size.width - right.cell_length, 0), ellipsis=True, pad=True) + right


def _switch(label: str, is_on: bool, action: str) -> Content:
    look = "bold $background on $accent" if is_on else "$text-muted"
    return Content.styled(f" {label} ", look).stylize(Style.from_meta({"@click": f"screen.{action}"})) + " "
