"""Chooses among the sites that could have raised a message. Each clue keeps those that agree with it."""

import builtins
import math
import re
from collections.abc import Callable, Iterator, Sequence

from opwalk.base.diagnosis import Evidence, Frame
from opwalk.base.explained import Cited, citation
from opwalk.base.model import Node, Place, place_of
from opwalk.binary.demangle import parse_symbol
from opwalk.evaluate.visits import Visit
from opwalk.features.explain.clues import Location
from opwalk.features.explain.diagnose.calls import Evaluator, Run, visits
from opwalk.features.explain.diagnose.candidates import Candidate
from opwalk.features.explain.diagnose.scene import Scene
from opwalk.features.explain.reach import MOST_ENDS, Route, routes_down
from opwalk.features.explain.rules import Context
from opwalk.features.walks import was_skipped
from opwalk.query.rules import rules_of
from opwalk.syntax import tree as t

_AS_GOOD = 0.8  # of the best fit
_A_WORD = 8  # letters
_HELPER_FRAMES = 4  # a Python check may raise from inside the helper that it calls
_LINES_OF_A_CALL = 4
_MOST_CALLERS, _MOST_NAMED = 400, 12
_BUILTIN_ERRORS = frozenset(name.lower() for name in vars(builtins) if name.endswith("Error"))
_WARNS = re.compile(r"(?i)warn")


