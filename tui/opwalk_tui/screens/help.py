"""The keys and the legend."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from opwalk_tui.actions import GROUPS, MOVES
from opwalk_tui.look import KINDS, badge, styled
from opwalk_tui.outlines.describe import BLANK
from opwalk_tui.outlines.model import Remark
from opwalk_tui.panes.remarks import RemarksPane

_SIGNS = (
    ("↓ ↑", "leads to the line below; is called by the line below"),
    ("▸", "a branch that can be opened"),
    ("+N", "N side calls are folded here"),
    ("?", "the call may not run"),
    ("↺", "already on this route"),
    ("● ◐ ○", "in a recording: ran; inferred to have run; not seen to run"),
    ("▶ ·", "in the source: the call to the next hop; another call"),
    ("◂", "in the source: how a condition comes out. Skipped lines are dim"),
)
_KEY_COLUMN = 16


class HelpPane(RemarksPane):
    """Scrolls at once, since there is nothing in it to choose."""

    def line_role(self, index: int) -> str:
        return ""

    def action_move(self, lines: int) -> None:
        self.scroll_to_row(self.scroll_offset.y + lines)


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,f1", "dismiss")]

    def compose(self) -> ComposeResult:
        yield HelpPane()

    def on_mount(self) -> None:
        pane = self.query_one(HelpPane)
        pane.show("", list(_remarks())[:-1])
        pane.set_titles("Help", "↑ ↓ scroll · esc closes")

    def on_click(self) -> None:
        self.dismiss()


def _remarks() -> Iterator[Remark]:
    keys = {name: [(action.shown_keys, action.summary) for action in group] for name, group in GROUPS.items()}
    for name, entries in {"Move": MOVES, **keys, "Signs": _SIGNS}.items():
        yield Remark(styled((name, "heading")))
        yield from (Remark(styled((f"  {key:<{_KEY_COLUMN}}", "place"), text)) for key, text in entries)
        yield BLANK
    yield Remark(styled(("Kinds", "heading")))
    yield from (Remark(styled(" ", badge(name), " ", kind.meaning)) for name, kind in KINDS.items())
    yield BLANK
