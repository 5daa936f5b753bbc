"""A C++ snippet statement by statement, each with a drawing of variables → TensorImpl → Storage."""

from collections.abc import Iterator
from itertools import groupby
from textwrap import wrap

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.features.handles.model import Step, TensorState, from_json
from opwalk.features.live.recording import Recording
from opwalk.view.handles_text import event_words, has_changed, tensor_cells
from opwalk_tui.document import Document
from opwalk_tui.look import styled
from opwalk_tui.outlines.describe import BLANK, loose_document, output_remarks
from opwalk_tui.outlines.model import Details, Outline, Remark, Row, whole

_ROLES = {"copy": "ran", "move": "warning", "release": "stub", "free": "error", "call": "external"}
_WIDEST_NAMES = 26
_DEEPEST_INDENT = 8


class HandlesOutline(Outline):
    legend = "statements as they ran"
    layout = "handles"

    def __init__(self, index: Index, recording: Recording, output: str) -> None:
        super().__init__(index, recording.code)
        self.recording: Recording = recording
        self._output = output
        self._handles = from_json(recording.handles or {})
        steps = self._handles.steps
        self._document = self._snippet(steps)
        self.roots = [_row(step) for step in steps] or [Row("No tensors were made.", "muted", is_grown=True)]
        self._numbers = {row: number for number, row in enumerate(self.roots)}

    def remade(self, index: Index, settings: Settings) -> Outline:
        return HandlesOutline(index, self.recording, self._output)

    def _snippet(self, steps: list[Step]) -> Document:
        """The file while it still says what ran, and otherwise the statements that the recording holds."""
        lines = {step.line: step.source for step in steps if step.line > 0 and step.source}
        file = loose_document(self.recording.code)
        if file and all(file.line(n).plain.split()[:1] == text.split()[:1] for n, text in lines.items()):
            return file
        return Document(
            "snippet.cpp", [lines.get(n + 1, "") for n in range(min(max(lines, default=1), 10**5))]
        )

    def describe(self, row: Row) -> Details:
        steps, number = self._handles.steps, self._numbers[row]
        remarks: list[Remark] = []
        excerpt = whole(self._document)
        if steps:
            step = steps[number]
            excerpt = excerpt._replace(mark=step.line or None)
            remarks += [*_drawing(step, steps[number - 1].tensors if number else []), BLANK]
            for word, text in map(event_words, step.events):
                remarks.append(Remark(styled((f"{word:8}", _ROLES[word]), text)))
            remarks += [BLANK] * bool(step.events)
            for tensor in step.tensors:
                remarks.append(
                    Remark(styled((f"#{tensor.impl} ", "operator"), (tensor_cells(tensor)[3], "muted")))
                )
        if row is self.roots[-1]:
            if self._handles.truncated:
                remarks.append(
                    Remark(styled(("The program went on; only its start is followed.", "warning")))
                )
            remarks += output_remarks(self.recording.message, self._output)
        return Details("variables → TensorImpl → Storage  (× count, * changed)", remarks, excerpt)


def _row(step: Step) -> Row:
    text = step.source or ("(end of the snippet)" if step.line else "(outside main)")
    indent = "  " * min(max(step.depth - 1, 0), _DEEPEST_INDENT)
    note = "stopped here" if not step.finished else "continued" * bool(step.resumed and step.line)
    return Row(f"{step.line or '':>3}  {indent}{text}", "text", note=note, is_grown=True)


def _drawing(step: Step, before: list[TensorState]) -> Iterator[Remark]:
    """TensorImpls that share a Storage are drawn together, joined to it by one bracket."""
    earlier = {tensor.impl: tensor for tensor in before}
    holders = {tensor.impl: wrap(tensor_cells(tensor)[0], _WIDEST_NAMES) or [""] for tensor in step.tensors}
    width = max((len(line) for lines in holders.values() for line in lines), default=0)
    impl_width = max((len(_impl_label(tensor)) for tensor in step.tensors), default=0)
    ordered = sorted(step.tensors, key=lambda tensor: (tensor.storage, tensor.impl))
    for storage, group in groupby(ordered, lambda tensor: tensor.storage):
        sharing = list(group)
        for at, tensor in enumerate(sharing):
            is_last, is_changed = at == len(sharing) - 1, has_changed(tensor, earlier.get(tensor.impl))
            joint = ("───▶ " if is_last else "─┬─▶ ") if at == 0 else "─╯" if is_last else "─┤"
            first, *rest = holders[tensor.impl]
            yield Remark(
                styled(
                    ("* " if is_changed else "  ", "heading"),
                    (f"{first:>{width}}", "python"),
                    (" ──▶ ", "muted"),
                    (_impl_label(tensor).ljust(impl_width), "operator"),
                    (f" {joint}", "muted"),
                    (f"Storage #{storage} ×{tensor.storage_count}" * (at == 0), "external"),
                )
            )
            for names in rest:
                rail = ("│" * (not is_last)).rjust(impl_width + len(" ──▶  ─┤"))
                yield Remark(styled((f"  {names:>{width}}", "python"), (rail, "muted")))
    if step.undefined:
        yield Remark(
            styled("  ", (", ".join(step.undefined), "python"), (" ──▶ nothing (undefined)", "muted"))
        )
    if not step.tensors and not step.undefined:
        yield Remark(styled(("  no tensors" if step.finished else "  the program ended here", "muted")))


def _impl_label(tensor: TensorState) -> str:
    return f"TensorImpl #{tensor.impl} ×{tensor.count}"
