"""A run that could not start, with its cause, which stays until the reader leaves it."""

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk_tui.document import Document
from opwalk_tui.outlines.describe import loose_document
from opwalk_tui.outlines.model import Details, Outline, Row, whole


class FailureOutline(Outline):
    layout = "prose"
    legend = "r tries again, [ goes back"

    def __init__(self, index: Index, code: str, cause: str) -> None:
        super().__init__(index, "The run failed")
        self._code, self._cause = code, cause
        first, *rest = cause.split("\n")
        self.roots = [
            Row(first, "error", is_grown=True),
            *(Row(line, "text", is_grown=True) for line in rest),
        ]

    def remade(self, index: Index, settings: Settings) -> Outline:
        return FailureOutline(index, self._code, self._cause)

    def describe(self, row: Row) -> Details:
        script = loose_document(self._code) if self._code.endswith((".py", ".cpp")) else None
        return Details("", [], whole(script or Document("statement.py", self._code.split("\n"))))
