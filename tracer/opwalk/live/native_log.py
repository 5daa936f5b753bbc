"""Reads the journal that native/breakpoints.c writes."""

import functools
import struct
from collections import defaultdict
from pathlib import Path

from opwalk.live.calls import Event
from opwalk.live.frames import Symbolizer

_HEADER = struct.Struct("<QQ")
_EVENT = struct.Struct("<QQQIHH")
_ENTER, _RETURN, _UNWIND, _LOOP = range(4)


def count_calls(journal: Path) -> int:
    try:
        with journal.open("rb") as stream:
            return int(_HEADER.unpack(stream.read(_HEADER.size))[1])
    except (FileNotFoundError, struct.error):
        return 0


def read_events(journal: Path, symbolizer: Symbolizer) -> list[Event]:
    with journal.open("rb") as stream:
        count, _ = _HEADER.unpack(stream.read(_HEADER.size))
        rows = _EVENT.iter_unpack(stream.read(count * _EVENT.size))
    function_start = functools.cache(symbolizer.function_start)
    events = []
    looping: set[int] = set()
    # For each open frame of a thread: its address, the address it returns to, and its outermost depth.
    stacks: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for time, address, caller, thread, depth, kind in rows:
        stack = stacks[thread]
        if kind == _ENTER:
            outer = inner = 2 * depth
            # A looping function is no longer recorded, but the return address shows that it made this call.
            if looping and stack and caller != stack[-1][1]:
                start = function_start(caller)
                if start is not None and start in looping and start != stack[-1][0]:
                    events.append(Event(time, thread, "enter", symbolizer.frame(start), outer))
                    inner += 1
            events.append(Event(time, thread, "enter", symbolizer.frame(address), inner))
            stack.append((address, caller, outer))
        elif kind == _LOOP:
            looping.add(address)
            events.append(Event(time, thread, "loop", symbolizer.frame(address)))
        else:
            events.append(
                Event(time, thread, "raised" if kind == _UNWIND else "returned", None, stack.pop()[2])
            )
    return events
