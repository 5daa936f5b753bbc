"""The chain, the source and the details side by side, and what each key does to them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar, cast

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.screen import Screen

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.errors import InputError
from opwalk.base.model import Node
from opwalk.view.labels import trees_label
from opwalk_tui import actions
from opwalk_tui.choices import explanation_of
from opwalk_tui.editor import edit
from opwalk_tui.history import History
from opwalk_tui.jobs import Job
from opwalk_tui.outlines.chain import ChainOutline
from opwalk_tui.outlines.described import Asked, CallOutline, DescribedOutline, answer, chain_of
from opwalk_tui.outlines.model import Details, Excerpt, Outline, Row
from opwalk_tui.panes.keys import Hint, KeyBar
from opwalk_tui.panes.remarks import RemarksPane
from opwalk_tui.panes.source import SourcePane
from opwalk_tui.panes.status import StatusBar
from opwalk_tui.panes.tree import TreePane
from opwalk_tui.screens.call_form import CallForm
from opwalk_tui.shell import Shell

if TYPE_CHECKING:
    from opwalk_tui.outlines.profile import ProfileOutline


class Explorer(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = actions.bindings()
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (40, "-tall")]  # noqa: RUF012
    ALLOW_IN_MAXIMIZED_VIEW = "StatusBar, KeyBar"
    app: Shell

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        # The ids of what ran in the latest recording on each index; every chain marks them.
        self.observed: dict[Index, frozenset[str] | None] = {}
        self.history: History[Outline] = History()
        self.chain, self.source, self.remarks = TreePane(self._follow), SourcePane(), RemarksPane()
        self.details = Details("", [])
        self._status, self._keys = StatusBar(), KeyBar()

    def compose(self) -> ComposeResult:
        yield self._status
        with Container(id="panes"):
            with Container(id="side"):
                yield self.chain
                yield self.remarks
            yield self.source
        yield self._keys

    def on_mount(self) -> None:
        self.app.jobs.changed.subscribe(self, lambda _: self._show_status())

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.set_class(event.widget is self.remarks, "-details")

    def _show_status(self) -> None:
        trees = trees_label(self.outline.index.trees) if self.outline else ""
        self._status.show(trees, self.app.jobs.activity, self.settings if self._chain_outline else None)

    @property
    def _chain_outline(self) -> ChainOutline | None:
        """The outline, if it is the chain of one name or call, to which the settings apply."""
        outline = self.outline
        if isinstance(outline, ChainOutline) and (outline.subject or isinstance(outline, CallOutline)):
            return outline
        return None

    @property
    def _profile(self) -> "ProfileOutline | None":
        return (
            cast("ProfileOutline", self.outline)
            if self.outline and self.outline.layout == "profile"
            else None
        )

    @property
    def outline(self) -> Outline | None:
        return self.history.current

    def _hints(self) -> Iterator[Hint]:
        keys = {action.name: action.first_key for action in actions.ACTIONS}
        if isinstance(self.outline, ChainOutline):
            yield Hint("→", "unfold", "screen.unfold")
        if self._profile:
            yield Hint("enter", "open", "screen.unfold")
        yield Hint("tab", "pane", "app.focus_next")
        for name, label in actions.HINTS.items():
            if self.check_action(name.partition("(")[0], ()):
                yield Hint(keys[name], label, name if "." in name else f"screen.{name}")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("next_device", "device"):
            return self._chain_outline is not None
        if action in ("table", "sort"):
            return self._profile is not None
        if action in ("edit_call", "why"):
            return isinstance(self.outline, CallOutline)
        if action in ("backward", "callers", "trace_here", "plumbing", "explain_line"):
            return isinstance(self.outline, ChainOutline)
        return action != "step" or bool(self.outline and self.outline.recording)

    async def open(self, label: str, build: Callable[[], Outline], *, replace: bool = False) -> None:
        """Shows the outline once it is built. With `replace`, the cursor stays as near as it can."""

        async def work(job: Job) -> None:
            outline = await self.app.jobs.ask(build)
            if not job.cancelled.is_set():
                self.present(outline, replace=replace)

        await self.app.jobs.run("view", label, work)

    def present(self, outline: Outline, *, replace: bool = False) -> None:
        if replace and self.chain.row:
            outline.cursor = outline.nearest(self.chain.row)
        self.history.add(outline, replace=replace)
        self.come_forward()
        self._show(outline)

    def come_forward(self) -> None:
        while self.app.screen is not self:
            self.app.pop_screen()

    def _show(self, outline: Outline) -> None:
        if chain := self._chain_outline:
            self.settings = chain.settings
            chain.observed = self.observed.get(chain.index)
        for layout in ("chain", "prose", "handles", "profile"):
            self.set_class(outline.layout == layout, f"-{layout}")
        self._show_status()
        self._keys.show(list(self._hints()))
        self.chain.show(outline)
        self._return_to_chain()

    def _return_to_chain(self) -> None:
        if self.maximized not in (None, self.chain):
            self.minimize()
        self.chain.focus()

    async def _follow(self, row: Row) -> None:
        outline = self.outline
        assert outline
        if callable(row.link):
            await self.open("Opening", row.link)
            return
        if row.link:
            self.app.run_code(row.link, outline.index)
            return

        async def work(job: Job) -> None:
            await self.app.jobs.ask(lambda: outline.enter(row))
            if outline is self.outline:
                self.chain.show(outline)

        await self.app.jobs.run("follow", f"Following {row.name}", work)

    def on_tree_pane_moved(self) -> None:
        self.app.jobs.start("details", "", self._describe)

    async def _describe(self, job: Job) -> None:
        outline, row = self.outline, self.chain.row
        if outline and row:
            self.details = await self.app.jobs.ask(lambda: outline.describe(row))
            self.source.show(self.details.excerpt)
            self.remarks.show(self.details.title, self.details.remarks)
            if any(
                each and each.document.is_outdated for each in (self.details.excerpt, self.details.evidence)
            ):
                self.app.catch_up()

    async def on_source_pane_followed(self, event: SourcePane.Followed) -> None:
        """Goes to the call's row. Of several calls on a line, the outermost is evaluated last."""
        outline, row = self.outline, self.chain.row
        if not (outline and row):
            return
        if not row.is_grown:
            await self._follow(row)
        below = {child.node.id: child for child in (*row.branches, row.onward) if child and child.node}
        if found := [below[callee] for callee in event.callees if callee in below]:
            self.chain.show(outline, min(reversed(found), key=lambda child: child.is_minor))
        else:
            await self._trace(await self.app.jobs.ask(lambda: outline.index.node(event.callees[-1])))

    async def on_remarks_pane_opened(self, event: RemarksPane.Opened) -> None:
        if isinstance(event.target, Excerpt):
            self.source.show(event.target)
            return
        row, wanted = self.chain.row, event.target.id
        near = [row.onward, row.parent, *row.branches] if row else []
        found = next((other for other in near if other and other.node and other.node.id == wanted), None)
        if found and self.outline:
            self.chain.show(self.outline, found)
            self._return_to_chain()
        else:
            await self._trace(event.target)

    async def _trace(self, node: Node | None, *, callers: bool = False, backward: bool = False) -> None:
        outline, settings = self.outline, self.settings._replace(callers=callers, backward=backward)
        if not (outline and node and node.id):
            self.app.say("This line is not in the index, so it cannot be traced.")
            return
        await self.open(f"Tracing {node.name}", lambda: chain_of(outline.index, node, settings))

    @property
    def _node(self) -> Node | None:
        return self.chain.row.node if self.chain.row else None

    async def change(self, settings: Settings) -> None:
        outline = self.outline
        if not self._chain_outline:
            self.settings = settings
        if outline:
            await self.open("Tracing", lambda: outline.remade(outline.index, settings), replace=True)

    async def action_unfold(self) -> None:
        await self.chain.action_unfold()

    async def action_search(self) -> None:
        await self.app.search()

    def action_edit_call(self, *, to: bool = False) -> None:
        outline = self.outline

        async def ask(asked: Asked) -> None:
            assert outline
            self.present(await self.app.jobs.ask(lambda: answer(outline.index, asked, self.settings)))

        if isinstance(outline, CallOutline):
            self.app.push_screen(CallForm(outline, ask, to=to))

    async def action_why(self) -> None:
        """About the call on the source's line, or a side call; with neither at hand, it asks which."""
        outline, row = self.outline, self.chain.row
        if not (isinstance(outline, CallOutline) and row):
            return
        target = self.source.callee if self.source.has_focus else None
        if not target and row.node and isinstance(outline, DescribedOutline) and not outline.is_on_route(row):
            target = row.node.id
        if target is None:
            self.action_edit_call(to=True)
            return
        index, asked = outline.index, outline.asked
        await self.open(
            "Tracing", lambda: answer(index, asked._replace(to=index.node(target)), self.settings)
        )

    async def action_trace_here(self) -> None:
        await self._trace(self._node)

    async def action_callers(self) -> None:
        await self._trace(self._node, callers=not (self._chain_outline and self.settings.callers))

    async def action_backward(self) -> None:
        if self._chain_outline and not self.settings.callers:
            await self.change(self.settings._replace(backward=not self.settings.backward))
        else:
            await self._trace(self._node, backward=True)

    async def action_next_device(self) -> None:
        cycle, device = [None, *self.app.devices[:3]], self.settings.device
        if isinstance(self.outline, CallOutline) and self.outline.is_described and cycle[1:]:
            del cycle[0]  # it is always on some device
        await self.action_device(cycle[(cycle.index(device) + 1) % len(cycle) if device in cycle else 0])

    async def action_device(self, device: str | None) -> None:
        await self.change(self.settings._replace(device=device))

    async def action_plumbing(self) -> None:
        await self.change(self.settings._replace(plumbing=not self.settings.plumbing))

    async def action_table(self, table: str | None) -> None:
        if shown := self._profile:
            await self.open(
                "Listing", lambda: shown.chosen(shown.asked.choice._replace(by=table)), replace=True
            )

    async def action_sort(self) -> None:
        if shown := self._profile:
            await self.open("Sorting", shown.sorted_next, replace=True)

    def action_evidence(self) -> None:
        evidence = self.details.evidence
        if evidence:
            self.source.show(self.details.excerpt if self.source.excerpt is evidence else evidence)

    async def action_explain_line(self) -> None:
        if (outline := self.outline) and (place := self.source.place):
            await self.open("Explaining", lambda: explanation_of(outline.index, place, self.settings))

    async def action_step(self, steps: int) -> None:
        outline, row = self.outline, self.chain.row

        async def work(job: Job) -> None:
            if outline and row:
                found = await self.app.jobs.ask(lambda: outline.next_event(row, steps))
                if found and outline is self.outline:
                    self.chain.show(outline, found)

        await self.app.jobs.run("follow", "Stepping", work)

    def action_forget_run(self) -> None:
        self.observed.clear()
        if self.outline:
            self._show(self.outline)

    async def action_history(self, steps: int) -> None:
        if outline := self.history.move(steps):
            self._show(outline)
        elif steps < 0:
            await self.app.search()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def action_cancel(self) -> None:
        if not self.app.jobs.cancel():
            self.app.clear_notifications()
            self._return_to_chain()

    def action_copy_location(self) -> None:
        if place := self.source.place:
            self.app.copy_to_clipboard(place)
            self.app.say(f"Copied {place}")

    def action_copy_chain(self) -> None:
        if self.outline:
            self.app.copy_to_clipboard(self.outline.markdown())
            self.app.say(f"Copied {len(self.chain.rows)} lines as Markdown")

    def action_edit(self) -> None:
        try:
            path = self.source.excerpt.document.path if self.source.excerpt else None
            if edit(self.app, path, self.source.cursor + 1):
                self.app.action_reindex()
        except InputError as error:
            self.app.jobs.report(error)
