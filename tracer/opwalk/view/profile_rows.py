"""A profile's tables in words, filtered and sorted, for the text and the explorer alike."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from opwalk.base.model import Place
from opwalk.base.profile import (
    Clock,
    KernelTime,
    Line,
    LineTime,
    ModuleTime,
    OperatorTime,
    Profile,
    Stage,
    Waste,
)
from opwalk.base.text import shorten, shorten_middle
from opwalk.view.terminal import printable

Item = ModuleTime | LineTime | OperatorTime | KernelTime | Waste
FORWARD, BACKWARD = "█", "▒"
_EIGHTHS = " ▏▎▍▌▋▊▉"
_MOST_FUSED = 4


class Entry(NamedTuple):
    item: Item
    name: str
    remark: str = ""
    calls: int | None = None
    backward: float = 0.0
    line: Line | None = None  # the user's
    source: Place | Line | None = None  # the framework's, or a generated file's
    route: tuple[Stage, ...] = ()

    @property
    def microseconds(self) -> float:
        return self.item.microseconds

    def matches(self, text: str) -> bool:
        """Each word, in any case, in anything that is said of it."""
        whole = [self.item.kernel, *self.item.fused] if isinstance(self.item, KernelTime) else []
        places = [f"{each.file}:{each.line}" for each in (self.line, self.source) if each]
        said = " ".join([self.name, self.remark, *whole, *places]).lower()
        return all(word in said for word in text.lower().split())


SORTS: dict[str, Callable[[Entry], float | str]] = {
    "time": lambda entry: -entry.microseconds,
    "calls": lambda entry: -(entry.calls or 0),
    "average": lambda entry: -entry.microseconds / (entry.calls or 1),
    "backward": lambda entry: -entry.backward,
    "name": lambda entry: entry.name.lower(),
}


class Choice(NamedTuple):
    """What to show. With no table named, the top of each."""

    by: str | None = None
    match: str = ""
    sort: str = "time"
    top: int | None = None
    routes: bool = False

    @property
    def is_ranked(self) -> bool:
        """Whether the rows are the top ones by time."""
        return self.sort == "time" and not self.match


def entries(profile: Profile, table: str, match: str = "", sort: str = "time") -> list[Entry]:
    items: Sequence[Item] = getattr(profile, table)
    # The profile's own order also settles ties.
    listed = [entry for entry in map(_entry, items) if entry.matches(match)]
    return listed if sort == "time" else sorted(listed, key=SORTS[sort])


def as_tree(rows: list[Entry]) -> list[Entry]:
    """Each under its holder, which takes at least as long and so is among them."""
    paths = [entry.item.path for entry in rows if isinstance(entry.item, ModuleTime)]
    ranks = {path: rank for rank, path in enumerate(paths)}
    orders = [[ranks.get(path[:depth], 0) for depth in range(1, len(path) + 1)] for path in paths]
    ordered = sorted(zip(orders, rows, strict=True), key=lambda pair: pair[0])
    return [entry._replace(name=" " * (len(order) - 1) + entry.name, remark="") for order, entry in ordered]


def _entry(item: Item) -> Entry:
    match item:
        case ModuleTime():
            return Entry(item, item.path[-1], _holder(item), backward=item.backward)
        case LineTime():
            remark = item.line.text or item.operator or ""
            return Entry(item, line_label(item.line), remark, None, item.backward, item.line)
        case OperatorTime():
            name, remark = item.name, ""
        case KernelTime():
            name, remark = item.label, _whose(item)
        case Waste():
            name, remark = (
                f"{item.kind} {line_label(item.line) if item.line else item.operator}",
                item.message,
            )
    generated = item.generated if isinstance(item, KernelTime) else None
    return Entry(item, name, remark, item.calls, 0, item.line, item.source or generated, item.route)


def _holder(module: ModuleTime) -> str:
    """Unless its own name already says it."""
    holder = module.path[-2] if len(module.path) > 1 else ""
    return f"in {holder}" if holder and not module.path[-1].startswith(f"{holder}.") else ""


def _whose(kernel: KernelTime) -> str:
    if kernel.fused:
        names = [name.rpartition("::")[2] for name in kernel.fused]
        rest = f" +{len(names) - _MOST_FUSED}" if len(names) > _MOST_FUSED else ""
        return f"fuses {', '.join(names[:_MOST_FUSED])}{rest}"
    return ", ".join(filter(None, [kernel.operator or "no operator", kernel.library]))


def line_label(line: Line) -> str:
    """Where only the function is known, its name shows that the line is its first."""
    return f"{os.path.basename(line.file)}:{line.line}" + ("" if line.is_exact else f" {line.function}()")


def count(profile: Profile, entry: Entry) -> str:
    """Its calls or, for a module or a line, its backward share."""
    if entry.calls is not None:
        return f"×{entry.calls:,}"
    return f"{BACKWARD}{share(profile, entry.backward):.1%}" if entry.backward else ""


def fitted_name(entry: Entry, width: int) -> str:
    """A vendor's name starts with what it does. Other names differ at their ends."""
    is_vendors = isinstance(entry.item, KernelTime) and entry.item.library and not entry.item.fused
    return (shorten if is_vendors else shorten_middle)(printable(entry.name), width)


def duration(microseconds: float) -> str:
    if microseconds >= 100e6:
        return f"{microseconds / 1e6:,.0f} s"
    for unit, size in (("s", 1e6), ("ms", 1e3)):
        if microseconds >= size * 0.9995:
            return f"{microseconds / size:.3g} {unit}"
    return f"{round(microseconds, 3):.3g} µs"


def share(profile: Profile, microseconds: float) -> float:
    return microseconds / profile.microseconds if profile.microseconds else 0.0


def bar(entry: Entry, longest: float, width: int) -> str:
    """`longest` is the time that fills it."""
    whole, backward = (width * time / (longest or 1) for time in (entry.microseconds, entry.backward))
    if cells := round(backward):
        return (FORWARD * round(whole - backward) + BACKWARD * cells)[:width].ljust(width)
    cells, eighths = divmod(max(round(whole * 8), entry.microseconds > 0), 8)
    return (FORWARD * cells + _EIGHTHS[eighths].strip()).ljust(width)


def total_line(profile: Profile) -> str:
    what = "on the GPU" if profile.clock == Clock.DEVICE else "in operators, on the CPU"
    backward = f", {share(profile, profile.backward):.0%} of it in the backward pass ({BACKWARD})"
    return f"{duration(profile.microseconds)} {what}{backward * bool(profile.backward)}"
