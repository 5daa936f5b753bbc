"""Adds up a timeline by module, line, operator and kernel."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from opwalk.base.profile import Line, LineTime, ModuleTime
from opwalk.features.profile.events import Kind, Site, Span

Key = TypeVar("Key", bound=Hashable)


@dataclass(slots=True)
class Share:
    """The calls of an operator, or the runs of a kernel."""

    calls: int = 0
    microseconds: float = 0.0
    host_self: float = 0.0
    host_total: float = 0.0
    by_line: defaultdict[Line | None, float] = field(default_factory=lambda: defaultdict(float))
    # For each set of inputs, by its identity: the time, and the first span that had it.
    by_inputs: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    examples: dict[int, Span] = field(default_factory=dict)

    def add(self, span: Span, call: Span, time: float) -> None:
        self.microseconds += time
        self.by_line[span.site.line] += time
        self.by_inputs[inputs := id(call.inputs)] += time
        self.examples.setdefault(inputs, span)

    @property
    def line(self) -> Line | None:
        return _largest(self.by_line) if self.by_line else None

    def spans(self) -> list[Span]:
        """One for each set of inputs, the costliest first."""
        return [self.examples[key] for key in sorted(self.by_inputs, key=lambda key: -self.by_inputs[key])]


class Totals:
    """On the device's clock if anything ran there, and else on the host's."""

    def __init__(self, calls: list[Span], work: list[Span], *, is_on_device: bool) -> None:
        self.operators: defaultdict[str, Share] = defaultdict(Share)
        self.kernels: defaultdict[tuple[str, str | None], Share] = defaultdict(Share)
        # By site, whether it is backward, and operator. Sites are shared, and slow to hash.
        self._times: defaultdict[tuple[int, bool, str | None], float] = defaultdict(float)
        self._sites: dict[int, Site] = {}
        self._add_calls(calls, is_on_device)
        self._add_work(work)
        self.microseconds = sum(self._times.values())
        self.backward = sum(time for (_, is_backward, _), time in self._times.items() if is_backward)

    def _add_calls(self, calls: list[Span], is_on_device: bool) -> None:
        for call in calls:
            if call.kind is Kind.RUNTIME:
                continue
            share, parent, duration = self.operators[call.name], call.parent, call.end - call.start
            own = max(duration - call.in_children, 0.0)
            share.host_self += own
            # An overload that only hands over to another is one call, as the framework's own tables count.
            if not (parent and parent.calls_itself and parent.children == 1):
                share.calls += 1
                share.host_total += duration
            if not is_on_device:
                share.add(call, call, own)
                self._charge(call, call.name, own)

    def _add_work(self, work: list[Span]) -> None:
        for span in work:
            call, time = caller(span), span.end - span.start
            name = call.name if call else None
            share = self.kernels[span.name, name]
            share.calls += 1
            share.add(span, call or span, time)
            if call:
                self.operators[call.name].add(call, call, time)
            self._charge(span, name, time)

    def _charge(self, span: Span, operator: str | None, time: float) -> None:
        self._sites[site := id(span.site)] = span.site
        self._times[site, span.step is not None or span.kind is Kind.BACKWARD, operator] += time

    def _charges(self) -> Iterator[tuple[Site, bool, str | None, float]]:
        for (site, is_backward, operator), time in self._times.items():
            yield self._sites[site], is_backward, operator, time

    def modules(self) -> list[ModuleTime]:
        own: defaultdict[tuple[tuple[str, ...], bool], float] = defaultdict(float)
        for site, is_backward, _, time in self._charges():
            own[site.scopes, is_backward] += time
        passes: defaultdict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for (scopes, is_backward), time in own.items():
            for depth in range(1, len(scopes) + 1):
                passes[scopes[:depth]][is_backward] += time
        rows = [ModuleTime(path, forward, backward) for path, (forward, backward) in passes.items()]
        return sorted(rows, key=lambda row: (-round(row.microseconds, 3), row.path))

    def lines(self) -> list[LineTime]:
        firsts: dict[tuple[str, int], Line] = {}  # a comprehension is another function on the same line
        passes: defaultdict[Line, list[float]] = defaultdict(lambda: [0.0, 0.0])
        operators: defaultdict[Line, defaultdict[str | None, float]] = defaultdict(lambda: defaultdict(float))
        for site, is_backward, operator, time in self._charges():
            if site.line:
                line = firsts.setdefault((site.line.file, site.line.line), site.line)
                passes[line][is_backward] += time
                operators[line][operator] += time
        rows = [
            LineTime(line, times[0], times[1], _largest(operators[line])) for line, times in passes.items()
        ]
        return sorted(rows, key=lambda row: -row.microseconds)


def caller(work: Span) -> Span | None:
    """The innermost operator around a kernel's launch; failing that, a compiled graph or the like."""
    span, other = work.parent, None
    while span and span.kind is not Kind.OPERATOR:
        if other is None and span.kind is not Kind.RUNTIME and span.name != work.name:
            other = span
        span = span.parent
    return span or other


def _largest(times: dict[Key, float]) -> Key:
    return max(times, key=times.__getitem__)
