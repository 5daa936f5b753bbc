"""From the statement that spells a message to the functions that raise it."""

import re
from collections.abc import Sequence

from opwalk.base.model import Node, Place
from opwalk.features.explain.messages import Site
from opwalk.features.explain.model import Entry, Section, full_name, more
from opwalk.features.explain.reach import name_entries, public_names, reach_section, reaching
from opwalk.features.explain.sources import Sources, is_cpp

_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)")
_CONSTANT = re.compile(r"(\w+)\s*(?:\[\w*\])?\s*=")
_MOST_USES = 4
# A macro with more uses than this says nothing about which of them raised.
_GENERAL_PURPOSE = 80
_MOST_DETAILED = 4
_MOST_LISTED = 8


def enclosing_macro(sources: Sources, place: Place) -> str | None:
    lines = sources.lines(place.tree, place.file)
    first = place.line - 1
    while first and lines[first - 1].rstrip().endswith("\\"):
        first -= 1
    found = _DEFINE.match(lines[first])
    return found[1] if found else None


def raisers(sources: Sources, place: Place, hops: int = 2) -> list[tuple[Place, Node, str]]:
    """Where the text at `place` takes effect, and through which macro or constant if not there."""
    macro = enclosing_macro(sources, place) if is_cpp(place.file) else None
    if not macro and (holders := sources.holders(place)):
        return [(place, holders[0], "")]
    constant = _CONSTANT.search(sources.code_between(place, place.line)) if is_cpp(place.file) else None
    name = macro or (constant and constant[1])
    if not name or not hops:
        return []
    uses = [use for use in sources.mentions(name) if use != place and enclosing_macro(sources, use) != name]
    uses = [use for use in uses if use.file == place.file and not place.file.endswith(".h")] or uses
    if len(uses) > _GENERAL_PURPOSE:
        return []
    found = [(at, node, name) for use in uses for at, node, _ in raisers(sources, use, hops - 1)]
    return list({node.id: (at, node, name) for at, node, name in reversed(found)}.values())[::-1]


def in_order(sources: Sources, sites: Sequence[Site]) -> list[Site]:
    """One for each function. Of those that fit alike, one that Python can reach comes first."""
    first: dict[object, Site] = {}
    for site in sites:
        first.setdefault(next(iter(sources.holders(site.place)), site.place), site)
    ordered = list(first.values())
    for site in ordered[:_MOST_LISTED] if len(ordered) > 1 else ():
        nodes = [node for _, node, _ in raisers(sources, site.place)]
        if site.score >= 0.95 * ordered[0].score and nodes and public_names(reaching(sources.store, nodes)):
            return [site, *(other for other in ordered if other != site)]
    return ordered


def site_sections(sources: Sources, sites: Sequence[Site]) -> list[Section]:
    """The best site with its route, and the others in brief."""
    best, nodes = _site_entries(sources, sites[0], quoted=True)
    sections = [Section("Raised at" if sites[0].is_exact else "Closest wording in this tree", tuple(best))]
    sections += [reach_section(sources.store, nodes)] if nodes else []
    others: list[Entry] = []
    for rank, site in enumerate(sites[1:_MOST_LISTED], 1):
        entries, nodes = _site_entries(sources, site, quoted=False)
        others += entries
        if nodes and rank < _MOST_DETAILED and site.score >= 0.95 * sites[0].score:
            others += name_entries(reaching(sources.store, nodes), 1)
    others += more(len(sites), _MOST_LISTED)
    return sections + [Section("Also raised at", tuple(others))] * bool(others)


def _site_entries(sources: Sources, site: Site, *, quoted: bool) -> tuple[list[Entry], list[Node]]:
    found = raisers(sources, site.place)
    through = found[0][2] if found else enclosing_macro(sources, site.place)
    if found and not through:
        entries = [Entry(full_name(found[0][1]), "", site.place, found[0][1])]
    else:
        entries = [Entry(through or "outside any function", "holds the text", site.place)]
    entries += sources.quote(site.place, site.last_line, most=6, depth=1) if quoted else []
    if through:
        entries += [Entry(full_name(node), "uses it", at, node, 1) for at, node, _ in found[:_MOST_USES]]
    return entries, [node for _, node, _ in found]
