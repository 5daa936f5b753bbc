"""The tour as terminal text and as JSON."""

import json
from collections.abc import Iterator, Sequence

from opwalk.base.explanation import Explanation
from opwalk.base.model import DispatchTable, Graph
from opwalk.base.run import Run
from opwalk.base.tour import Answer, Result, TourStep
from opwalk.view.described import described_text
from opwalk.view.explanation import ExplanationView, explanation_json
from opwalk.view.handles_text import handles_text
from opwalk.view.json_format import JsonObject, graph_json, table_json
from opwalk.view.run_json import run_json
from opwalk.view.run_text import run_text
from opwalk.view.text import TextView


class TourView:
    def __init__(self, view: TextView) -> None:
        self._terminal = view.terminal
        self._graphs = view
        self._explanations = ExplanationView(view)

    def question(self, step: TourStep) -> str:
        return self._terminal.paint(f"{step.number}. {step.question}", "bold")

    def answer(self, answer: Answer) -> Iterator[str]:
        paint = self._terminal.paint
        yield ""
        yield from self._explanations.paragraph(answer.part.text)
        yield ""
        yield paint(f"$ {answer.part.command}", "green")
        yield from (f"  {paint(line)}" for line in answer.printed.splitlines())
        if answer.result:
            yield from (f"  {line}".rstrip() for line in self._result(answer.result))
        if answer.problem:
            yield paint(f"  this part did not run: {answer.problem}", "red")

    def _result(self, result: Result) -> list[str]:
        """Without its heading, since the tour has named the trees."""
        if isinstance(result, Graph) and result.evaluated:
            lines = described_text(result, self._graphs, is_device_given=True, is_whole=False)
            return list(lines)[1:]
        if isinstance(result, Graph):
            return list(self._graphs.graph(result))[1:]
        if isinstance(result, DispatchTable):
            return list(self._graphs.table(result))
        if isinstance(result, Explanation):
            return list(self._explanations.explanation(result))
        if result.recording.handles:
            return handles_text(result, self._terminal).splitlines()[1:]
        return run_text(result, self._terminal).splitlines()[1:]

    def closing(self, step: TourStep) -> Iterator[str]:
        yield ""
        yield f"Ask the same of a {step.framework} checkout:"
        yield from (self._terminal.paint(f"$ {command}", "green") for command in step.closing)


def tour_step_json(step: TourStep, answers: Sequence[Answer]) -> JsonObject:
    parts = [
        {
            "text": answer.part.text,
            "action": answer.part.action,
            "command": answer.part.command,
            "printed": answer.printed,
            "problem": answer.problem or None,
            "result": answer.result and _result_json(answer.result),
        }
        for answer in answers
    ]
    closing = {f"on_{step.framework.lower()}": step.closing}
    return {"number": step.number, "question": step.question, "parts": parts, **closing}


def _result_json(result: Result) -> object:
    if isinstance(result, DispatchTable):
        return table_json(result)
    if isinstance(result, Explanation):
        return explanation_json(result)
    return json.loads(run_json(result) if isinstance(result, Run) else graph_json(result))
