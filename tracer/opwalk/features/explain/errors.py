"""An error or a failed assertion: where it is raised and, for a known kind, what is missing."""

import re
from collections.abc import Sequence

from opwalk.base.errors import NotFoundError
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Node, Place
from opwalk.features.explain.entries import full_name
from opwalk.features.explain.messages import Site, find_sites, squeeze
from opwalk.features.explain.raising import in_order, raisers, site_sections
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import line_at

EXCEPTION = re.compile(
    r"^(?:[^\w\n]*\[rank\d+\]: *|[^\w\n]*+(?:E +)?)(?:[\w.]*(?:Error|Exception|Warning)|what\(\)): +", re.M
)
_C_ASSERTION = (
    r"^(?>.*?(?<!\S)(?P<file>\S+):(?P<line>\d{1,9}): ).*?Assertion `(?P<condition>.{1,2000}?)[`'] failed"
)
_GAP = r"[\s\\]*"


def explain_error(context: Context, text: str, stack: Sequence[Node] = ()) -> Explanation | None:
    """`stack` holds the functions that a backtrace shows to have been running."""
    # Of chained exceptions, the last is the one that ended the program.
    message = squeeze(EXCEPTION.split(text)[-1])
    if assertion := _explain_assertion(context, message):
        return assertion
    special, needs_wording = context.rules.known_error(context, message) or (None, True)
    if not needs_wording:
        return special
    hint = re.search(context.rules.raised_from, text)
    exception = (EXCEPTION.findall(text) or [""])[-1]
    wording = re.split(context.rules.message_end, message)[0]
    wording = wording.partition(". ")[0] if special else wording
    sites = in_order(context, find_sites(context, wording, exception))
    if hint:
        sites.sort(key=lambda site: site.place.file.rpartition("/")[2] != hint[1].rpartition("/")[2])
    if stack:
        sites = [s for s in sites if any(r.node in stack for r in raisers(context, s.place))] or sites
    if special:
        raised = [Section("Raised at", (_raised(context, sites[0].place),))] if sites else []
        return special._replace(sections=(*special.sections, *raised))
    if not sites:
        return None
    sections = context.rules.amend_error(context, message, site_sections(context, sites))
    verb = "raised at" if sites[0].is_exact else "not spelled this way here; the closest wording is at"
    return Explanation(ExplanationKind.ERROR, f"{verb} {sites[0].place}", tuple(sections))


def _raised(context: Context, place: Place) -> Entry:
    node = next((r.node for r in raisers(context, place)), None)
    return Entry(full_name(node) if node else "the message", "", place, node)


def _explain_assertion(context: Context, message: str) -> Explanation | None:
    """The condition finds the check even when another version has it on another line."""
    patterns = (_C_ASSERTION, *context.rules.assertions)
    found = next(filter(None, (re.search(pattern, message) for pattern in patterns)), None)
    if found is None:
        return None
    parts = found.groupdict()
    if "file" in parts:
        files = list(filter(None, [context.find(parts["file"])]))
    else:
        files = context.holding([max(re.findall(r"\w+", parts["condition"]), key=len, default="(")])
    condition = _GAP.join(map(re.escape, "".join(parts["condition"].split())))
    check = re.compile(rf"(?:CHECK|ASSERT|assert)\w*\({_GAP}{condition}{_GAP}[,)]")
    places = []
    for file in files:
        text = "\n".join(context.lines(*file))
        places += [Place(*file, line_at(text, match.start())) for match in check.finditer(text)]
    if "line" in parts:
        places = sorted(places, key=lambda place: abs(place.line - int(parts["line"])))[:1]
    if not places and files and "file" in parts:
        lack = f"{files[0][1]} has no check of `{parts['condition']}`"
        raise NotFoundError(f"{lack}; the error is from another version")
    if not places:
        return None
    sites = [Site(place, context.statement(place)[1], 1, is_exact=True) for place in places]
    summary = f"the check at {places[0]} failed"
    return Explanation(ExplanationKind.ERROR, summary, tuple(site_sections(context, sites)))
