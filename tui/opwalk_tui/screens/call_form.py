"""The form that edits a described call and what is assumed about it."""

from collections.abc import Awaitable, Callable

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Label

from opwalk.base.errors import InputError, OpwalkError
from opwalk.view.terminal import printable
from opwalk_tui.outlines.described import Asked, CallOutline
from opwalk_tui.screens.forms import Form


class CallForm(Form[None]):
    """It stays open with the message if `ask` fails, so that nothing typed is lost."""

    AUTO_FOCUS = "#call"

    def __init__(self, outline: CallOutline, ask: Callable[[Asked], Awaitable[None]], *, to: bool) -> None:
        super().__init__()
        self._outline, self._ask, asked = outline, ask, outline.asked
        self._target = asked.target
        self._before = {name: str(value).lower() for name, value in outline.assumed.items()} | {
            **asked.assume
        }
        self._call = Input(printable(outline.text), id="call", select_on_focus=False)
        self._to = Input(printable(self._target), "a kernel, a function or FILE:LINE", id="to", compact=True)
        self._under = Input(" ".join(asked.under), "a mode, such as no_grad", id="under", compact=True)
        self._assumed = {name: Input(value, compact=True, name=name) for name, value in self._before.items()}
        self._more = Input("", "NAME=VALUE …", id="more", compact=True)
        self._problem = Label(id="problem")
        if to:
            self.AUTO_FOCUS = "#to"  # type: ignore[misc]

    def compose(self) -> ComposeResult:
        with self.frame("The call", "redraws"):
            yield self._call
            yield self._problem
            fields = {"Why, or why not": self._to, "Under": self._under, **self._assumed}
            for label, field in {**fields, "Also assume": self._more}.items():
                yield Horizontal(Label(Content(label)), field)

    def on_input_submitted(self) -> None:
        self.run_worker(self._submit(), exclusive=True)

    async def _submit(self) -> None:
        try:
            await self._ask(self._asked())
        except OpwalkError as error:
            self._problem.update(Content("\n".join(map(printable, [str(error), *error.details]))))
            self._problem.display = True
            self._problem.scroll_visible(animate=False)

    def _asked(self) -> Asked:
        """An assumption that is emptied goes back to its default."""
        old, call, to = self._outline.asked, self._call.value.strip(), self._to.value.strip()
        typed = {name: field.value.strip() for name, field in self._assumed.items()}
        assume = {
            name: value
            for name, value in typed.items()
            if value and (name in old.assume or value != self._before[name])
        }
        for pair in self._more.value.split():
            name, sign, value = pair.partition("=")
            if not sign:
                raise InputError(f"write it as {name}=VALUE")
            assume[name] = value
        return Asked(
            old.call if call == self._outline.text else call,
            assume,
            tuple(self._under.value.replace(",", " ").split()),
            old.to if to == self._target else to or None,
        )
