"""Runs a scenario's queries on the engine's index, and its code on the engine."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from opwalk.api.index import Index
from opwalk.api.running import record
from opwalk.base.errors import InputError
from opwalk.base.explanation import Explanation
from opwalk.base.model import DispatchTable, Graph
from opwalk.base.recording import CompileError, Request
from opwalk.base.run import Run
from opwalk.base.text import decode
from opwalk.features.tour.scenarios import Part, TourStep

Result = Graph | DispatchTable | Explanation | Run


class Answer(NamedTuple):
    part: Part
    # None when the code could not be started, as a C++ snippet cannot without a compiler.
    result: Result | None
    printed: str = ""  # by the code that ran, or by the compiler
    problem: str = ""


def run_step(
    engine: Index, step: TourStep, cancelled: Callable[[], bool] = lambda: False
) -> Iterator[Answer]:
    """One answer for each part, as soon as it is ready. `engine` is `open_index()`."""
    for part in step.parts:
        if cancelled():
            return
        if part.action == "trace":
            yield Answer(part, engine.trace(part.subject, device=part.device, to=part.to))
        elif part.action == "table":
            yield Answer(part, engine.table(part.subject)[0])
        elif part.action == "explain":
            yield Answer(part, engine.explain(part.subject))
        else:
            with tempfile.TemporaryFile() as output:
                run, problem = _run(engine, part, cancelled, output)
                output.seek(0)
                printed = decode(output.read())
            yield Answer(part, run, printed, problem)


def _run(
    engine: Index, part: Part, cancelled: Callable[[], bool], output: IO[bytes]
) -> tuple[Run | None, str]:
    if part.action == "handles":
        request = Request(file=Path(part.subject), handles=True)
    else:
        request = Request(part.subject, setup=part.setup, isolated=True)
    try:
        recording = record(request, cancelled=cancelled, output=output)
    except InputError as error:
        if isinstance(error, CompileError):
            output.write("\n".join(error.printed).encode())
        return None, str(error)
    return engine.join(recording), "" if recording.status == "finished" else recording.message
