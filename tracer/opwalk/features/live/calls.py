"""Nests the entries and exits of every thread, Python and native, into one tree of calls."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import StrEnum, auto
from operator import attrgetter
from typing import NamedTuple

from opwalk.base.recording import GAP, Call, Ending, Frame
from opwalk.binary.call_sites import Route
from opwalk.features.live import naming

_GAP_DEPTH = -1


class Moment(StrEnum):
    ENTER = auto()
    RETURNED = auto()
    RAISED = auto()
    LOOP = auto()  # further calls of the frame go unrecorded


class Event(NamedTuple):
    time: int
    thread: int
    kind: Moment
    frame: Frame | None = None
    # The frame's position in its thread's native stack; None for the other frames.
    depth: int | None = None
    detail: str = ""
    route: Route = Route.FOREIGN
    # Shared by a parallel region and the calls that it hands to threads.
    region: int | None = None
    # Set if the calls of a loop are not even seen, up to this time.
    until: int = -1


def build_calls(events: Iterable[Event], limit: int) -> tuple[list[Frame], list[Call]]:
    """Each recorder stops at `limit` calls by itself, so what follows that many is incomplete."""
    ordered = sorted(events, key=attrgetter("time"))
    origin, last = (ordered[0].time, ordered[-1].time) if ordered else (0, 0)
    frames: dict[Frame, int] = {}
    threads: dict[int, int] = {}
    calls: list[Call] = []
    latest: defaultdict[Frame, dict[int, Call]] = defaultdict(dict)
    stacks: defaultdict[int, list[tuple[int, int | None]]] = defaultdict(list)
    regions: dict[int | None, int] = {}
    # For a native call, when it was last known to have no unrecorded call in progress.
    settled: dict[int | None, int] = {}
    looping_until = -1
    for time, thread, kind, frame, depth, detail, route, region, until in ordered:
        stack, now = stacks[thread], time - origin
        if kind == "enter" and frame:
            # A worker thread's calls belong to the parallel region that is waiting for them.
            parent = stack[-1][0] if stack else regions.get(region)
            if parent is not None and calls[parent].ending != "unfinished":
                parent = None
            is_apart = parent is not None and route == Route.UNSEEN
            if parent in settled:
                was_looping = settled[parent] <= looping_until
                is_apart |= route == Route.CALLBACK or (route == Route.FOREIGN and was_looping)
            gaps = [(GAP, _GAP_DEPTH)] if is_apart else []
            lane = threads.setdefault(thread, len(threads))
            for entered, position in (*gaps, (frame, depth)):
                number = frames.setdefault(entered, len(frames))
                calls.append(Call(number, parent, lane, now, last - origin, Ending.UNFINISHED, False, ""))
                parent = len(calls) - 1
                stack.append((parent, position))
            calls[-1].detail = detail
            latest[frame][thread] = calls[-1]
            if depth is not None:
                settled[parent] = time
            if region and frame.qualified in naming.PARALLEL_REGIONS:
                regions[region] = len(calls) - 1
            if len(calls) >= limit:
                break
        elif frame:
            looping_until = max(looping_until, until)
            for call in _cut_short(latest[frame].values(), calls):
                call.looped = True
        else:
            # A native exit can be noticed late, after Python has already left the frames around it.
            at = next((i for i in range(len(stack) - 1, -1, -1) if stack[i][1] == depth), len(stack))
            if 0 < at < len(stack) and stack[at - 1][1] == _GAP_DEPTH:
                at -= 1
            elif 0 < at < len(stack) and stack[at - 1][0] in settled:
                settled[stack[at - 1][0]] = time
            ending = Ending.RAISED if kind == "raised" else Ending.RETURNED
            for index, _ in stack[at:]:
                calls[index].end, calls[index].ending = now, ending
            del stack[at:]
    return list(frames), calls[:limit]


def _cut_short(latest: Collection[Call], calls: list[Call]) -> list[Call]:
    """Of each thread's latest call of a function, the very last, and those whose callers may make more."""
    running = [c for c in latest if c.parent is not None and calls[c.parent].ending == "unfinished"]
    return running + sorted(latest, key=attrgetter("start"))[-1:]
