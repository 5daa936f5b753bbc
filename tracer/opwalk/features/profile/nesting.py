"""Gives each span its parent, and the line and modules that it is charged to."""

import math
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from opwalk.base.profile import Line
from opwalk.features.profile.events import Kind, Site, Span

_DEEPEST_SCOPE = 200


def nest(threads: Iterable[list[Span]]) -> list[Span]:
    """The calls among each thread's spans. Frames and scopes have no more use afterwards."""
    sites: dict[Site, Site] = {}
    nested = [_nest_thread(spans, sites) for spans in threads]
    _charge_backward(nested)
    return [call for calls in nested for call in calls]


def _nest_thread(spans: list[Span], sites: dict[Site, Site]) -> list[Span]:
    """Frames, scopes and calls each nest among themselves, but a block outlasts the frame that opens it."""
    # Three sorts by numbers are much faster than one by a tuple.
    spans.sort(key=attrgetter("kind"))
    spans.sort(key=attrgetter("end"), reverse=True)
    spans.sort(key=attrgetter("start"))
    frames: list[tuple[float, Line | None, str]] = [(math.inf, None, "")]
    scopes: list[tuple[float, tuple[str, ...]]] = [(math.inf, ())]
    around: list[Span] = []
    calls: list[Span] = []
    site: Site | None = None
    frame, scope, backward, runtime = Kind.FRAME, Kind.SCOPE, Kind.BACKWARD, Kind.RUNTIME
    for span in spans:
        start, kind = span.start, span.kind
        while frames[-1][0] <= start:
            frames.pop()
            site = None
        while scopes[-1][0] <= start:
            scopes.pop()
            site = None
        if kind is frame:
            _, line, inside = frames[-1]
            if span.line or not inside:
                frames.append((span.end, span.line or line, span.name))
                site = None
            continue
        if kind is scope:
            scopes.append((span.end, (*scopes[-1][1], span.name)[:_DEEPEST_SCOPE]))
            site = None
            continue
        if site is None:
            site = Site(frames[-1][1], scopes[-1][1], frames[-1][2])
            site = sites.setdefault(site, site)
        span.site = site
        while around and around[-1].end <= start:
            around.pop()
        if around:
            parent = span.parent = around[-1]
            span.step = parent if parent.kind is backward else parent.step
            parent.children += 1
            parent.in_children += span.end - start
            if parent.name == span.name:
                parent.calls_itself = True
        if kind is not runtime:
            around.append(span)
        calls.append(span)
    return calls


def _charge_backward(threads: list[list[Span]]) -> None:
    """Each step, and all that it runs, goes to the site of the forward operator that recorded it."""
    steps = [call for calls in threads for call in calls if call.kind is Kind.BACKWARD]
    if not steps:
        return
    # An operator shows the number that the next step will get, so the last to show it made that step.
    makers = [
        {
            call.sequence: call
            for call in calls
            if call.sequence is not None and call.kind is not Kind.BACKWARD
        }
        for calls in threads
    ]
    # A step names its forward thread by a number that appears nowhere else.
    wanted: defaultdict[int | None, set[int | None]] = defaultdict(set)
    for step in steps:
        wanted[step.tie].add(step.sequence)
    made_on = {
        tie: max(makers, key=lambda made: len(numbers & made.keys())) for tie, numbers in wanted.items()
    }
    for step in sorted(steps, key=attrgetter("start")):
        maker = made_on[step.tie].get(step.sequence) if step.sequence is not None else None
        if maker and maker.start <= step.start:
            step.site = (maker.step or maker).site
        elif step.step:
            step.site = step.step.site
    for calls in threads:
        for call in calls:
            if call.step and call.kind is not Kind.BACKWARD:
                call.site = call.step.site


def hang(work: Span, launch: Span | None) -> None:
    """Puts a kernel or a transfer under the call that started it."""
    if launch:
        work.parent, work.site = launch, launch.site
        work.step = launch if launch.kind is Kind.BACKWARD else launch.step
