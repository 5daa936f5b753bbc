"""Runs a scenario's queries on the example's index, and its code on the example."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from opwalk.base.errors import InputError
from opwalk.base.explanation import Explanation
from opwalk.base.model import DispatchTable, Graph
from opwalk.base.recording import CompileError, Recording, Request
from opwalk.base.run import Run
from opwalk.base.text import decode
from opwalk.base.tour import Action, Answer, Part


class Questions(Protocol):
    def trace(self, name: str, *, device: str | None, to: str | None) -> Graph: ...
    def table(self, name: str) -> list[DispatchTable]: ...
    def explain(self, text: str) -> Explanation: ...
    def join(self, recording: Recording) -> Run: ...


def answer(part: Part, index: Questions, record: Callable[..., Recording]) -> Answer:
    match part.action:
        case Action.TRACE:
            return Answer(part, index.trace(part.subject, device=part.device, to=part.to))
        case Action.TABLE:
            return Answer(part, index.table(part.subject)[0])
        case Action.EXPLAIN:
            return Answer(part, index.explain(part.subject))
        case Action.HANDLES:
            request = Request(file=Path(part.subject), handles=True)
        case Action.RUN:
            request = Request(part.subject, setup=part.setup, isolated=True)
    with tempfile.TemporaryFile() as output:
        try:
            recording = record(request, output=output)
        except InputError as error:
            return Answer(
                part, None, "\n".join(error.printed if isinstance(error, CompileError) else ()), str(error)
            )
        output.seek(0)
        problem = "" if recording.status == "finished" else recording.message
        return Answer(part, index.join(recording), decode(output.read()), problem)
