"""Tells native/breakpoints.c where to break, and reads the journal that it writes."""

import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from opwalk.binary.call_sites import CallSites, Route
from opwalk.binary.process import Library, load_libraries
from opwalk.features.live import naming, plan
from opwalk.features.live.calls import Event, Moment
from opwalk.features.live.frames import Symbolizer
from opwalk.features.live.rules import LiveRules, Reported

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


class NativeLog:
    def __init__(self, reported: Reported, rules: LiveRules) -> None:
        self._reported, self._rules = reported, rules
        self._journal = reported.folder / "native"
        self._libraries: list[Library] = []

    def plan(self, mapped: dict[str, int]) -> list[str] | None:
        """Plans for the framework's libraries and those that link against them. None if it has no symbols."""
        own, paths = self._rules.libraries, []
        libraries = list(load_libraries(mapped))
        main = next((found.elf for found in libraries if found.elf.path.name.startswith(own[0])), None)
        if not self._libraries and (not main or main.stripped):
            return None
        for library in libraries:
            if any(name.startswith(own) for name in (library.elf.path.name, *library.elf.needed())):
                self._libraries.append(library)
                paths.append(str(self._reported.folder / f"plan-{len(self._libraries)}"))
                plan.breakpoints(library, self._rules).tofile(paths[-1])
        return paths

    def count_calls(self) -> int:
        with self._journal.open("rb") as stream:
            return int(_HEADER.unpack(stream.read(_HEADER.size))[1])

    def read_events(self) -> list[Event]:
        symbolizer = self._rules.symbolizer(self._libraries, self._reported)
        sites = CallSites(symbolizer.process, self._rules.unrecorded)
        return self._reported.python_events + _read_events(self._journal, symbolizer, sites)


def _read_events(journal: Path, symbolizer: Symbolizer, sites: CallSites) -> list[Event]:
    with journal.open("rb") as stream:
        count, _ = _HEADER.unpack(stream.read(_HEADER.size))
        data = stream.read(count * _EVENT.size)
    # An epoch lasts from one operator's entry or exit to the next, and so does a lost breakpoint.
    epoch_ends: dict[int, int] = {}
    for time, *_, epoch, _ in _EVENT.iter_unpack(data):
        epoch_ends[epoch] = max(time, epoch_ends.get(epoch, 0))
    events = []
    stacks: defaultdict[int, list[_Open]] = defaultdict(lambda: [_Open()])
    # By the function that a region's threads run, where its data is among their arguments, and that data.
    regions: dict[tuple[int, int, int], int] = {}
    for time, address, caller, pointer, *arguments, thread, epoch, kind in _EVENT.iter_unpack(data):
        stack, frame = stacks[thread], symbolizer.frame(address)
        if kind == _LOOP:
            events.append(Event(time, thread, Moment.LOOP, frame))
        elif kind == _MUTE:
            events.append(Event(time, thread, Moment.LOOP, frame, until=epoch_ends[epoch]))
        elif kind in (_ENTER, _UNWATCHED):
            top = stack[-1]
            keys = ((address, at, arguments[at]) for _, _, at in naming.PARALLEL_REGIONS.values())
            region = next(filter(None, map(regions.get, keys)), None)
            region = None if symbolizer.process.find(caller) else region
            route, named = Route.DIRECT, bool(region)
            if not region and pointer != top.stack:  # else it is a tail call
                route, named = sites.inspect(top.address, caller, address)
            stray = route == Route.UNSEEN
            if not named and sites.may_have_jumped_to(address, top.epoch):
                route = Route.UNSEEN
            if positions := naming.PARALLEL_REGIONS.get(frame.qualified):
                function, given, received = positions
                region = regions[arguments[function], received, arguments[given]] = time
            events.append(Event(time, thread, Moment.ENTER, frame, len(stack), route=route, region=region))
            stack.append(_Open(address, pointer, stray, epoch))
        if kind in (_RETURN, _UNWIND, _UNWATCHED):
            if not stack.pop().stray:
                stack[-1].epoch = epoch
            left = Moment.RAISED if kind == _UNWIND else Moment.RETURNED
            events.append(Event(time, thread, left, None, len(stack)))
        if kind in (_MUTE, _UNWATCHED):
            sites.note_unwatched(address, epoch)
    return events
