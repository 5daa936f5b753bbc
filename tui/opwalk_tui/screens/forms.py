"""Small forms: what to run, and where to save a recording."""

from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Checkbox, Input, Label

from opwalk.base.recording import Request

Answer = TypeVar("Answer")
_NO_INTERPRETER = "none on the PATH has the framework; give the path of one"


class Form(ModalScreen[Answer]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]
    AUTO_FOCUS = "Input"

    def frame(self, title: str, verb: str) -> VerticalScroll:
        box = VerticalScroll(can_focus=False)
        box.border_title, box.border_subtitle = title, f"enter {verb} · esc closes"
        return box


class RunForm(Form[Request]):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self._code = Input(request.code, id="code")
        self._setup = Input(request.setup, "nothing")
        self._python = Input(request.python or "", "looking for one that has the framework…")
        self._warmup = Checkbox("Warm up: run twice, record the second", request.warmup, compact=True)
        self._operators = Checkbox("Operators only, for whole models", request.operators_only, compact=True)

    def compose(self) -> ComposeResult:
        with self.frame("Run", "runs"):
            yield Label("A call, a statement, or the path of a script, a snippet or a recording")
            yield self._code
            yield Label("Setup, which is not recorded")
            yield self._setup
            yield Label("Python interpreter")
            yield self._python
            yield self._warmup
            yield self._operators

    def offer_interpreter(self, python: str | None) -> None:
        self._python.placeholder = "the first that has the framework" if python else _NO_INTERPRETER
        self._python.value = self._python.value or python or ""

    def on_input_submitted(self) -> None:
        if self._code.value.strip():
            self.dismiss(
                Request(
                    code=self._code.value.strip(),
                    setup=self._setup.value.strip(),
                    python=self._python.value.strip() or None,
                    warmup=self._warmup.value,
                    operators_only=self._operators.value,
                )
            )


class SaveForm(Form[str]):
    def compose(self) -> ComposeResult:
        with self.frame("Save the recording", "saves"):
            yield Input("recording.json")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.dismiss(event.value.strip())
