"""The entries and sections that several kinds of explanation share."""

from collections.abc import Sequence

from opwalk.base.explained import Cited, Formula, Quote, Reach, citation
from opwalk.base.explanation import Entry, Section
from opwalk.base.model import Node

_MOST_NAMES = 8


def entry(found: Cited | Node, note: str = "", depth: int = 0) -> Entry:
    name, place, node = citation(found) if isinstance(found, Node) else found
    return Entry(name, note, place, node, depth)


def some(entries: Sequence[Entry], most: int) -> tuple[Entry, ...]:
    rest = [Entry(f"… {len(entries) - most} more", depth=entries[most].depth)] if len(entries) > most else []
    return (*entries[:most], *rest)


def listed(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    return ", ".join(names[:most]) + (" and others" if len(names) > most else "")


def quoted(quote: Quote | None, depth: int = 0) -> list[Entry]:
    if quote is None:
        return []
    lines = [
        Entry(text, "", quote.place._replace(line=number), None, depth, is_source=True)
        for number, text in enumerate(quote.lines, quote.place.line)
        if text.strip()
    ]
    return lines + [Entry(f"… {quote.more} more lines", depth=depth)] * bool(quote.more)


def formula_entries(formula: Formula, note: str = "") -> list[Entry]:
    lines = [line for line in quoted(formula.quote, 1) if not line.text.lstrip().startswith("#")]
    return [entry(formula.node, note), *lines]


def reach_entries(reach: Reach | None, depth: int = 0) -> list[Entry]:
    groups = zip(("public names", "operators", "backward of"), reach[:3], strict=True) if reach else ()
    return [Entry(f"{label}: {listed(names)}", depth=depth) for label, names in groups if names]


def reach_section(reach: Reach | None) -> Section:
    lack = [Entry("no public Python name was found to reach it")] if reach and not reach.public else []
    return Section("Reached from", (*lack, *reach_entries(reach)), graph=reach.route if reach else None)
