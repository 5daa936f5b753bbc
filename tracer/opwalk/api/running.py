"""Recording a run, storing the recording, and joining it to the right trees."""

import math
import os
import re
import signal
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from opwalk.api.index import Index
from opwalk.api.workspace import Workspace
from opwalk.base.comparison import Comparison, Trial
from opwalk.base.errors import InputError
from opwalk.base.model import Arguments
from opwalk.base.progress import Progress
from opwalk.base.recording import Recording, Request
from opwalk.base.run import Run
from opwalk.features.live import files, runs, session
from opwalk.features.live.rules import LiveRules
from opwalk.frameworks import framework_with, frameworks
from opwalk.query.notation import describes_tensor

_MOST_STEPS = 100_000_000


def check(request: Request, save_to: Path | None = None) -> None:
    """Refuses what would otherwise fail only after the code has run."""
    if not 0 < request.max_steps <= _MOST_STEPS:
        raise InputError(f"--max-steps must be between 1 and {_MOST_STEPS:,}")
    if not 0 < request.timeout < math.inf:
        raise InputError("--timeout must be a positive number of seconds")
    if request.handles and not request.is_snippet:
        raise InputError("--handles takes a C++ snippet: a .cpp, .cc or .cxx file")
    if request.is_snippet and (request.setup or request.warmup or request.operators_only or request.python):
        raise InputError("--setup, --warmup, --operators and --python do not apply to a C++ snippet")
    if save_to:
        if request.file and os.path.realpath(save_to) == os.path.realpath(request.file):
            raise InputError(f"--save would overwrite the script {request.file}")
        files.check_destination(save_to)


def record(
    request: Request,
    workspace: Workspace | None = None,
    *,
    progress: Callable[[str], None] = lambda message: None,
    cancelled: Callable[[], bool] = lambda: False,
    output: IO[bytes] | None = None,
    stop_signal: Callable[[], int] = lambda: signal.SIGINT,
) -> Recording:
    """Runs the request, watching for the workspace's framework, and returns however the code ended.

    The program prints to the file `output` and then reads no input; by default it uses standard error
    and standard input. Once cancelled, it is sent `stop_signal`. Raises InputError if it cannot start.
    """
    return session.record(request, _rules(workspace), progress, cancelled, output, stop_signal)


def try_call(
    index: Index,
    request: Request,
    record: Callable[[Request], Recording],
    *,
    device: str | None = None,
    assume: Mapping[str, object] | None = None,
    under: Sequence[str] = (),
) -> Trial:
    """Predicts the described call that is the request's code, then builds its tensors and records it."""
    from opwalk.features.live import trial

    rules = index._framework.live
    trace = partial(index.trace, assume=assume, under=under)
    prediction = trace(request.code, device=device)
    evaluated = prediction.evaluated
    if not evaluated or evaluated.arguments != Arguments.DESCRIBED:
        raise InputError(f"nothing is known of the tensors in {request.code}; describe them, as in f32[2, 3]")
    with index._asking() as store:
        program = trial.program_for(store, rules, prediction, assume or {}, under, request)
    program = program._replace(python=request.python or interpreter(index))
    return trial.try_call(prediction, trace(request.code, device=device, unfold_all=True), program, record)


def compare(trial: Trial, run: Run) -> Comparison:
    from opwalk.features.live.comparing import compare

    return compare(trial, run)


def is_call(workspace: Workspace, code: str) -> bool:
    """Whether it describes a tensor in one statement, and so cannot run as it stands."""
    return describes_tensor(workspace._framework.query, code) and not re.search(r"[;\n]", code.strip())


def interpreter(index: Index) -> str | None:
    """One that has the framework: opwalk's own, an active environment's, or one on the PATH."""
    from opwalk.files.installed import interpreter_with

    source = index._store.sources[0]
    return interpreter_with(source.layout, source.tree.version, index._framework.files)


def example_request(workspace: Workspace) -> Request:
    return _rules(workspace).example(_package(workspace))


def save_recording(recording: Recording, path: Path) -> bool:
    """False if the file holds a run that got further, and stays."""
    return files.save(recording, path)


def load_recording(path: str | os.PathLike[str]) -> Recording:
    """Reads what `opwalk run --save` wrote."""
    return files.load(Path(path))


def join(recording: Recording, workspace: Workspace | None = None, progress: Progress | None = None) -> Run:
    """To the workspace if it is the source of what ran, else to the bundled example if that is."""
    package, warnings = recording.framework, []
    if workspace and package and _package(workspace) != package:
        example = Workspace.of()
        if _package(workspace) != _package(example):
            warnings.append(f"{workspace.trees[0].root} is not the source of {package}")
        workspace = example if _package(example) == package else None
    if workspace and package:
        run = workspace.snapshot(progress).join(recording)
    else:
        run = runs.join(recording, framework_with(package).live)
    return run._replace(warnings=(*warnings, *run.warnings))


def _package(workspace: Workspace) -> str:
    return workspace.sources[0].layout.package


def _rules(workspace: Workspace | None) -> LiveRules:
    return (workspace._framework if workspace else frameworks()[0]).live
