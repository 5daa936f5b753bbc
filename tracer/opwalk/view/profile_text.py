"""A profile as terminal text: one screen of the top rows, or one table in full."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from opwalk.base.model import Place
from opwalk.base.profile import TABLES, KernelTime, Line, Profile, Stage, Waste
from opwalk.base.text import shorten, shorten_middle
from opwalk.view.labels import kind_label, place, trees_line
from opwalk.view.profile_rows import (
    Choice,
    Entry,
    as_tree,
    bar,
    count,
    duration,
    entries,
    fitted_name,
    line_label,
    share,
    total_line,
)
from opwalk.view.terminal import Style, Terminal, printable
from opwalk.view.text import TextView

_SCREEN_LINES = 40
_FEWEST_ROWS, _MOST_ROWS, _MOST_FINDINGS = 3, 10, 4
_FIGURES = len("100.0%  1.23 ms  ×1,234  ")
_NARROWEST_NAME, _NARROWEST_REMARK = 24, 20
_UNDER = " " * 9


def profile_text(profile: Profile, terminal: Terminal, choice: Choice) -> list[str]:
    return list(_Text(profile, terminal, choice).lines())


class _Text:
    def __init__(self, profile: Profile, terminal: Terminal, choice: Choice) -> None:
        self._profile, self._terminal, self._choice = profile, terminal, choice
        self._paint, self._view = terminal.paint, TextView(terminal, profile.trees)
        self._bar_width = min(terminal.width // 12, 16)

    def lines(self) -> Iterator[str]:
        profile, choice = self._profile, self._choice
        names = [choice.by] if choice.by else TABLES
        tables = {name: entries(profile, name, choice.match, choice.sort) for name in names}
        findings = tables.pop("findings", None)
        ending = [*(self._findings(findings) if findings is not None else ()), *self._notes()]
        tables = {name: rows for name, rows in tables.items() if rows or choice.by}
        room = (_SCREEN_LINES - 2 - len(ending)) // max(len(tables), 1) - 2
        top = choice.top or (None if choice.by else min(max(room, _FEWEST_ROWS), _MOST_ROWS))
        yield self._paint(" · ".join(filter(None, [trees_line(profile.trees), profile.title])), "dim")
        yield self._paint(total_line(profile), "bold")
        for name, rows in tables.items():
            yield from self._table(name, rows, top)
        yield from ending

    def _heading(self, name: str, shown: int, total: int) -> Iterator[str]:
        more = f"  {shown} of {total:,}" + f"; --by {name} lists all" * (not self._choice.by)
        yield ""
        yield self._paint(name.capitalize(), "bold") + self._paint(
            more * (shown < total) or "  none" * (not total), "dim"
        )

    def _table(self, name: str, rows: list[Entry], top: int | None) -> Iterator[str]:
        shown = rows[:top]
        if name == "modules" and self._choice.is_ranked:
            shown = as_tree(shown)
        yield from self._heading(name, len(shown), len(rows))
        places = [self._place(entry.source) for entry in shown]
        place_width = max((len(text) + 2 for text, _ in places if text), default=0)
        name_width, remark_width = _widths(
            shown, self._terminal.width - _FIGURES - self._bar_width - place_width
        )
        longest = max((entry.microseconds for entry in shown), default=0)
        for entry, (_, where) in zip(shown, places, strict=True):
            label = self._paint(fitted_name(entry, name_width).ljust(name_width))
            remark = shorten(printable(entry.remark), remark_width).ljust(remark_width)
            cells = [
                self._figures(entry, longest),
                label,
                remark_width and self._paint(remark, "cyan"),
                where,
            ]
            yield "  ".join(cell for cell in cells if cell).rstrip()
            if self._choice.routes:
                yield from self._details(entry)

    def _figures(self, entry: Entry, longest: float) -> str:
        profile, time = self._profile, entry.microseconds
        calls = self._paint(count(profile, entry).rjust(7), "dim")
        drawn = self._paint(bar(entry, longest, self._bar_width), "yellow")
        return f"{share(profile, time):6.1%} {drawn} {duration(time):>7} {calls}"

    def _place(self, where: Place | Line | None) -> tuple[str, str]:
        """As it reads, and as it is painted."""
        if where is None:
            return "", ""
        root = self._profile.trees[where.tree].root if isinstance(where, Place) else Path()
        path, width = root / where.file, self._terminal.width // 4
        text = f"{path.parent.name}/{path.name}:{where.line}"
        text = (
            text
            if len(text) <= width
            else shorten_middle(f"{path.name}:{where.line}", max(width, _NARROWEST_NAME))
        )
        return text, self._terminal.link(text, path, where.line)

    def _details(self, entry: Entry) -> Iterator[str]:
        if entry.line and entry.calls is not None:
            yield self._paint(
                f"{_UNDER}mostly from {line_label(entry.line)}  {entry.line.text}".rstrip(), "dim"
            )
        if isinstance(entry.item, KernelTime):
            yield from self._wrapped(", ".join(entry.item.fused))
            yield from self._wrapped(entry.item.call or "")
            if made := entry.item.generated:
                yield _UNDER + self._terminal.link(f"{made.file}:{made.line}", Path(made.file), made.line)
        yield from self._route(entry.route)

    def _route(self, route: Sequence[Stage]) -> Iterator[str]:
        labels = [
            f"{stage.node.name} [{kind}]" if (kind := kind_label(stage.node)) else stage.node.name
            for stage in route
        ]
        width = max(map(len, labels), default=0)
        for at, (stage, label) in enumerate(zip(route, labels, strict=True)):
            joint = "  " if not at else "└ " if stage.edge else "┄ "
            where = self._view.location(*place(stage.node, stage.edge))
            name = self._view.name(stage.node, label.ljust(width))
            yield f"{_UNDER}{self._paint(joint, 'dim')}{name}  {where}".rstrip()

    def _findings(self, rows: list[Entry]) -> Iterator[str]:
        shown = rows[: self._choice.top or (None if self._choice.by else _MOST_FINDINGS)]
        yield from self._heading("findings", len(shown), len(rows))
        for entry in shown:
            waste = entry.item
            assert isinstance(waste, Waste)
            where = line_label(waste.line) if waste.line else waste.operator
            head = f" {duration(waste.microseconds):>7} {f'×{waste.calls:,}':>6}  {where}  "
            text = shorten(waste.line.text if waste.line else "", self._terminal.width - len(head) - 8)
            yield (
                self._paint(f"{waste.kind:<8}", "red") + self._paint(head) + self._paint(text, "cyan")
            ).rstrip()
            yield from self._wrapped(waste.message, "")
            yield from self._wrapped(f"{waste.reason}  {self._place(waste.source)[0]}")
            if self._choice.routes:
                yield from self._route(waste.route)

    def _wrapped(self, text: str, style: Style = "dim") -> Iterator[str]:
        width = max(self._terminal.width - len(_UNDER), _NARROWEST_NAME)
        for line in textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False):
            yield _UNDER + self._paint(line, style)

    def _notes(self) -> Iterator[str]:
        yield from self._view.notes(self._profile.notes)
        if self._profile.message:
            yield self._paint(self._profile.message, "red")


def _widths(rows: list[Entry], room: int) -> tuple[int, int]:
    """Of the names and the remarks, which give way first."""
    names = max((len(printable(entry.name)) for entry in rows), default=0)
    remarks = max((len(printable(entry.remark)) for entry in rows), default=0)
    least = min(remarks, _NARROWEST_REMARK)
    if not remarks or room - least - 2 < min(names, _NARROWEST_NAME):
        return min(names, max(room, _NARROWEST_NAME)), 0
    names = min(names, room - least - 2)
    return names, min(remarks, room - names - 2)
