"""The run of a described call, followed by where it differs from the prediction."""

from opwalk.api import running
from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.comparison import Trial
from opwalk.view.comparison import difference_text, ending_text, summary
from opwalk_tui.outlines.describe import details
from opwalk_tui.outlines.model import Details, Outline, Row, sentence
from opwalk_tui.outlines.run import RunOutline


class TrialOutline(RunOutline):
    def __init__(self, index: Index, trial: Trial, output: str, settings: Settings) -> None:
        super().__init__(index, trial.recording, output, settings)
        self._trial = trial
        comparison = running.compare(trial, self._run)
        self._verdicts = [sentence(summary(comparison), "heading")]
        for difference in comparison.differences:
            self._verdicts.append(Row(difference_text(difference), "warning", difference.node, is_grown=True))
        if ending := ending_text(comparison):
            self._verdicts.append(sentence(ending, "text" if comparison.ends_alike else "warning"))
        self.roots[:0] = self._verdicts

    def remade(self, index: Index, settings: Settings) -> Outline:
        return TrialOutline(index, self._trial, self._output, settings)

    def next_event(self, row: Row, steps: int) -> Row | None:
        return super().next_event(self.start if row in self._verdicts else row, steps)

    def describe(self, row: Row) -> Details:
        if row not in self._verdicts:
            return super().describe(row)
        return details(self.index, row.node, None, None) if row.node else super().describe(self.start)
