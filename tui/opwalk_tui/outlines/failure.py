"""A run that could not start, with its cause, which stays until the reader leaves it."""

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk_tui.outlines.describe import program_document
from opwalk_tui.outlines.model import Details, Outline, Row, sentence, whole


class FailureOutline(Outline):
    layout = "prose"
    legend = "r tries again, [ goes back"

    def __init__(self, index: Index, code: str, cause: str) -> None:
        super().__init__(index, "The run failed")
        self._code, self._cause = code, cause
        first, *rest = cause.split("\n")
        self.roots = [sentence(first, "error"), *map(sentence, rest)]

    def remade(self, index: Index, settings: Settings) -> Outline:
        return FailureOutline(index, self._code, self._cause)

    def describe(self, row: Row) -> Details:
        return Details("", [], whole(program_document(self._code)))
