"""A C++ snippet statement by statement, each with a drawing of variables → impls → storages."""

from collections.abc import Iterator
from itertools import groupby
from textwrap import wrap

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.handles import Handles, Statement, TensorState
from opwalk.base.recording import Recording
from opwalk.base.run import Nouns
from opwalk.view.handles_text import event_words, has_changed, holders, statement_text, tensor_facts
from opwalk_tui.document import Document
from opwalk_tui.look import styled
from opwalk_tui.outlines.describe import BLANK, loose_document, output_remarks
from opwalk_tui.outlines.model import Details, Outline, Remark, Row, sentence, whole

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
        self._handles, self._nouns = recording.handles or Handles([], False), index.join(recording).nouns
        steps = self._handles.steps
        self._document = self._snippet(steps)
        self.roots = [_row(step) for step in steps] or [sentence("No tensors were made.", "muted")]
        self._numbers = {row: number for number, row in enumerate(self.roots)}

    def remade(self, index: Index, settings: Settings) -> Outline:
        return HandlesOutline(index, self.recording, self._output)

    def _snippet(self, steps: list[Statement]) -> Document:
        """The file while it still says what ran, and otherwise the statements that the recording holds."""
        lines = {step.line: step.source for step in steps if step.line > 0 and step.source}
        file = loose_document(self.recording.code)
        if file and all(file.line(n).plain.split()[:1] == text.split()[:1] for n, text in lines.items()):
            return file
        count = min(max(lines, default=1), 10**5)
        return Document("snippet.cpp", [lines.get(n + 1, "") for n in range(count)])

    def describe(self, row: Row) -> Details:
        steps, number, nouns = self._handles.steps, self._numbers[row], self._nouns
        remarks: list[Remark] = []
        excerpt = whole(self._document)
        if steps:
            step = steps[number]
            excerpt = excerpt._replace(mark=step.line or None)
            remarks += [*_drawing(step, steps[number - 1].tensors if number else [], nouns), BLANK]
            for word, text in (event_words(event, nouns) for event in step.events):
                remarks.append(Remark(styled((f"{word:8}", _ROLES[word]), text)))
            remarks += [BLANK] * bool(step.events)
            for tensor in step.tensors:
                facts = styled((f"#{tensor.impl} ", "operator"), (tensor_facts(tensor), "muted"))
                remarks.append(Remark(facts))
        if row is self.roots[-1]:
            if self._handles.truncated:
                went_on = "The program went on; only its start is followed."
                remarks.append(Remark(styled((went_on, "warning"))))
            remarks += output_remarks(self.recording.message, self._output)
        return Details(f"variables → {nouns.impl} → {nouns.storage}  (× count, * changed)", remarks, excerpt)


def _row(step: Statement) -> Row:
    indent = "  " * min(max(step.depth - 1, 0), _DEEPEST_INDENT)
    note = "stopped here" if not step.finished else "continued" * bool(step.resumed and step.line)
    return Row(f"{step.line or '':>3}  {indent}{statement_text(step)}", "text", note=note, is_grown=True)


def _drawing(step: Statement, before: list[TensorState], nouns: Nouns) -> Iterator[Remark]:
    """Impls that share a storage are drawn together, joined to it by one bracket."""
    earlier = {tensor.impl: tensor for tensor in before}
    names_of = {tensor.impl: wrap(holders(tensor), _WIDEST_NAMES) or [""] for tensor in step.tensors}
    width = max((len(line) for lines in names_of.values() for line in lines), default=0)
    labels = {tensor.impl: f"{nouns.impl} #{tensor.impl} ×{tensor.count}" for tensor in step.tensors}
    impl_width = max(map(len, labels.values()), default=0)
    ordered = sorted(step.tensors, key=lambda tensor: (tensor.storage, tensor.impl))
    for storage, group in groupby(ordered, lambda tensor: tensor.storage):
        sharing = list(group)
        for at, tensor in enumerate(sharing):
            is_last, is_changed = at == len(sharing) - 1, has_changed(tensor, earlier.get(tensor.impl))
            joint = ("───▶ " if is_last else "─┬─▶ ") if at == 0 else "─╯" if is_last else "─┤"
            first, *rest = names_of[tensor.impl]
            yield Remark(
                styled(
                    ("* " if is_changed else "  ", "heading"),
                    (f"{first:>{width}}", "python"),
                    (" ──▶ ", "muted"),
                    (labels[tensor.impl].ljust(impl_width), "operator"),
                    (f" {joint}", "muted"),
                    (f"{nouns.storage} #{storage} ×{tensor.storage_count}" * (at == 0), "external"),
                )
            )
            for names in rest:
                rail = ("│" * (not is_last)).rjust(impl_width + len(" ──▶  ─┤"))
                yield Remark(styled((f"  {names:>{width}}", "python"), (rail, "muted")))
    if step.undefined:
        names = ", ".join(step.undefined)
        yield Remark(styled("  ", (names, "python"), (" ──▶ nothing (undefined)", "muted")))
    if not step.tensors and not step.undefined:
        yield Remark(styled(("  no tensors" if step.finished else "  the program ended here", "muted")))
