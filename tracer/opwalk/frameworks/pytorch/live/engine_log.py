"""Reads what the engine's recorder writes; engine/reftensor/_recorder.py describes the lines."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opwalk.base.errors import InputError
from opwalk.base.model import NodeKind
from opwalk.base.recording import Frame
from opwalk.binary.elf import ElfSymbol
from opwalk.binary.process import load_libraries
from opwalk.features.live.calls import Event, Moment
from opwalk.features.live.rules import Reported
from opwalk.features.live.transcript import JsonLines
from opwalk.frameworks.pytorch.live import naming
from opwalk.frameworks.pytorch.live.frames import TorchSymbolizer

_FORMAT = 1
_EMULATED = "CUDA is emulated: the kernels' source ran on the CPU"
Line = dict[str, Any]


@dataclass
class _Thread:
    """Each native frame has three depths: for a stub above it, for itself, and for its dispatch key."""

    id: int
    # For each open frame: its entry's position among the events, and the depth that its exit closes.
    stack: list[tuple[int, int]] = field(default_factory=list)
    # A `stub` or `launch` line, which describes the next entry.
    announced: Line | None = None
    # The entries of operators that have no result yet. One that exits so has thrown.
    awaited: set[int] = field(default_factory=set)
    unwinding: bool = False


class EngineLog:
    def __init__(self, reported: Reported) -> None:
        self._reported, self._path = reported, reported.folder / "engine"
        self._uncounted, self._calls = JsonLines(self._path), 0
        self._events: list[Event] = []
        self._frame_at: Callable[[int], Frame] | None = None

    def count_calls(self) -> int:
        self._calls += self._uncounted.new_lines().count(b'"enter"')
        return self._calls

    def read_events(self) -> list[Event]:
        threads: dict[int, _Thread] = {}
        lines = JsonLines(self._path).new_values()
        for line in lines:
            if line["event"] == "start":
                self._start(line, lines)
                continue
            if line["thread"] not in threads:
                taken = {thread.id for thread in threads.values()}
                threads[line["thread"]] = _Thread(_python_thread(line, self._reported, taken))
            self._take(line, threads[line["thread"]])
        return self._reported.python_events + self._events

    def _start(self, line: Line, lines: list[Line]) -> None:
        if line["format"] > _FORMAT:
            raise InputError("that interpreter's reftensor is newer than this opwalk; upgrade opwalk")
        if self._frame_at:
            return
        operators = {line["operator"] for line in lines if "operator" in line}
        self._frame_at = _frames_of(Path(line["module"]), line["base"], operators)
        if line["emulated"]:
            self._reported.notes.append(_EMULATED)

    def _take(self, line: Line, thread: _Thread) -> None:
        time, depth = line["time"], 3 * len(thread.stack)
        match line["event"]:
            case "enter":
                self._enter(line, thread, depth)
            case "exit" if thread.stack:
                position, outer = thread.stack.pop()
                thread.unwinding |= position in thread.awaited
                left = Moment.RAISED if thread.unwinding else Moment.RETURNED
                self._events.append(Event(time, thread.id, left, None, outer))
                thread.unwinding &= bool(thread.stack)
            case "stub" | "launch":
                thread.announced = line
            case "dispatch" if thread.stack:
                position = thread.stack[-1][0]
                thread.awaited.add(position)
                if not line["redispatch"]:
                    name = line["operator"]
                    symbol = f"{naming.OPERATOR_SCOPE}{naming.operator_struct(name)}::call"
                    frame = Frame(NodeKind.OPERATOR, name.partition("::")[2], name, symbol)
                    entry = self._events[position]
                    self._events[position] = entry._replace(frame=frame, detail=_tensors(line))
                name = f"c10::DispatchKey::{line['key']}"
                chosen = Frame(NodeKind.FUNCTION, line["key"], name, plumbing=True, key=line["registered"])
                self._events.append(Event(time, thread.id, Moment.ENTER, chosen, depth - 1))
            case "result" if thread.stack:
                thread.awaited.discard(thread.stack[-1][0])
                self._annotate(thread, f"→ {_tensors(line)}" if line["tensors"] else "", " ")
            case "copy" if thread.stack:
                copied = f"{line['bytes']:,} bytes, {line['source']} → {line['destination']}"
                self._annotate(thread, copied, "; ")

    def _enter(self, line: Line, thread: _Thread, depth: int) -> None:
        assert self._frame_at
        frame, detail = self._frame_at(line["address"]), ""
        announced, thread.announced = thread.announced or defaultdict(str), None
        if announced["event"] == "stub":
            name = announced["name"]
            stub = Frame(NodeKind.STUB, name, f"at::native::{name}", key=announced["key"])
            self._events.append(Event(line["time"], thread.id, Moment.ENTER, stub, depth))
        elif announced["event"] == "launch":
            frame = frame._replace(kind=NodeKind.KERNEL, plumbing=False)
            detail = f"grid {announced['grid']}, block {announced['block']}"
            detail += ", emulated" if announced["emulated"] else ""
        thread.stack.append((len(self._events), depth if announced["event"] == "stub" else depth + 1))
        self._events.append(Event(line["time"], thread.id, Moment.ENTER, frame, depth + 1, detail))

    def _annotate(self, thread: _Thread, text: str, separator: str) -> None:
        position = thread.stack[-1][0]
        entry = self._events[position]
        self._events[position] = entry._replace(detail=separator.join(filter(None, [entry.detail, text])))


def _frames_of(module: Path, base: int, operators: set[str]) -> Callable[[int], Frame]:
    """Names come from the list that is built beside the module on every platform, else from its symbols."""
    listing = Path(f"{module}.functions")
    if not listing.exists():
        libraries = [found._replace(bias=base) for found in load_libraries({str(module): base})]
        return TorchSymbolizer(libraries, operators).frame
    symbols: dict[int, ElfSymbol] = {}
    for row in listing.read_text("utf-8").splitlines():
        offset, name, unit = row.split("\t")
        address = base + int(offset, 16)
        aliases = symbols[address].names if address in symbols else ()
        symbols[address] = ElfSymbol(address, (*aliases, name), unit)
    symbolizer = TorchSymbolizer([], operators)
    return functools.cache(lambda address: symbolizer.describe(symbols[address], module.name))


def _tensors(line: Line) -> str:
    return ", ".join(f"{tensor['dtype']}{tensor['shape']} {tensor['device']}" for tensor in line["tensors"])


def _python_thread(line: Line, reported: Reported, taken: set[int]) -> int:
    """The engine numbers threads its own way. A new one is the latest Python thread not yet matched."""
    python_events, main_thread = reported.python_events, reported.main_thread
    before = bisect.bisect_right(python_events, line["time"], key=lambda event: event.time)
    recent = (python_events[i].thread for i in range(before - 1, -1, -1))
    unmatched: int = -1 - line["thread"] if main_thread in taken else main_thread
    return next((thread for thread in recent if thread not in taken), unmatched)
