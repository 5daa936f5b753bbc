"""From the statement that spells a message to the functions that raise it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from opwalk.base.explanation import Entry, Section
from opwalk.base.model import Node, Place
from opwalk.features.explain.entries import full_name, more
from opwalk.features.explain.messages import Site
from opwalk.features.explain.reach import name_entries, public_names, reach_section, reaching
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import is_cpp

_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)")
_CONSTANT = re.compile(r"(\w+)\s*(?:\[\w*\])?\s*=")
_MOST_USES = 4
# A macro with more uses than this says nothing about which of them raised.
_GENERAL_PURPOSE = 80
_MOST_DETAILED = 4
_MOST_LISTED = 8


class Raiser(NamedTuple):
    place: Place
    node: Node
    through: str = ""  # the macro or constant that holds the text, when `place` does not


def enclosing_macro(context: Context, place: Place) -> str | None:
    lines = context.lines(place.tree, place.file)
    first = place.line - 1
    while first and lines[first - 1].rstrip().endswith("\\"):
        first -= 1
    found = _DEFINE.match(lines[first])
    return found[1] if found else None


def raisers(context: Context, place: Place, hops: int = 2) -> list[Raiser]:
    """Where the text at `place` takes effect."""
    macro = enclosing_macro(context, place) if is_cpp(place.file) else None
    if not macro and (holders := context.holders(place)):
        return [Raiser(place, holders[0])]
    constant = _CONSTANT.search(context.code_between(place, place.line)) if is_cpp(place.file) else None
    name = macro or (constant and constant[1])
    if not name or not hops:
        return []
    uses = [use for use in context.mentions(name) if use != place and enclosing_macro(context, use) != name]
    uses = [use for use in uses if use.file == place.file and not place.file.endswith(".h")] or uses
    if len(uses) > _GENERAL_PURPOSE:
        return []
    found = [r._replace(through=name) for use in uses for r in raisers(context, use, hops - 1)]
    return list({r.node.id: r for r in reversed(found)}.values())[::-1]


def in_order(context: Context, sites: Sequence[Site]) -> list[Site]:
    """One for each function. Of those that fit alike, one that Python can reach comes first."""
    first: dict[object, Site] = {}
    for site in sites:
        first.setdefault(next(iter(context.holders(site.place)), site.place), site)
    ordered = list(first.values())
    for site in ordered[:_MOST_LISTED] if len(ordered) > 1 else ():
        nodes = [r.node for r in raisers(context, site.place)]
        if site.score >= 0.95 * ordered[0].score and nodes and public_names(reaching(context, nodes)):
            return [site, *(other for other in ordered if other != site)]
    return ordered


def site_sections(context: Context, sites: Sequence[Site]) -> list[Section]:
    """The best site with its route, and the others in brief."""
    best, nodes = _site_entries(context, sites[0], quoted=True)
    sections = [Section("Raised at" if sites[0].is_exact else "Closest wording in this tree", tuple(best))]
    sections += [reach_section(context, nodes)] if nodes else []
    others: list[Entry] = []
    for rank, site in enumerate(sites[1:_MOST_LISTED], 1):
        entries, nodes = _site_entries(context, site, quoted=False)
        others += entries
        if nodes and rank < _MOST_DETAILED and site.score >= 0.95 * sites[0].score:
            others += name_entries(reaching(context, nodes), 1)
    others += more(len(sites), _MOST_LISTED)
    return [*sections, Section("Also raised at", tuple(others))]


def _site_entries(context: Context, site: Site, *, quoted: bool) -> tuple[list[Entry], list[Node]]:
    found = raisers(context, site.place)
    through = found[0].through if found else enclosing_macro(context, site.place)
    if found and not through:
        entries = [Entry(full_name(found[0].node), "", site.place, found[0].node)]
    else:
        entries = [Entry(through or "outside any function", "holds the text", site.place)]
    entries += context.quote(site.place, site.last_line, most=6, depth=1) if quoted else []
    if through:
        entries += [Entry(full_name(r.node), "uses it", r.place, r.node, 1) for r in found[:_MOST_USES]]
    return entries, [r.node for r in found]
