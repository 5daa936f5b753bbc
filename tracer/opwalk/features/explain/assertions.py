"""A failed check that prints its condition, and perhaps its place, rather than a message."""

import re

from opwalk.base.errors import NotFoundError
from opwalk.base.explanation import Explanation, ExplanationKind
from opwalk.base.model import Place
from opwalk.features.explain.messages import Site
from opwalk.features.explain.raising import site_sections
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import line_at

_C_ASSERTION = (
    r"^(?>.*?(?<!\S)(?P<file>\S+):(?P<line>\d{1,9}): ).*?Assertion `(?P<condition>.{1,2000}?)[`'] failed"
)
_GAP = r"[\s\\]*"


def explain_assertion(context: Context, message: str) -> Explanation | None:
    """The condition finds the check even when another version has it on another line."""
    found = next(
        filter(None, (re.search(each, message) for each in (_C_ASSERTION, *context.rules.assertions))), None
    )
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
        raise NotFoundError(
            f"{files[0][1]} has no check of `{parts['condition']}`; the error is from another version"
        )
    if not places:
        return None
    sites = [Site(place, context.statement(place)[1], 1, is_exact=True) for place in places]
    summary = f"the check at {places[0]} failed"
    return Explanation(ExplanationKind.ERROR, summary, tuple(site_sections(context, sites)))
