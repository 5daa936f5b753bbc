"""A profile's tables, whose rows open their routes or narrow the profile."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from rich.text import Text

from opwalk.api.index import Index
from opwalk.api.profiling import Timeline
from opwalk.api.walk import Settings
from opwalk.base.profile import TABLES, Clock, LineTime, ModuleTime, Profile
from opwalk.base.text import shorten_middle
from opwalk.view import profile_rows as words
from opwalk.view.profile_rows import SORTS, Choice, Entry
from opwalk_tui.look import spread, styled
from opwalk_tui.outlines.model import Details, Found, Outline, Row, sentence
from opwalk_tui.outlines.profile_route import RouteOutline, entry_details, entry_kind

_TOP_OF_EACH = 5
_MOST_FOUND = 8
_NARROWEST_NAME, _NARROWEST_REMARK = 30, 18
_WIDE_ENOUGH_FOR_PLACES = 100


class Asked(NamedTuple):
    timeline: Timeline
    within: str | None = None
    choice: Choice = Choice()


@dataclass(eq=False, kw_only=True)
class EntryRow(Row):
    entry: Entry
    table: str


class ProfileOutline(Outline):
    layout = "profile"

    def __init__(
        self, index: Index, asked: Asked, settings: Settings, profile: Profile | None = None
    ) -> None:
        self.asked, self._settings, choice = asked, settings, asked.choice
        self._profile = profile or index.profile(asked.timeline, within=asked.within)
        name = self._profile.title.rpartition("/")[2]
        super().__init__(index, f"{name} · {words.total_line(self._profile)}")
        tabs = (
            f"[{n} {table}]" if table == choice.by else f"{n} {table}" for n, table in enumerate(TABLES, 1)
        )
        self.legend = "  ".join(["0 all" if choice.by else "[0 all]", *tabs])
        # By table: its longest name, and its longest time.
        self._name_widths: dict[str, int] = {}
        self._longest: dict[str, float] = {}
        self.roots = [sentence(self._profile.message, "error")] * bool(self._profile.message)
        for table in [choice.by] if choice.by else TABLES:
            self.roots += self._table(table)
        self.roots += [sentence(f"note: {note}", "warning") for note in self._profile.notes]
        self.cursor = next((row for row in self.roots if isinstance(row, EntryRow)), None)

    def _table(self, table: str) -> Iterator[Row]:
        choice = self.asked.choice
        entries = words.entries(self._profile, table, choice.match, choice.sort)
        shown = entries[: choice.top or (None if choice.by else _TOP_OF_EACH)]
        if not (entries or choice.by or table == "findings"):
            return
        count = (
            f"{len(shown)} of {len(entries):,}" if len(shown) < len(entries) else str(len(shown) or "none")
        )
        said = [count, f"with “{choice.match}”" * bool(choice.match), f"by {choice.sort}" * bool(entries)]
        heading = Row(table.capitalize(), "heading", note=" ".join(filter(None, said)))
        heading.link, heading.is_grown = partial(self.chosen, choice._replace(by=table)), bool(choice.by)
        yield heading
        shown = words.as_tree(shown) if table == "modules" and choice.is_ranked else shown
        self._name_widths[table] = max((len(entry.name) for entry in shown), default=0)
        self._longest[table] = max((entry.microseconds for entry in shown), default=0)
        for entry in shown:
            link = partial(self._opened, entry)
            yield EntryRow(
                entry.name, entry_kind(entry), note=entry.remark, link=link, entry=entry, table=table
            )

    def chosen(self, choice: Choice) -> "ProfileOutline":
        return ProfileOutline(self.index, self.asked._replace(choice=choice), self._settings, self._profile)

    def sorted_next(self) -> "ProfileOutline":
        orders, choice = list(SORTS), self.asked.choice
        return self.chosen(choice._replace(sort=orders[(orders.index(choice.sort) + 1) % len(orders)]))

    def remade(self, index: Index, settings: Settings) -> Outline:
        return ProfileOutline(index, self.asked, settings)

    def nearest(self, other: Row) -> Row | None:
        """Another order or table is read from its top."""
        return self.cursor

    def _opened(self, entry: Entry) -> Outline:
        match entry.item:
            case ModuleTime(path):
                within = path[-1]
            case LineTime(line):
                within = f"{line.file}:{line.line}"
            case _:
                device = "cuda" if self._profile.clock == Clock.DEVICE else "cpu"
                return RouteOutline(
                    self.index, self._profile, entry, Settings(device), self.asked.timeline.texts
                )
        return ProfileOutline(self.index, Asked(self.asked.timeline, within), self._settings)

    def search(self, text: str) -> Iterator[Found]:
        found = [entry for table in TABLES for entry in words.entries(self._profile, table, text)]
        if found:
            narrowed = partial(
                self.chosen, self.asked.choice._replace(by=self._still_shown(text), match=text)
            )
            yield Found(f"Keep the rows with “{text}”", "rows", f"{len(found):,} of them", narrowed)
        for entry in sorted(found, key=SORTS["time"])[:_MOST_FOUND]:
            hint = f"{words.duration(entry.microseconds)}  {entry.remark}"
            yield Found(entry.name, entry_kind(entry), hint, partial(self._opened, entry))

    def _still_shown(self, text: str) -> str | None:
        table = self.asked.choice.by
        return table if table and words.entries(self._profile, table, text) else None

    def drawn(self, row: Row, width: int) -> Text | None:
        if not isinstance(row, EntryRow):
            return None
        profile, entry = self._profile, row.entry
        line = styled(
            f"{words.share(profile, entry.microseconds):6.1%} ",
            (words.bar(entry, self._longest[row.table], width // 14), "accent"),
            f" {words.duration(entry.microseconds):>7} ",
            (f"{words.count(profile, entry):>7}  ", "muted"),
        )
        source = entry.source if width >= _WIDE_ENOUGH_FOR_PLACES else None
        place = f"  {source.file.rpartition('/')[2]}:{source.line}" if source else ""
        room = width - line.cell_len - 2 - (width // 5 if width >= _WIDE_ENOUGH_FOR_PLACES else 0)
        has_remarks = row.table != "operators" and (row.table != "modules" or row.note)
        column = min(
            self._name_widths[row.table], max(room - _NARROWEST_REMARK * bool(has_remarks), _NARROWEST_NAME)
        )
        line.append_text(
            styled((words.fitted_name(entry, column).ljust(column), row.kind), "  ", (row.note, "muted"))
        )
        return spread(line, styled((shorten_middle(place, max(width // 5, 1)), "faint")), width)

    def describe(self, row: Row) -> Details:
        if isinstance(row, EntryRow):
            return entry_details(self.index, self._profile, row.entry, self.asked.timeline.texts)
        return Details("", [])
