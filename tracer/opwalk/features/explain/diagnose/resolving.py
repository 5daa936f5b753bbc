"""From a paste's clues to one diagnosis."""

import re
from collections.abc import Sequence

from opwalk.base.diagnosis import Diagnosis, Frame, Site, Switch, Symptom, SymptomKind
from opwalk.base.explained import Reach
from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.features.explain.clues import Clue, PastedFrame, Version, Weight
from opwalk.features.explain.code.symbols import meaning_of
from opwalk.features.explain.diagnose import calls, candidates, frames, wording
from opwalk.features.explain.diagnose.candidates import Candidate
from opwalk.features.explain.diagnose.incidents import Incident, incidents
from opwalk.features.explain.diagnose.sites import site_of
from opwalk.features.explain.diagnose.undefined import undefined_symbol
from opwalk.features.explain.diagnose.weighing import Scene, Weighing
from opwalk.features.explain.reach import reach_of
from opwalk.features.explain.rules import Context, Known
from opwalk.query.rules import rules_of
from opwalk.read.raises.sites import Raise

_MOST_INCIDENTS = 8
_MOST_SITES, _MOST_NAMED = 5, 3
_LONGEST_MESSAGE = 1500
_RAISES_ANEW = re.compile(r"raise [\w.]*[A-Z]\w*\b|assert ")
# Where these are reported says nothing about them.
_PLACELESS = (SymptomKind.ASYNCHRONOUS, SymptomKind.PEER, SymptomKind.RELAYED)
_NAMING = (EdgeKind.ALIAS, EdgeKind.BIND)
_CUDA_WORDS = r"cublas|cudnn|cusolver|cusparse|nccl|block: \["


def diagnose(context: Context, clues: Sequence[Clue]) -> Diagnosis | None:
    """Of a log's weightiest incidents, the first that these trees explain. None if there are no incidents."""
    found = sorted(incidents(clues), key=lambda incident: _order(context, incident))
    release = _other_release(context, clues)
    rivals = [each for each in found if _order(context, each)[0] == _order(context, found[0])[0]]
    tried: list[Diagnosis] = []
    for incident in rivals[:_MOST_INCIDENTS]:
        tried.append(_Resolver(context, incident, release).diagnosis())
        if tried[-1].sites or tried[-1].cause:
            break
    if not tried:
        return None
    best = max(tried, key=lambda each: (bool(each.sites or each.cause), is_telling(each)))
    return _with_consequence(context, best, found) if found[0].weight == Weight.FAULT else best


def is_telling(found: Diagnosis) -> bool:
    """Whether it says more than the paste does."""
    shown = [frame for frame in (*found.python_frames, *found.native_frames) if isinstance(frame, Frame)]
    return any(
        (found.sites, found.cause, found.symptom, found.named, found.operator, *(f.place for f in shown))
    )


def _symptom(context: Context, incident: Incident) -> Symptom | None:
    message = incident.message
    first_line = f"{message.exception}: {message.text}".partition("\n")[0] if message else ""
    return next(
        (symptom for pattern, symptom in context.rules.symptoms if re.search(pattern, first_line)), None
    )


def _order(context: Context, incident: Incident) -> tuple[float, bool, int]:
    """A symptom comes after every error that could be its cause, and a launcher's report comes last."""
    symptom, weight = _symptom(context, incident), incident.weight
    if symptom and weight < Weight.WARNING:
        weight = Weight.EXCEPTION + (1.25 if symptom.kind == SymptomKind.RELAYED else 0.5)
    return weight, incident.is_handled, -bool(incident.python or incident.native)


def _other_release(context: Context, clues: Sequence[Clue]) -> str | None:
    own = (context.store.trees[0].version or "").split(".")[:2]
    pasted = next((clue.release for clue in clues if isinstance(clue, Version)), None)
    return pasted if pasted and any(own) and pasted.split(".")[:2] != own else None


def _with_consequence(context: Context, fault: Diagnosis, found: Sequence[Incident]) -> Diagnosis:
    """A kernel's fault has no traceback of its own. The exception that follows shows where it was noticed."""
    for incident in found:
        if incident.python and (symptom := _symptom(context, incident)):
            located = frames.python_frames(context, incident.python)
            return fault._replace(
                symptom=symptom._replace(kind=SymptomKind.ASYNCHRONOUS),
                user_frame=_user_frame([each for each in located if isinstance(each, Frame)]),
                python_frames=frames.folded(located[::-1]),
            )
    return fault


