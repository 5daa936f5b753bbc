"""Lines of prose, some of which open something."""

from rich.text import Text
from textual.message import Message

from opwalk.base.model import Node
from opwalk_tui.outlines.model import Excerpt, Remark
from opwalk_tui.panes.lines import Lines


class RemarksPane(Lines):
    class Opened(Message):
        def __init__(self, target: Excerpt | Node) -> None:
            super().__init__()
            self.target = target

    def __init__(self) -> None:
        super().__init__()
        self.gutter_width = 1
        self._remarks: list[Remark] = []

    def show(self, title: str, remarks: list[Remark]) -> None:
        self._remarks = remarks
        self.set_titles(title)
        self.set_lines(tuple(remark.text.plain for remark in remarks))
        self.scroll_to_row(0)

    def line_text(self, index: int) -> Text:
        return self._remarks[index].text

    async def action_choose(self) -> None:
        if self._remarks and (target := self._remarks[self.cursor].target):
            self.post_message(self.Opened(target))

    async def clicked(self, index: int) -> None:
        self.move_to(index)
        await self.action_choose()
