"""An error message: where it is raised and, if the framework knows its kind, what is missing."""

import re
from collections.abc import Sequence

from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Node, Place
from opwalk.features.explain.assertions import explain_assertion
from opwalk.features.explain.entries import full_name
from opwalk.features.explain.messages import find_sites, squeeze
from opwalk.features.explain.raising import in_order, raisers, site_sections
from opwalk.features.explain.rules import Context

EXCEPTION = re.compile(
    r"^(?:[^\w\n]*\[rank\d+\]: *|[^\w\n]*+(?:E +)?)(?:[\w.]*(?:Error|Exception|Warning)|what\(\)): +", re.M
)


def explain_error(context: Context, text: str, stack: Sequence[Node] = ()) -> Explanation | None:
    """`stack` holds the functions that a backtrace shows to have been running."""
    # Of chained exceptions, the last is the one that ended the program.
    message = squeeze(EXCEPTION.split(text)[-1])
    if assertion := explain_assertion(context, message):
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