def _user_frame(python: Sequence[Frame]) -> Frame | None:
    """Or else the innermost in another library."""
    others = (frame for frame in python if not frame.place and frame.code)
    return next((frame for frame in python if frame.is_users), None) or next(others, None)


class _Resolver:
    def __init__(self, context: Context, incident: Incident, other_release: str | None) -> None:
        self._context, self._incident, self._other_release = context, incident, other_release
        message = incident.message
        self._exception = message.exception if message else ""
        self._text = (
            re.split(context.rules.message_end, message.text[:_LONGEST_MESSAGE])[0].strip() if message else ""
        )
        self._said = wording.said(self._text, is_whole=bool(self._exception))
        # A location is a frame too, in a paste that has no others.
        pointed = [PastedFrame(at.function, at.file, at.line) for at in incident.locations if at.function]
        self._all_python = frames.python_frames(context, incident.python)
        self._all_native = frames.native_frames(context, incident.native or pointed[:1])
        self._python = [frame for frame in self._all_python if isinstance(frame, Frame)]
        self._native = [frame for frame in self._all_native if isinstance(frame, Frame)]

    def diagnosis(self) -> Diagnosis:
        context, incident = self._context, self._incident
        symptom = _symptom(context, incident)
        named = filter(None, (meaning_of(context, name) for name in dict.fromkeys(incident.names)))
        found = Diagnosis(
            self._exception,
            self._text.partition("\n")[0],
            _user_frame(self._python),
            symptom=symptom,
            named=tuple(named)[:_MOST_NAMED],
            python_frames=frames.folded(self._all_python[::-1]),
            native_frames=frames.folded(self._all_native),
            other_release=self._other_release,
            foreign_file=next(
                (at.file for at in incident.locations if at.file and not context.files_like(at.file)), None
            ),
            stack_setting=context.rules.stack_setting,
        )
        if incident.undefined:
            return found._replace(cause=undefined_symbol(context, incident.undefined))
        if symptom and symptom.kind in _PLACELESS:
            return found
        scene = self._scene()
        if self._text or incident.locations:
            found = self._with_sites(found, scene)
        if not found.sites:
            found = found._replace(
                native_frames=found.native_frames if incident.native or self._is_placed() else ()
            )
        elif not incident.native:
            found = found._replace(native_frames=())
        return found._replace(operator=found.operator or self._operator(scene))

    def _is_placed(self) -> bool:
        return any(frame.place for frame in self._native)

    def _is_users_own(self) -> bool:
        innermost = self._python[0] if self._python else None
        return bool(innermost and not innermost.place and _RAISES_ANEW.match(innermost.code))

    def _scene(self) -> Scene:
        context, python = self._context, self._python
        marks = [frame.marked for frame in self._incident.python]
        innermost = calls.operations(context, python[0], marks[0]) if python else []
        starts = [node for operation in innermost for node in operation.callees]
        if python and python[0].place and python[0].node and python[0].place.line != python[0].node.line:
            starts += calls.called_on(context, python[0].place, python[0].node)
        # The user's own line knows more of the arguments than the framework's lines below it.
        users = next((at for at, frame in enumerate(python) if not frame.place), 0)
        outer = calls.operations(context, python[users], marks[users]) if users else []
        entered = {frame.node.id for frame in python[:users] if frame.node}
        outer = [each for each in outer if any(callee.id in entered for callee in each.callees)]
        return Scene(
            self._said.text,
            self._exception,
            self._incident.locations,
            python,
            self._native if self._incident.native else (),
            self._device(),
            starts,
            outer or innermost,
            not self._other_release,
        )

    def _device(self) -> str | None:
        """Any but the default, since a message that names two is about the other."""
        said = " ".join(
            [self._said.text[: self._said.first_line], *(frame.code for frame in self._python[:3])]
        )
        said = re.sub(_CUDA_WORDS, " cuda ", said.lower())
        named = [
            name
            for name in rules_of(self._context.store).devices
            if re.search(rf"(?<![a-z]){name}(?![a-z])", said)
        ]
        placed = [self._context.device(frame.place.file) for frame in self._native if frame.place]
        return next(filter(None, (*placed, *named[1:2], *named[:1])), None) if len(named) <= 2 else None

    def _operator(self, scene: Scene) -> Node | None:
        """The outermost on the stack, or else the one that the innermost line of Python binds."""
        on_stack = [
            frame.node for frame in self._native if frame.node and frame.node.kind == NodeKind.OPERATOR
        ]
        if on_stack or len(scene.operations) != 1 or self._is_users_own():
            return on_stack[-1] if on_stack else None
        store, reached = self._context.store, list(scene.starts[:1])
        for node in reached:
            if node.kind == NodeKind.OPERATOR:
                return node
            edges = [edge for edge in store.out_edges(node.id) if node.generated or edge.kind in _NAMING]
            reached += [each for edge in edges if (each := store.node(edge.target)) not in reached]
        return None

    def _candidates(self) -> list[Candidate]:
        context = self._context
        named = {file for location in self._incident.locations for file in context.files_like(location.file)}
        worded = candidates.with_words(context, self._said, named) if self._text else []
        for location in self._incident.locations:
            if location.condition:
                failing = candidates.with_condition(context, location)
                places = {each.place for each in failing}
                both = [each for each in worded if each.place in places]
                return both or failing or worded
        last = next(iter(self._python), None)
        if (
            last
            and last.place
            and _RAISES_ANEW.match(last.code)
            and all(e.place != last.place for e in worded)
        ):
            worded += candidates.on_line(context, last.place, last.node)
        running = [frame.node for frame in (*self._native[:1], *self._python[:1]) if frame.node]
        if any(each.fit.is_strong or each.function in running for each in worded):
            return worded
        return [
            each for node in running for each in candidates.in_function(context, node, self._said)
        ] or worded

    def _with_sites(self, found: Diagnosis, scene: Scene) -> Diagnosis:
        context = self._context
        known = context.rules.known_error(context, self._said.text)
        switches = {switch.place: switch for switch in known.switches or ()} if known else {}
        if known and known.switches is not None:
            possible = [_as_candidate(context, switch) for switch in switches.values()]
        else:
            possible = [] if self._is_users_own() else self._candidates()
        weighing = Weighing(context, scene, possible)
        weighing.weigh()
        kept = weighing.candidates
        sites = [
            site_of(context, each)._replace(switch=switches.get(each.place)) for each in kept[:_MOST_SITES]
        ]
        sites = [self._with_operators(site) for site in sites] if len(sites) > 1 else sites
        is_unread = (
            context.lacks_source and not weighing.is_pinned and not any(each.place.tree for each in kept)
        )
        route = weighing.route(kept[0]) if kept and not (known and known.subjects) else None
        operators = [node for node in route.nodes if node.kind == NodeKind.OPERATOR] if route else []
        has_stack = self._incident.native and self._is_placed()
        is_shown = route or has_stack or found.named or (sites and self._is_on_stack(sites[0]))
        return found._replace(
            operator=operators[-1 if weighing.reproduction else 0] if operators else None,
            sites=tuple(sites),
            more_sites=len(kept) - len(sites),
            is_sure=len(kept) == 1
            and not is_unread
            and not weighing.is_contradicted
            and bool(kept[0].raised.raiser),
            evidence=tuple(weighing.evidence),
            call=weighing.reproduction and weighing.reproduction.call,
            route=route.graph(context.store) if route and not has_stack else None,
            reach=None if is_shown and not known else self._reach(known, sites, bool(route)),
            cause=known and known.cause,
            lacks_source=is_unread and not self._is_users_own(),
        )

    def _is_on_stack(self, site: Site) -> bool:
        return any(frame.node == site.function for frame in self._python)

    def _reach(self, known: Known | None, sites: Sequence[Site], has_route: bool) -> Reach | None:
        """Nothing, if the first site's would pass for that of the others."""
        if known and known.subjects:
            return reach_of(self._context, known.subjects)._replace(route=None)
        if any(not {*site.operators} & {*sites[0].operators} for site in sites[1:]):
            return None
        nodes = (
            [each.node for each in sites[0].named_by] or [sites[0].function]
            if sites and not has_route
            else []
        )
        return reach_of(self._context, found) if (found := [node for node in nodes if node]) else None

    def _with_operators(self, site: Site) -> Site:
        return (
            site._replace(operators=reach_of(self._context, [site.function]).operators)
            if site.function
            else site
        )


def _as_candidate(context: Context, switch: Switch) -> Candidate:
    place = switch.place
    last = context.statement(place)[1]
    fitted = wording.Fit(1, is_reworded=False, is_strong=True, values=())
    return Candidate(
        place,
        last,
        Raise(place.line, last, switch.macro.name),
        next(iter(context.holders(place)), None),
        fitted,
    )
