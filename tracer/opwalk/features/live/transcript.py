"""The parent's end of the run's folder: follows the child's log and answers its questions."""

import json
import time
from pathlib import Path
from typing import Any, Self

from opwalk.features.live import native_log, plan, profiler_log
from opwalk.features.live.calls import Event, build_calls
from opwalk.features.live.engine_log import EngineLog
from opwalk.features.live.frames import Symbolizer
from opwalk.features.live.python_frames import python_frame
from opwalk.features.live.recording import Frame, Method, Recording, Status

_MAIN_LIBRARY = "libtorch_cpu"


class Transcript:
    def __init__(self, folder: Path) -> None:
        self.phase = "starting"
        self.phase_began = time.monotonic()
        self.method: Method = "python"
        self.refusal = ""
        self.outcome: tuple[Status, str] | None = None
        self.recorder_stopped = False
        self.ignored_signals: list[int] = []
        self._folder = folder
        self._log = (folder / "log").open("rb")
        self._unfinished_line = b""
        self._framework: tuple[str | None, str | None] = None, None
        self._notes: list[str] = []
        self._operators: list[str] = []
        self._libraries: list[plan.Library] = []
        self._python_frames: dict[int, Frame] = {}
        self._python_events: list[Event] = []
        self._python_calls = 0
        self._plain_calls: set[int] | None = None
        self._main_thread = 0
        self._engine = EngineLog(folder / "engine")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._log.close()

    def read(self) -> None:
        """Takes in whatever the child has logged since the last time."""
        lines, _, self._unfinished_line = (self._unfinished_line + self._log.read()).rpartition(b"\n")
        for kind, *fields in json.loads(b"[" + lines.replace(b"\n", b",") + b"]"):
            self._take(kind, fields)

    def steps(self) -> int:
        if self.method == "profiler":
            return self._python_calls + profiler_log.count_calls(self._folder / "counts")
        return (
            self._python_calls + self._engine.count_calls() + native_log.count_calls(self._folder / "native")
        )

    def recording(self, code: str, max_steps: int) -> Recording:
        events = self._python_events
        if self.method == "native":
            symbolizer = Symbolizer(self._libraries, self._operators)
            events = events + native_log.read_events(self._folder / "native", symbolizer)
        elif self.method == "engine":
            events = events + self._engine.read_events(events, self._main_thread)
            self._notes += self._engine.notes
        elif self._plain_calls is not None:
            events = profiler_log.read_events(
                self._folder / "profile.json", self._python_frames, self._plain_calls
            )
        elif self.method == "profiler":
            self._notes.append("the profiler's events were lost with the process; only Python frames remain")
        frames, calls = build_calls(events, max_steps)
        return Recording(code, self.method, *self._framework, notes=self._notes, frames=frames, calls=calls)

    def _take(self, kind: str, fields: list[Any]) -> None:
        match kind:
            case "call":
                thread, when, number = fields
                self._python_calls += 1
                self._python_events.append(Event(when, thread, "enter", self._python_frames[number]))
            case "return":
                thread, when, raised = fields
                self._python_events.append(Event(when, thread, "raised" if raised else "returned"))
            case "frame":
                self._python_frames[fields[0]] = python_frame(*fields[1:])
            case "phase":
                self._begin(fields[0])
                self._main_thread = self._main_thread or next(iter(fields[1:]), 0)
            case "framework":
                self._framework = fields[0], fields[1]
            case "method":
                self.method, self._operators = fields
            case "note" if fields[0] not in self._notes:
                self._notes.append(fields[0])
            case "plan":
                self._reply(self._plan(fields[0]))
            case "profiled":
                self._plain_calls = set(fields[0])
            case "refused":
                self.refusal = fields[0]
            case "stopped":
                self.recorder_stopped, self.ignored_signals = True, fields[0]
                self._begin("running unrecorded")
            case "end":
                self.outcome = fields[0], fields[1]
                self._begin("exiting")

    def _begin(self, phase: str) -> None:
        self.phase, self.phase_began = phase, time.monotonic()

    def _plan(self, mapped: dict[str, int]) -> dict[str, object]:
        libraries = [library for library in plan.load_libraries(mapped) if plan.belongs_to_torch(library)]
        main = [library.elf for library in libraries if library.elf.path.name.startswith(_MAIN_LIBRARY)]
        if not self._libraries and (not main or main[0].stripped):
            return {"refusal": "this build of PyTorch has no symbol table"}
        paths = []
        for library in libraries:
            self._libraries.append(library)
            paths.append(str(self._folder / f"plan-{len(self._libraries)}"))
            plan.breakpoints(library).tofile(paths[-1])
        return {"refusal": None, "plans": paths}

    def _reply(self, answer: object) -> None:
        draft = self._folder / "draft"
        draft.write_text(json.dumps(answer), encoding="ascii")
        draft.replace(self._folder / "reply")