class Weighing:
    def __init__(self, context: Context, scene: Scene, candidates: Sequence[Candidate]) -> None:
        self._context, self._scene = context, scene
        self._device = scene.device or rules_of(context.store).usual_devices[0]
        self.candidates = list(candidates)
        self.evidence: list[Evidence] = []
        self.is_pinned = False  # a clue points at the site itself
        self._is_contradicted = False  # the paste names another file
        self.copies = 0  # sites that are left out, though no clue rules them out
        self.reproduction: Run | None = None
        self._routes: dict[Place, Route] = {}
        self._visited: set[Place] = set()  # the pasted line may get there
        self._usual: set[Place] = set()  # an ordinary call of the same function does

    def weigh(self) -> None:
        self._by_locations()
        self._by_frames()
        if not self.is_pinned:
            self._by_wording()
        self._keep(Evidence.EXCEPTION, self._raises_that_type)
        if device := self._scene.device:
            self._keep(Evidence.DEVICE, lambda each: self._context.device(each.place.file) in (None, device))
        if 1 < len(self.candidates) <= _MOST_NAMED:
            self._keep(Evidence.NAMES, lambda each: bool(named_by(self._context, each)))
        calls = self._scene.calls
        evaluator = Evaluator(self._context, calls.users or calls.innermost, self._device)
        if self.candidates:
            self._by_reproduction(evaluator)
            self._by_routes()
        self._without_copies()
        if self._is_open():
            self._by_blind_runs(evaluator)
        if self._is_open():
            self._by_ordinary_calls(evaluator)
        self.candidates = sorted(self.candidates, key=self._rank)

    @property
    def is_settled(self) -> bool:
        is_one = len(self.candidates) + self.copies == 1
        return is_one and not self._is_contradicted and bool(self.candidates[0].raised.raiser)

    def likeliest_route(self, candidate: Candidate) -> Route | None:
        """A rarer device's way into shared code may be the shortest, but needs a clue to be believed."""
        store, route, end = self._context.store, self._routes.get(candidate.place), candidate.function
        if not (route and end) or self._scene.device or self._is_elsewhere(candidate):
            return route
        usual = (None, *rules_of(store).usual_devices)
        if all(self._context.device(node.file) in usual for node in route.nodes):
            return route
        return self._routes_to([end], self._device).get(end.id, route)

    def _routes_to(self, ends: Sequence[Node], device: str | None) -> dict[str, Route]:
        calls = self._scene.calls
        return routes_down(self._context.store, calls.starts, ends, device, gives_out=calls.gives_out)

    def _is_open(self) -> bool:
        return not self.reproduction and sum(not self._is_elsewhere(each) for each in self.candidates) > 1

    def _keep(
        self, evidence: Evidence | None, agrees: Callable[[Candidate], bool], *, pins: bool = False
    ) -> bool:
        """A clue that agrees with none is passed over."""
        kept = list(filter(agrees, self.candidates))
        if kept and len(kept) < len(self.candidates) and evidence and evidence not in self.evidence:
            self.evidence.append(evidence)
        self.candidates = kept or self.candidates
        self.is_pinned |= pins and bool(kept)
        return bool(kept)

    def _by_locations(self) -> None:
        for location in self._scene.locations:
            self._by_location(location)
        self._is_contradicted = (
            any(location.file for location in self._scene.locations) and not self.is_pinned
        )

    def _by_location(self, location: Location) -> None:
        """A line number counts last, and only in this release."""
        files, name = self._context.files_like(location.file), parse_symbol(location.function).name
        is_here = self._keep(Evidence.LOCATION, lambda each: each.place[:2] in files, pins=True)
        self._keep(Evidence.LOCATION, lambda each: is_here or _text_place(each)[:2] in files, pins=True)
        if name:
            self._keep(Evidence.LOCATION, lambda each: _simple_name(each.function) == name, pins=True)
        if is_here and self._scene.is_this_release:
            self._keep(Evidence.LOCATION, lambda each: location.line in each.lines)

    def _by_frames(self) -> None:
        scene = self._scene
        for frame in scene.native:
            if frame.node and self._keep(Evidence.FRAMES, _in_function_of(frame), pins=True):
                self._keep(Evidence.FRAMES, _on_line(frame.place))
                break
        if scene.is_warning or not scene.python:
            return
        for frame in scene.python[:_HELPER_FRAMES]:
            if self._keep(Evidence.FRAMES, _on_line(frame.place), pins=True):
                return
        if self._keep(Evidence.FRAMES, _in_function_of(scene.python[0]), pins=True):
            return
        # Python that raises is on the stack, unless the paste leaves its last frames out.
        compiled = [each for each in self.candidates if not each.place.file.endswith(".py")]
        if compiled or self._context.lacks_source:
            self.candidates = compiled

    def _by_wording(self) -> None:
        """With no clue for it, a weak match is none, and nor is a compiler's copy of a check in Python."""
        strong = [each for each in self.candidates if each.fit.is_strong]
        own = [each for each in strong if not (each.place.file.endswith(".py") and self._repeats(each))]
        if self._context.lacks_source:  # nor are a header's words, which a missing file may have too
            strong = [each for each in own if each.place.tree or each.place.file.endswith(".py")]
        elif own and max(each.fit.letters for each in own) >= max(each.fit.letters for each in strong) / 2:
            strong = own
        best = max((each.fit.letters for each in strong), default=0)
        self.candidates = [each for each in strong if each.fit.letters >= _AS_GOOD * best]
        self._keep(None, lambda each: not each.fit.is_reworded)
        self._keep(None, lambda each: bool(each.raised.raiser))

    def _raises_that_type(self, candidate: Candidate) -> bool:
        scene, raised = self._scene, candidate.raised
        if scene.is_warning or _WARNS.search(raised.raiser):
            return scene.is_warning == bool(_WARNS.search(raised.raiser))
        named = re.search(self._context.rules.raised_type, raised.raiser)
        kind = next(filter(None, named.groups())).replace("_", "").lower() if named else "runtime"
        # What a type of the framework's own becomes in Python is not known here.
        is_builtin = any(name.startswith(kind) for name in _BUILTIN_ERRORS)
        pasted = scene.exception.lower()
        return pasted.startswith(kind) or not is_builtin or pasted not in _BUILTIN_ERRORS

    def _by_reproduction(self, evaluator: Evaluator) -> None:
        run = evaluator.reproduction(self._scene.message)
        raised = run and run.evaluation.raised
        failing = list(filter(_on_line(raised.place), self.candidates)) if raised else []
        if not run or not raised or not failing:
            return
        self.reproduction = run
        # The evaluator holds every kind of integer alike, so it may take the wrong overload.
        failing += [each for each in self.candidates if _are_overloads(each.function, failing[0].function)]
        self._visited.update(each.place for each in failing)
        for visit, route in visits(run.evaluation.root):
            if visit is raised.visit:
                self._routes |= dict.fromkeys(self._visited, route)
        is_guess = not run.is_as_pasted and not self._scene.device
        self._keep(
            Evidence.EVALUATION, lambda each: each in failing or (is_guess and self._is_elsewhere(each))
        )

    def _by_blind_runs(self, evaluator: Evaluator) -> None:
        """A function that is not entered may only be out of the evaluator's sight, so its sites stay."""
        passed = set[Place]()
        for each, visit, route in self._entered(evaluator.blind_runs()):
            if _may_reach(visit, each):
                self._visited.add(each.place)
                self._routes.setdefault(each.place, route._replace(cost=math.inf))
            elif not visit.cut:
                passed.add(each.place)
        self._keep(Evidence.EVALUATION, lambda each: each.place not in passed - self._visited)

    def _by_ordinary_calls(self, evaluator: Evaluator) -> None:
        """These only order the sites."""
        for operations in (self._scene.calls.users, self._scene.calls.innermost):
            entered = self._entered(evaluator.ordinary_runs(operations)) if not self._usual else ()
            self._usual |= {each.place for each, visit, _ in entered if _ran(visit, each)}

    def _without_copies(self) -> None:
        """Other layouts' would bury the likely site. Without a route they are still counted."""
        count = len(self.candidates)
        self._keep(None, lambda each: not self._repeats(each))
        self.copies = 0 if self._routes or self.is_pinned else count - len(self.candidates)

    def _entered(self, runs: Sequence[Run]) -> Iterator[tuple[Candidate, Visit, Route]]:
        """Each visit of a candidate's function."""
        for visit, route in (found for run in runs for found in visits(run.evaluation.root)):
            for each in self.candidates:
                if each.function and each.function.id == visit.node.id:
                    yield each, visit, route

    def _is_elsewhere(self, candidate: Candidate) -> bool:
        return self._context.device(candidate.place.file) not in (None, self._device)

    def _by_routes(self) -> None:
        unrouted = [e for e in self.candidates if e.function and e.place not in self._routes]
        ends = list(dict.fromkeys(each.function for each in self.candidates if each.function))
        if unrouted and self._scene.calls.starts:
            found = self._routes_to(ends, self._scene.device)
            self._routes |= {
                e.place: found[e.function.id] for e in unrouted if e.function and e.function.id in found
            }
        files = {place[:2] for place in self._routes}

        def may_be_reached(each: Candidate) -> bool:
            """Beside code that is reached, a function with no caller more likely shows a gap in the index."""
            is_orphan = each.function and not self._context.store.fan_in(each.function.id)
            return each.place in self._routes or bool(is_orphan and each.place[:2] in files)

        # A route counts for less than the words, and only if all the sites were looked for.
        routed = [each.fit.letters for each in self.candidates if each.place in self._routes]
        is_worded_best = routed and max(routed) >= max(each.fit.letters for each in self.candidates) - _A_WORD
        if not self.is_pinned and is_worded_best and (len(routed) > 1 or len(ends) <= MOST_ENDS):
            self._keep(Evidence.ROUTE, may_be_reached)

    def _repeats(self, candidate: Candidate) -> bool:
        return not candidate.place.tree and bool(
            re.search(self._context.rules.repeating_files, candidate.place.file)
        )

    def _rank(self, candidate: Candidate) -> tuple[float, ...]:
        route, place = self._routes.get(candidate.place), candidate.place
        visited = [each.function for each in self.candidates if each.place in self._visited]
        lines = [at.line for at in self._scene.locations if at.line]
        return (
            self.is_pinned and not route,
            abs(place.line - lines[-1]) if lines and self.is_pinned else 0,
            self._is_elsewhere(candidate),
            place not in self._usual,
            any(_are_overloads(candidate.function, function) for function in visited),
            -round(candidate.fit.letters),
            route.cost if route else math.inf,
            place not in self._visited,
            bool(candidate.function and "backward" in candidate.function.name),
        )


