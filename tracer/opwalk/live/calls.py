"""Nests the entries and exits of every thread, Python and native, into one tree of calls."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Literal, NamedTuple

from opwalk.live import naming
from opwalk.live.recording import Call, Frame


class Event(NamedTuple):
    time: int
    thread: int
    # "loop" says that further calls of `frame` go unrecorded.
    kind: Literal["enter", "returned", "raised", "loop"]
    frame: Frame | None = None
    # The frame's position in its thread's native stack; None for the other frames.
    depth: int | None = None
    detail: str = ""


def build_calls(events: Iterable[Event], limit: int) -> tuple[list[Frame], list[Call]]:
    """Each recorder stops at `limit` calls by itself, so what follows that many is incomplete."""
    ordered = sorted(events, key=attrgetter("time"))
    origin, last = (ordered[0].time, ordered[-1].time) if ordered else (0, 0)
    frames: dict[Frame, int] = {}
    threads: dict[int, int] = {}
    calls: list[Call] = []
    latest: dict[Frame, Call] = {}
    stacks: defaultdict[int, list[tuple[int, int | None]]] = defaultdict(list)
    regions: list[int] = []
    for time, thread, kind, frame, depth, detail in ordered:
        if len(calls) == limit:
            break
        stack = stacks[thread]
        if kind == "enter" and frame:
            while regions and calls[regions[-1]].ending != "unfinished":
                regions.pop()
            # A worker thread's calls belong to the parallel region that is waiting for them.
            parent = stack[-1][0] if stack else regions[-1] if regions and depth is not None else None
            if frame.qualified in naming.PARALLEL_REGIONS:
                regions.append(len(calls))
            stack.append((len(calls), depth))
            number, lane = frames.setdefault(frame, len(frames)), threads.setdefault(thread, len(threads))
            latest[frame] = Call(
                number, parent, lane, time - origin, last - origin, "unfinished", False, detail
            )
            calls.append(latest[frame])
        elif kind == "loop" and frame in latest:
            latest[frame].looped = True
        elif kind == "returned" or kind == "raised":
            # A native exit can be noticed late, after Python has already left the frames around it.
            position = next((i for i in range(len(stack) - 1, -1, -1) if stack[i][1] == depth), len(stack))
            for index, _ in stack[position:]:
                calls[index].end, calls[index].ending = time - origin, kind
            del stack[position:]
    return list(frames), calls
