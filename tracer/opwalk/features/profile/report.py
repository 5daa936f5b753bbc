"""Makes a profile of a timeline, with routes if there is source to find them in."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeVar

from opwalk.base.errors import NotFoundError
from opwalk.base.names import release_of
from opwalk.base.profile import Clock, KernelTime, LineTime, OperatorTime, Profile, Waste
from opwalk.base.progress import Progress
from opwalk.base.text import listed
from opwalk.features.kernels.origins import unindexed
from opwalk.features.profile.events import Kind, Site, Timeline
from opwalk.features.profile.findings import findings
from opwalk.features.profile.kernels import KernelRoutes, named_row
from opwalk.features.profile.paths import Paths, Route, Tracing, main_path, serving_place
from opwalk.features.profile.rules import ProfileRules
from opwalk.features.profile.texts import Texts
from opwalk.features.profile.totals import Share, Totals
from opwalk.store.graph import Store

Row = TypeVar("Row", LineTime, OperatorTime, KernelTime, Waste)
_MOST_OPERATORS_EVALUATED = 10
_MOST_NAMED = 3


class Source(NamedTuple):
    store: Store
    trace: Tracing


def profile(
    timeline: Timeline, rules: ProfileRules, source: Source | None, within: str | None, progress: Progress
) -> Profile:
    is_on_device, is_kept = bool(timeline.work), _selection(within)
    calls = [span for span in timeline.calls if is_kept(span.site)] if within else timeline.calls
    work = [span for span in timeline.work if is_kept(span.site)] if within else timeline.work
    if not (calls or work):
        raise NotFoundError(f"no module, block, function or line in {timeline.title} is named {within!r}")
    totals, texts = Totals(calls, work, is_on_device=is_on_device), Texts(timeline.texts)
    device = "cuda" if is_on_device else "cpu"
    paths = Paths(source.store, rules, source.trace, device, timeline.assume) if source else None
    routes = KernelRoutes(paths) if paths else None
    kernels: list[KernelTime] = []
    for (kernel, operator), share in sorted(totals.kernels.items(), key=lambda row: -row[1].microseconds):
        progress("Finding the kernels' source", len(kernels), len(totals.kernels))
        if routes:
            row = routes.row(kernel, operator, share)
        else:
            row = named_row(kernel, operator, share, unindexed(kernel, rules.kernels))
        kernels.append(row._replace(generated=texts.definition(timeline.generated.get(kernel, ""), kernel)))
    suspects = (suspect for suspect in rules.suspects(timeline) if not within or is_kept(suspect.call.site))

    def quoted(rows: list[Row]) -> tuple[Row, ...]:
        return tuple(row._replace(line=texts.quoted(row.line)) if row.line else row for row in rows)

    return Profile(
        f"{timeline.title}, within {within}" if within else timeline.title,
        source.store.trees if source else (),
        Clock.DEVICE if is_on_device else Clock.HOST,
        totals.microseconds,
        totals.backward,
        tuple(totals.modules()),
        quoted(totals.lines()),
        quoted(_operators(totals, kernels, paths)),
        quoted(kernels),
        quoted(findings(suspects, timeline.work, paths)),
        (
            *timeline.notes,
            *_unlaunched(timeline),
            *(_drift(timeline, paths, routes) if paths and routes else ()),
        ),
        timeline.status,
        timeline.message,
    )


def _selection(within: str | None) -> Callable[[Site], bool]:
    """Whole words, so that `Linear_1` is not `Linear_12`."""
    pattern = re.compile(rf"(?<!\w){re.escape(within or '')}(?!\w)")

    @cache
    def is_kept(site: Site) -> bool:
        places = [f"{site.line.file}:{site.line.line}", site.line.function] if site.line else []
        return any(pattern.search(name) for name in (*site.scopes, *places))

    return is_kept


def _operators(totals: Totals, kernels: list[KernelTime], paths: Paths | None) -> list[OperatorTime]:
    by_kernel = {row.operator: row.route for row in reversed(kernels) if row.route}
    ranked = sorted(totals.operators.items(), key=lambda row: (-row[1].microseconds, -row[1].host_self))
    rows = []
    for rank, (name, share) in enumerate(ranked):
        route = by_kernel.get(name) or (_operator_route(share, rank, paths) if paths else ())
        times = share.microseconds, share.host_self, share.host_total
        rows.append(OperatorTime(name, share.calls, *times, share.line, route, serving_place(route)))
    return rows


def _operator_route(share: Share, rank: int, paths: Paths) -> Route:
    calls = [call for call in share.spans()[:1] if call.kind is Kind.OPERATOR]
    if rank < _MOST_OPERATORS_EVALUATED and calls and paths.described(calls[0]).is_whole:
        evaluated = paths.evaluated(calls)
        if evaluated and serving_place(route := main_path(evaluated[1])):
            return route
    return paths.served(calls[0]) if calls else ()


def _unlaunched(timeline: Timeline) -> list[str]:
    count = sum(work.parent is None for work in timeline.work)
    note = f"{count:,} kernels and transfers have no operator: their launches are not in the trace"
    return [note] if count else []


def _drift(timeline: Timeline, paths: Paths, routes: KernelRoutes) -> list[str]:
    """A trace does not say its release, but names that these trees lack give it away."""
    tree = paths.store.trees[0]
    ran, read = release_of(timeline.version), release_of(tree.version)
    if ran and read and ran != read:
        return [f"{timeline.version} ran, and the source is {tree.version}'s; routes are matched by name"]
    if not (names := list(dict.fromkeys(routes.strangers))):
        return []
    named = listed(names, _MOST_NAMED)
    return [f"this source lacks {named}: the trace may be of another release; routes are matched by name"]
