"""From single occasions of waste to one finding for each line, with its cost and its reason."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from opwalk.base.errors import NotReachedError, OpwalkError
from opwalk.base.model import Obstacle, Place, place_of
from opwalk.base.profile import Line, Stage, Waste, WasteKind
from opwalk.features.profile.events import Span
from opwalk.features.profile.paths import Paths, Route, main_path
from opwalk.features.profile.rules import Suspect
from opwalk.query.names import cpp_named

_MOST_EXPLAINED = 20
_NOT_BY_ARGUMENTS = "its arguments do not rule out {}, so a setting or the build does"


def findings(suspects: Iterable[Suspect], work: list[Span], paths: Paths | None) -> list[Waste]:
    occasions = _distinct(suspects)
    costs = _costs(occasions, work)
    groups: defaultdict[tuple[WasteKind, Line | None, str], list[Suspect]] = defaultdict(list)
    for suspect in occasions:
        line = suspect.call.site.line
        # Without an exact line, only what is done tells two places apart.
        done = suspect.message if suspect.kind == WasteKind.SYNC else suspect.call.name
        groups[suspect.kind, line, "" if line and line.is_exact else done].append(suspect)
    rows = []
    for (kind, line, _), group in groups.items():
        worst = max(group, key=lambda suspect: costs[id(suspect)])
        calls, time = len({id(suspect.call) for suspect in group}), sum(costs[id(each)] for each in group)
        rows.append((Waste(kind, line, worst.call.name, calls, time, worst.message), worst))
    rows.sort(key=lambda row: -row[0].microseconds)
    explained = [_explained(row, worst, paths) if paths else row for row, worst in rows[:_MOST_EXPLAINED]]
    return explained + [row for row, _ in rows[_MOST_EXPLAINED:]]


def _distinct(suspects: Iterable[Suspect]) -> list[Suspect]:
    """What a slow path wastes inside is part of that finding."""
    found: dict[tuple[WasteKind, int], Suspect] = {}
    for suspect in suspects:
        found.setdefault((suspect.kind, id(suspect.costly)), suspect)
    slow = {id(suspect.call) for suspect in found.values() if suspect.kind == WasteKind.FALLBACK}
    return [each for each in found.values() if each.kind == WasteKind.FALLBACK or id(each.call) not in slow]


def _costs(suspects: list[Suspect], work: list[Span]) -> dict[int, float]:
    """A sync costs the host its wait. The rest cost what their kernels take, if they ran on a device."""
    on_device = {id(suspect.costly): 0.0 for suspect in suspects}
    for kernel in work if suspects else ():
        for span in kernel.lineage():
            if id(span) in on_device:
                on_device[id(span)] += kernel.duration
    return {
        id(each): on_device[id(each.costly)] if work and each.kind != WasteKind.SYNC else each.costly.duration
        for each in suspects
    }


def _explained(row: Waste, suspect: Suspect, paths: Paths) -> Waste:
    described, device = paths.described(suspect.cause), suspect.device or paths.device
    text = described.text if described.is_whole else None
    if suspect.kind == WasteKind.FALLBACK and suspect.targets:
        return _why_not(row, suspect, text, paths) if text else row
    route: Route = ()
    for target in suspect.targets if text else ():
        with suppress(OpwalkError):
            root = paths.towards(text or "", target, device)
            if (
                root
                and not route
                and not any(call.is_open for call in root.walk() if call.edge and call.edge.main)
            ):
                route = main_path(root)
    if not route:
        ends = tuple(node for name in suspect.likely for node in cpp_named(paths.store, name))
        route = paths.between(described.overloads, ends, device)
    if not route or not (edge := route[-1].edge):
        return row
    first, *between, last = (stage.node.name for stage in route)
    steps = [first, *(between if len(between) <= 2 else ["…", *between[-2:]]), last]
    reason = " → ".join(steps) + (f", as {edge.because}" if edge.because else "")
    return row._replace(reason=reason, source=place_of(route[-1].edge), route=route)


def _why_not(row: Waste, suspect: Suspect, text: str, paths: Paths) -> Waste:
    """The last of the faster paths is the one that asks the least, so its obstacle is the one to cite."""
    reasons: list[str] = []
    obstacles: tuple[Obstacle, ...] = ()
    for target in suspect.targets:
        try:
            root = paths.towards(text, target, paths.device)
            if root and not any(call.is_open for call in root.walk()):
                return row._replace(reason=_NOT_BY_ARGUMENTS.format(target))
        except NotReachedError as error:
            obstacles = error.obstacles or obstacles
            reasons += [f"not {target}: {each.text}, in {each.node.name}" for each in error.obstacles[:1]]
        except OpwalkError:
            continue
    row = row._replace(reason="; ".join(reasons))
    if not obstacles or not (node := obstacles[0].node).file:
        return row
    route = tuple(map(Stage, dict.fromkeys(each.node for each in reversed(obstacles))))
    return row._replace(source=Place(node.tree, node.file, obstacles[0].line or node.line or 0), route=route)
