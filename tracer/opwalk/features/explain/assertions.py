"""A failed check that prints its condition, and perhaps its place, rather than a message."""

import re
from contextlib import suppress

from opwalk.base.errors import NotFoundError
from opwalk.base.model import Place
from opwalk.features.explain.messages import Site
from opwalk.features.explain.model import Explanation
from opwalk.features.explain.raising import site_sections
from opwalk.features.explain.sources import Sources, line_at
from opwalk.query.names import find_file

_ASSERTIONS = (
    re.compile(r'^(?P<condition>.+?) ?INTERNAL ASSERT FAILED at "?(?P<file>[^":]+)"?:(?P<line>\d{1,9})'),
    re.compile(r"(?<!\S)(?P<file>\S+):(?P<line>\d{1,9}): .*?Assertion `(?P<condition>.+?)[`'] failed"),
    re.compile(r"Expected (?P<condition>.+?) to be true, but got false"),
)
_GAP = r"[\s\\]*"


def explain_assertion(sources: Sources, message: str) -> Explanation | None:
    """The condition finds the check even when another version has it on another line."""
    found = next(filter(None, (pattern.search(message) for pattern in _ASSERTIONS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    files = sources.holding([max(re.findall(r"\w+", parts["condition"]), key=len, default="(")])
    if "file" in parts:
        files = []
        with suppress(NotFoundError):
            files = [find_file(sources.store, parts["file"])]
    condition = _GAP.join(map(re.escape, "".join(parts["condition"].split())))
    check = re.compile(rf"(?:CHECK|ASSERT|assert)\w*\({_GAP}{condition}{_GAP}[,)]")
    places = []
    for file in files:
        text = "\n".join(sources.lines(*file))
        places += [Place(*file, line_at(text, match.start())) for match in check.finditer(text)]
    if "line" in parts:
        places = sorted(places, key=lambda place: abs(place.line - int(parts["line"])))[:1]
    if not places and files and "file" in parts:
        raise NotFoundError(
            f"{files[0][1]} has no check of `{parts['condition']}`; the error is from another version"
        )
    if not places:
        return None
    sites = [Site(place, sources.statement(place)[1], 1, is_exact=True) for place in places]
    summary = f"the check at {places[0]} failed"
    return Explanation("error", summary, tuple(site_sections(sources, sites)))
