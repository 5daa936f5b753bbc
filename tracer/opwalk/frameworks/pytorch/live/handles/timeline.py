"""Turns the probes' log, which knows handles by address, into steps that call them by name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from opwalk.base.handles import Action, HandleEvent, Handles, Statement, TensorState
from opwalk.features.live.transcript import JsonLines

Line = dict[str, Any]
_NO_SNAPSHOT: Line = {"variables": [], "tensors": [], "held": []}
# An address at most this far above the observer's own frame is on the stack.
_STACK_BYTES = 64 << 20


def read_handles(log: Path, source: Sequence[str]) -> Handles:
    lines = JsonLines(log).new_values()
    truncated = any(line["kind"] == "truncated" for line in lines)
    # Global variables are made before the first step, and released after the last.
    starts: list[Line] = [_NO_SNAPSHOT | {"line": 0, "function": "", "depth": 0, "resumed": False}]
    events: list[list[Line]] = [[]]
    for line in lines:
        if line["kind"] == "step":
            starts.append(line)
            events.append([])
        elif line["kind"] != "truncated":
            events[-1].append(line)

    narrator = _Narrator()
    steps: list[Statement] = []
    # Lines that have done nothing themselves, by depth. They are shown if a function that they call is.
    quiet: dict[int, Statement] = {}
    for index, (start, end) in enumerate(zip(starts, [*starts[1:], None], strict=True)):
        depth = start["depth"]
        after = _after_statement(starts, index) | _by_address(end or _NO_SNAPSHOT)
        told = narrator.tell(events[index], start, after)
        cut_short = end is None and depth > 0 and not truncated
        text = source[start["line"] - 1].strip() if 0 < start["line"] <= len(source) else ""
        where = start["line"], text, start["function"], depth, start["resumed"]
        step = Statement(
            *where, told, *_state(end or _NO_SNAPSHOT, start["function"]), finished=not cut_short
        )
        quiet = {level: caller for level, caller in quiet.items() if level < depth}
        if told or cut_short or (end and _adds_news(start, end)):
            steps += [*quiet.values(), step]
            quiet = {}
        elif depth:
            quiet[depth] = step
    return Handles(steps, truncated)


def _after_statement(starts: list[Line], index: int) -> dict[int, Line]:
    """A variable whose constructor is running is first seen once its whole statement is over."""
    start = starts[index]
    ends = (s for s in starts[index + 1 :] if s["depth"] <= start["depth"] and not s["resumed"])
    known = _by_address(next(ends, _NO_SNAPSHOT))
    return {address: found for address, found in known.items() if found["function"] == start["function"]}


def _adds_news(start: Line, end: Line) -> bool:
    """A variable that merely goes out of sight is no news; its release is."""
    return any(item not in start[part] for part in ("variables", "tensors") for item in end[part])


def _label(variable: Line, function: str) -> str:
    """Variables of other functions say whose they are."""
    own = variable["function"] in (function, "")
    name: str = variable["name"]
    return name if own else f"{name} in {variable['function']}"


def _state(snapshot: Line, function: str) -> tuple[list[TensorState], list[str]]:
    def holders(impl: int, reference: bool) -> list[str]:
        chosen = (v for v in snapshot["variables"] if v["impl"] == impl and v["reference"] == reference)
        return [_label(variable, function) for variable in chosen]

    tensors = [
        TensorState(
            variables=holders(t["impl"], False),
            references=holders(t["impl"], True),
            autograd=[held["name"] for held in snapshot["held"] if held["impl"] == t["impl"]],
            **t,
        )
        for t in sorted(snapshot["tensors"], key=lambda tensor: tensor["impl"])
    ]
    return tensors, holders(0, False)


class _Narrator:
    def __init__(self) -> None:
        # Variables that hold a tensor, by address. An entry outlasts its Watch, which ends just before the
        # variable itself is released.
        self._holding: dict[int, Line] = {}
        self._met_impls: set[int] = set()
        self._met_storages: set[int] = set()

    def tell(self, raw: list[Line], start: Line, after: dict[int, Line]) -> list[HandleEvent]:
        before = _by_address(start)
        events: list[HandleEvent] = []
        self._holding |= {address: variable for address, variable in before.items() if variable["impl"]}
        self._met_impls |= {tensor["impl"] for tensor in start["tensors"]}
        self._met_storages |= {tensor["storage"] for tensor in start["tensors"]}

        def name(address: int, line: Line, *, gains: bool) -> str:
            known = after | before if gains else after | self._holding | before
            if address in known:
                return _label(known[address], start["function"])
            return "a temporary" if 0 <= address - line["stack"] < _STACK_BYTES else "a handle on the heap"

        for line in raw:
            kind, handle, source = line["kind"], line.get("handle", 0), line.get("source", 0)
            fields: Line = {key: line.get(key, 0) for key in ("impl", "storage", "count")}
            fields |= {"handle": "", "source": "", "new_impl": False, "new_storage": False}
            if kind in ("copy", "move", "release"):
                fields["handle"] = name(handle, line, gains=kind != "release")
                fields["source"] = name(source, line, gains=False) if source else ""
            elif kind == "return":
                fields["new_impl"] = line["impl"] not in self._met_impls
                fields["new_storage"] = line["storage"] not in self._met_storages
                self._met_impls.add(line["impl"])
                self._met_storages.add(line["storage"])
            if kind != "write":
                self._holding.pop(handle, None)
            if kind == "move":
                self._holding.pop(source, None)
            events.append(HandleEvent(Action(kind), operator=line.get("operator", ""), **fields))
        return events


def _by_address(snapshot: Line) -> dict[int, Line]:
    """A variable's own name wins over that of a reference to it."""
    ordered = sorted(snapshot["variables"], key=lambda variable: not variable["reference"])
    return {variable["handle"]: variable for variable in [*snapshot["held"], *ordered]}
