"""Reads the journal that native/breakpoints.c writes."""

import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from opwalk.binary.call_sites import CallSites
from opwalk.features.live import naming
from opwalk.features.live.calls import Event, Route
from opwalk.features.live.frames import Symbolizer

_HEADER = struct.Struct("<QQ")
_EVENT = struct.Struct("<8Q3I4x")
_ENTER, _RETURN, _UNWIND, _LOOP, _MUTE, _UNWATCHED = range(6)


@dataclass(slots=True)
class _Open:
    """A call in progress. Each thread starts with one that has no address."""

    address: int = 0
    stack: int = 0
    # Whether it was called by an unrecorded function, which may still be running when it returns.
    stray: bool = False
    # The last epoch in which no unrecorded call was in progress inside it.
    epoch: int = 0


def count_calls(journal: Path) -> int:
    try:
        with journal.open("rb") as stream:
            return int(_HEADER.unpack(stream.read(_HEADER.size))[1])
    except (FileNotFoundError, struct.error):
        return 0


def read_events(journal: Path, symbolizer: Symbolizer) -> list[Event]:
    with journal.open("rb") as stream:
        count, _ = _HEADER.unpack(stream.read(_HEADER.size))
        data = stream.read(count * _EVENT.size)
    # An epoch lasts from one operator's entry or exit to the next, and so does a lost breakpoint.
    epoch_ends: dict[int, int] = {}
    for time, *_, epoch, _ in _EVENT.iter_unpack(data):
        epoch_ends[epoch] = max(time, epoch_ends.get(epoch, 0))
    sites = CallSites(symbolizer)
    events = []
    stacks: defaultdict[int, list[_Open]] = defaultdict(lambda: [_Open()])
    # By the function that a region's threads run, where its data is among their arguments, and that data.
    regions: dict[tuple[int, int, int], int] = {}
    for time, address, caller, pointer, *arguments, thread, epoch, kind in _EVENT.iter_unpack(data):
        stack, frame = stacks[thread], symbolizer.frame(address)
        if kind == _LOOP:
            events.append(Event(time, thread, "loop", frame))
        elif kind == _MUTE:
            events.append(Event(time, thread, "loop", frame, until=epoch_ends[epoch]))
        elif kind in (_ENTER, _UNWATCHED):
            top = stack[-1]
            keys = ((address, at, arguments[at]) for _, _, at in naming.PARALLEL_REGIONS.values())
            region = None if symbolizer.find(caller) else next(filter(None, map(regions.get, keys)), None)
            route: Route = "direct"
            named = bool(region)
            if not region and pointer != top.stack:  # else it is a tail call
                route, named = sites.inspect(top.address, caller, address)
            stray = route == "unseen"
            if not named and sites.may_have_jumped_to(address, top.epoch):
                route = "unseen"
            if positions := naming.PARALLEL_REGIONS.get(frame.qualified):
                function, given, received = positions
                region = regions[arguments[function], received, arguments[given]] = time
            events.append(Event(time, thread, "enter", frame, len(stack), route=route, region=region))
            stack.append(_Open(address, pointer, stray, epoch))
        if kind in (_RETURN, _UNWIND, _UNWATCHED):
            if not stack.pop().stray:
                stack[-1].epoch = epoch
            events.append(Event(time, thread, "raised" if kind == _UNWIND else "returned", None, len(stack)))
        if kind in (_MUTE, _UNWATCHED):
            sites.note_unwatched(address, epoch)
    return events
