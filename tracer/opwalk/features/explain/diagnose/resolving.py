"""From a paste's clues to one diagnosis."""

import re
from collections.abc import Sequence
from itertools import islice

from opwalk.base.diagnosis import Diagnosis, Frame, Site, Symptom, SymptomKind, UnfitArguments
from opwalk.base.explained import Reach
from opwalk.base.model import NodeKind
from opwalk.base.names import release_of
from opwalk.features.explain.clues import Clue, Message, PastedFrame, Version, Weight
from opwalk.features.explain.code.symbols import meaning_of
from opwalk.features.explain.diagnose import candidates, frames, wording
from opwalk.features.explain.diagnose.candidates import Candidate
from opwalk.features.explain.diagnose.incidents import Incident, incidents
from opwalk.features.explain.diagnose.scene import Scene, calls_in, device_in, operator_in
from opwalk.features.explain.diagnose.sites import site_of
from opwalk.features.explain.diagnose.undefined import undefined_symbol
from opwalk.features.explain.diagnose.weighing import Weighing
from opwalk.features.explain.reach import reach_of
from opwalk.features.explain.rules import Context, Known

_MOST_INCIDENTS = 8
_MOST_SITES, _MOST_NAMED = 5, 3
_LONGEST_MESSAGE = 1500
# Where these are reported says nothing about them.
_PLACELESS = (SymptomKind.ASYNCHRONOUS, SymptomKind.PEER, SymptomKind.RELAYED)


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
    own = release_of(context.store.trees[0].version)
    pasted = next((clue.release for clue in clues if isinstance(clue, Version)), None)
    return pasted if pasted and own and release_of(pasted) != own else None


def _with_consequence(context: Context, fault: Diagnosis, found: Sequence[Incident]) -> Diagnosis:
    """A kernel's fault has no traceback of its own. The exception that follows shows where it was noticed."""
    for incident in found:
        if incident.python and (symptom := _symptom(context, incident)):
            located = frames.python_frames(context, incident.python)
            return fault._replace(
                symptom=symptom._replace(kind=SymptomKind.ASYNCHRONOUS),
                user_frame=_user_frame(_shown(located)),
                python_frames=frames.folded(located[::-1]),
            )
    return fault


def _user_frame(python: Sequence[Frame]) -> Frame | None:
    """Or else the innermost in another library."""
    others = (frame for frame in python if not frame.place and frame.code)
    return next((frame for frame in python if frame.is_users), None) or next(others, None)


def _shown(located: Sequence[frames.Located]) -> list[Frame]:
    return [frame for frame in located if isinstance(frame, Frame)]


