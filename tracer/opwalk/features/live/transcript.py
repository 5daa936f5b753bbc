"""The parent's end of the run's folder: follows the child's log and answers its questions."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from opwalk.base.model import NodeKind
from opwalk.base.recording import Frame, Method, Outcome, Recording, Status
from opwalk.features.live.calls import Event, Moment, build_calls
from opwalk.features.live.native_log import NativeLog
from opwalk.features.live.rules import LiveRules, Reported


class JsonLines:
    """A file of one value a line, which another process may still be writing, or may have died over."""

    def __init__(self, path: Path) -> None:
        self._path, self._position = path, 0

    def new_lines(self) -> bytes:
        if not self._path.exists():
            return b""
        with self._path.open("rb") as stream:
            stream.seek(self._position)
            lines, end, _ = stream.read().rpartition(b"\n")
        self._position += len(lines) + len(end)
        return lines

    def new_values(self) -> list[Any]:
        return list(json.loads(b"[" + self.new_lines().replace(b"\n", b",") + b"]"))


class Transcript:
    def __init__(self, folder: Path, rules: LiveRules) -> None:
        self._begin("starting")
        self.method = Method.PYTHON
        self.refusal = ""
        self.outcome: Outcome | None = None
        self.recorder_stopped = False
        self.ignored_signals: list[int] = []
        self._rules, self._reported = rules, Reported(folder)
        self.notes = self._reported.notes
        self._messages = JsonLines(folder / "log")
        self.framework: tuple[str | None, str | None] = None, None
        self._python_calls = 0
        self._native = NativeLog(self._reported, rules)
        self._logs = rules.logs(self._reported) | {Method.NATIVE: self._native}

    def steps(self) -> int:
        log = self._logs.get(self.method)
        return self._python_calls + (log.count_calls() if log else 0)

    def recording(self, code: str, max_steps: int) -> Recording:
        log = self._logs.get(self.method)
        frames, calls = build_calls(log.read_events() if log else self._reported.python_events, max_steps)
        return Recording(code, self.method, *self.framework, notes=self.notes, frames=frames, calls=calls)

    def read(self) -> None:
        """Takes in whatever the child has logged since the last time."""
        reported = self._reported
        for message in self._messages.new_values():
            match message:
                case "call", thread, when, number:
                    self._python_calls += 1
                    frame = reported.python_frames[number]
                    reported.python_events.append(Event(when, thread, Moment.ENTER, frame))
                case "return", thread, when, raised:
                    left = Moment.RAISED if raised else Moment.RETURNED
                    reported.python_events.append(Event(when, thread, left))
                case "frame", number, *description:
                    reported.python_frames[number] = self._python_frame(*description)
                case "phase", phase, *thread:
                    self._begin(phase)
                    reported.main_thread = reported.main_thread or next(iter(thread), 0)
                case "framework", package, version:
                    self.framework = package, version
                case "method", method:
                    self.method = Method(method)
                case "note", note:
                    reported.notes += [note] * (note not in reported.notes)
                case "plan", mapped:
                    draft = reported.folder / "draft"
                    draft.write_text(json.dumps(self._native.plan(mapped)), encoding="ascii")
                    draft.replace(reported.folder / "reply")
                case "refused", reason:
                    self.refusal = reason
                case "stopped", ignored:
                    self.recorder_stopped, self.ignored_signals = True, ignored
                    self._begin("running unrecorded")
                case "end", status, reason:
                    self.outcome = Outcome(Status(status), reason)
                    self._begin("exiting")
                case kind, fact:
                    reported.facts[kind] = fact

    def _begin(self, phase: str) -> None:
        self.phase, self.phase_began = phase, time.monotonic()

    def _python_frame(self, kind: str, module: str, name: str, file: str, line: int | None) -> Frame:
        if kind == "operator":
            return Frame(NodeKind.OPERATOR, name.partition("::")[2], name)
        if kind == "kernel":
            return Frame(NodeKind.KERNEL, name, name, file=file, line=line)
        qualified = name if module in ("__main__", "") else f"{module}.{name}"
        last = name.rpartition(".")[2]
        plumbing = module.partition(".")[0] in sys.stdlib_module_names or last.startswith("<")
        frame = Frame(NodeKind.PYTHON, last, qualified, library=module, file=file, line=line)
        return self._rules.python_frame(frame._replace(plumbing=plumbing))
