"""The command palette's entries."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from opwalk_tui.actions import ACTIONS, Action
from opwalk_tui.screens.explorer import Explorer


class Commands(Provider):
    @property
    def _explorer(self) -> Explorer:
        return next(screen for screen in self.app.screen_stack if isinstance(screen, Explorer))

    def _actions(self) -> Iterator[Action]:
        explorer = self._explorer
        for action in ACTIONS:
            if action.name != "app.command_palette" and (explorer.outline or action.name.startswith("app.")):
                yield action
        for device in (None, *explorer.app.devices) if explorer.check_action("device", ()) else ():
            yield Action(f"device({device!r})", "", f"Device: {device or 'any'}")

    def _run(self, action: Action) -> Callable[[], object]:
        return partial(self.app.run_action, action.name, self._explorer)

    async def discover(self) -> Hits:
        for action in self._actions():
            yield DiscoveryHit(_with_key(Content(action.summary), action), self._run(action), action.summary)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for action in self._actions():
            if score := matcher.match(action.summary):
                label = _with_key(matcher.highlight(action.summary), action)
                yield Hit(score, label, self._run(action), action.summary)


def _with_key(summary: Content, action: Action) -> Content:
    return Content.assemble((f"{action.first_key:<7}", "$accent"), summary)