def _text_place(candidate: Candidate) -> Place:
    return (candidate.text_in and candidate.text_in.place) or candidate.place


def _simple_name(function: Node | None) -> str:
    return function.qualified.rpartition("::")[2] if function else ""


def _are_overloads(one: Node | None, other: Node | None) -> bool:
    return bool(one and other and one != other and (one.qualified, one.file) == (other.qualified, other.file))


def _in_function_of(frame: Frame) -> Callable[[Candidate], bool]:
    return lambda each: frame.node is not None and each.function == frame.node


def _on_line(place: Place | None) -> Callable[[Candidate], bool]:
    return lambda each: place is not None and place[:2] == each.place[:2] and place.line in each.lines


def _ran(visit: Visit, candidate: Candidate) -> bool:
    return any(part.line == candidate.place.line and not isinstance(part, t.Block) for part in visit.ran)


def _may_reach(visit: Visit, candidate: Candidate) -> bool:
    """False if the statement, or one around it, stands in a block or an arm that the visit passed over."""
    line = candidate.place.line
    if was_skipped(visit, line):
        return _ran(visit, candidate)
    blocks = [part for part in visit.ran if isinstance(part, t.Block) and part.line <= line <= part.end_line]
    innermost = min(blocks, key=lambda block: block.end_line - block.line, default=None)
    around = [
        part for part in (innermost.statements if innermost else ()) if part.line <= line <= part.end_line
    ]
    return not around or any(part in visit.ran for part in around)


def named_by(context: Context, candidate: Candidate) -> list[Cited]:
    """The callers that give the site's function a string which the message prints."""
    store, found = context.store, list[Cited]()
    printed = [value.strip("'") for _, value in candidate.fit.values if re.search(r"[a-z]{3}", value)]
    edges = store.in_edges(candidate.function.id) if candidate.function and printed else []
    for edge in edges[:_MOST_CALLERS]:
        if edge.file and edge.line:
            lines = context.lines(edge.tree, edge.file)[edge.line - 1 :][:_LINES_OF_A_CALL]
            call = "".join(lines).partition(";")[0]
            if any(f'"{text}"' in call for text in printed):
                found.append(citation(store.node(edge.source), place_of(edge)))
    return found