class _Resolver:
    """For one incident."""

    def __init__(self, context: Context, incident: Incident, other_release: str | None) -> None:
        self._context, self._incident, self._other_release = context, incident, other_release
        message = incident.message or Message(0, "")
        self._text = re.split(context.rules.message_end, message.text[:_LONGEST_MESSAGE])[0].strip()
        self._exception = message.exception
        self._said = wording.said(self._text, is_whole=bool(message.exception))
        # A location is a frame too, in a paste that has no others.
        pointed = [PastedFrame(at.function, at.file, at.line) for at in incident.locations if at.function]
        self._python = frames.python_frames(context, incident.python)
        self._native = frames.native_frames(context, incident.native or pointed[:1])

    def diagnosis(self) -> Diagnosis:
        context, incident = self._context, self._incident
        found = self._as_pasted()
        if incident.undefined:
            return found._replace(cause=undefined_symbol(context, incident.undefined))
        if found.symptom and found.symptom.kind in _PLACELESS:
            return found
        scene = self._scene()
        if self._text or incident.locations:
            found = self._with_sites(found, scene)
        if not incident.native and (found.sites or not any(frame.place for frame in _shown(self._native))):
            found = found._replace(native_frames=())
        return found._replace(operator=found.operator or operator_in(context, scene))

    def _as_pasted(self) -> Diagnosis:
        context, incident = self._context, self._incident
        named = filter(None, (meaning_of(context, name) for name in dict.fromkeys(incident.names)))
        foreign = [at.file for at in incident.locations if at.file and not context.files_like(at.file)]
        return Diagnosis(
            self._exception,
            self._text.partition("\n")[0],
            _user_frame(_shown(self._python)),
            symptom=_symptom(context, incident),
            named=tuple(islice(named, _MOST_NAMED)),
            python_frames=frames.folded(self._python[::-1]),
            native_frames=frames.folded(self._native),
            other_release=self._other_release,
            foreign_file=next(iter(foreign), None),
            stack_setting=context.rules.stack_setting,
        )

    def _scene(self) -> Scene:
        context, incident, said = self._context, self._incident, self._said
        python, native = _shown(self._python), _shown(self._native)
        return Scene(
            said.text,
            self._exception,
            incident.locations,
            python,
            native if incident.native else (),
            device_in(context, said.text[: said.first_line], python, native),
            calls_in(context, python, [frame.marked for frame in incident.python]),
            not self._other_release,
        )

    def _candidates(self, scene: Scene) -> list[Candidate]:
        context = self._context
        named = {file for location in scene.locations for file in context.files_like(location.file)}
        worded = candidates.with_words(context, self._said, named) if self._text else []
        places = {each.place for each in worded}
        for location in scene.locations:
            if location.condition:
                failing = candidates.with_condition(context, location)
                with_both = places & {each.place for each in failing}
                return [each for each in worded if each.place in with_both] or failing or worded
        if (raising := scene.raising_frame) and raising.place and raising.place not in places:
            worded += candidates.on_line(context, raising.place, raising.node)
        running = [frame.node for frame in (*_shown(self._native)[:1], *scene.python[:1]) if frame.node]
        if any(each.fit.is_strong or each.function in running for each in worded):
            return worded
        alike = [each for node in running for each in candidates.in_function(context, node, self._said)]
        return alike or worded

    def _with_sites(self, found: Diagnosis, scene: Scene) -> Diagnosis:
        context = self._context
        known = context.rules.known_error(context, self._said.text)
        if known and known.switches is not None:
            possible = [candidates.of_switch(context, switch) for switch in known.switches]
        else:
            possible = [] if scene.is_users_own else self._candidates(scene)
        if known and isinstance(known.cause, UnfitArguments) and not scene.raising_frame:
            possible = [
                each for each in possible if not each.place.file.endswith(".py")
            ]  # they only mimic it
        weighing = Weighing(context, scene, possible)
        weighing.weigh()
        kept, sites = weighing.candidates, self._sites(weighing.candidates, known)
        may_be_unread = (
            context.lacks_source and not weighing.is_pinned and not any(e.place.tree for e in kept)
        )
        route = weighing.likeliest_route(kept[0]) if kept and not (known and known.subjects) else None
        operators = [node for node in route.nodes if node.kind == NodeKind.OPERATOR] if route else []
        has_stack = any(frame.place for frame in scene.native)
        is_running = bool(sites) and any(frame.node == sites[0].function for frame in scene.python)
        is_way_shown = route or has_stack or found.named or is_running
        return found._replace(
            # Only a reproduction is sure of the operators below the one that was called.
            operator=operators[-1 if weighing.reproduction else 0] if operators else None,
            sites=tuple(sites),
            more_sites=len(kept) - len(sites) + weighing.copies,
            is_sure=weighing.is_settled and not may_be_unread,
            evidence=tuple(weighing.evidence),
            call=weighing.reproduction and weighing.reproduction.call,
            route=route.graph(context.store) if route and not has_stack else None,
            reach=self._reach(known, () if is_way_shown else sites),
            cause=known and known.cause,
            lacks_source=may_be_unread and not scene.is_users_own,
        )

    def _sites(self, kept: Sequence[Candidate], known: Known | None) -> list[Site]:
        """Each of several has its operators, which tell them apart."""
        switches = {switch.place: switch for switch in known.switches or ()} if known else {}
        sites = []
        for each in kept[:_MOST_SITES]:
            reach = reach_of(self._context, [each.function]) if each.function and len(kept) > 1 else Reach()
            site = site_of(self._context, each)
            sites.append(site._replace(switch=switches.get(each.place), operators=reach.operators))
        return sites

    def _reach(self, known: Known | None, sites: Sequence[Site]) -> Reach | None:
        """Nothing, if the first site's would pass for that of the others."""
        if known and known.subjects:
            return reach_of(self._context, known.subjects)._replace(route=None)
        if not sites or any({*sites[0].operators}.isdisjoint(site.operators) for site in sites[1:]):
            return None
        nodes = list(filter(None, [caller.node for caller in sites[0].named_by] or [sites[0].function]))
        return reach_of(self._context, nodes) if nodes else None
