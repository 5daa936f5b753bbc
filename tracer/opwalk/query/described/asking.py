"""One machine's evaluations for a question, and the route that each of them shows."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from opwalk.base import limits
from opwalk.base.model import Arguments, Call, EdgeKind, Evaluated, Failure, Graph, Node
from opwalk.evaluate import assumptions
from opwalk.evaluate.call import evaluate, evaluate_node, ready
from opwalk.evaluate.values import shown
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.query.described.graph import calls_of, graph_of, trimmed
from opwalk.query.described.options import with_other_kernels
from opwalk.query.described.reasons import Reasons
from opwalk.query.described.specializations import with_one_of_each
from opwalk.query.described.work import Extent, Kept, Work
from opwalk.query.rules import new_machine, rules_of
from opwalk.store.graph import Store


class Question(NamedTuple):
    text: str  # a described call, or a name as it was typed
    device: str | None
    assume: Mapping[str, object] = MappingProxyType({})
    ends: Sequence[Node] = ()
    backward: bool = False
    unfold_all: bool = False
    under: Sequence[str] = ()


class Run(NamedTuple):
    opening: str | Node  # a call, or a node whose arguments are unknown
    evaluation: Evaluation
    root: Visit
    work: Work
    start: Collection[str] = ()  # the route is shown from the first of these nodes that it comes to

    def route(self, extent: Extent) -> Kept:
        raised = self.evaluation.raised
        return self.work.route(raised.visit if raised else None, extent)


class Asking:
    def __init__(self, store: Store, question: Question, most_steps: int = 0) -> None:
        self._store, self._question = store, question
        self.device = question.device or rules_of(store).usual_devices[0]
        plain = new_machine(store, self.device, {})
        self._changed = assumptions.checked(plain.assumptions, question.assume)
        self.machine = ready(new_machine(store, self.device, self._changed) if self._changed else plain)
        self.machine.modes = assumptions.checked_modes(plain.known_modes, question.under)
        self.machine.keeps_names = bool(question.ends)
        self.machine.most_steps = self.most_steps = most_steps

    def evaluate(
        self, opening: str | Node, *, follows_views: bool = False, backward: bool = False, most_steps: int = 0
    ) -> Evaluation:
        machine = self.machine
        machine.follows_views, machine.is_backward = follows_views, backward
        usual = limits.UNKNOWN_CALL_STEPS * isinstance(opening, Node)
        machine.most_steps = most_steps or self.most_steps or usual
        try:
            return evaluate(machine, opening) if isinstance(opening, str) else evaluate_node(machine, opening)
        finally:
            machine.follows_views = machine.is_backward = False

    def run_of(self, opening: str | Node, evaluation: Evaluation, root: Visit) -> Run:
        return Run(opening, evaluation, root, Work(self._store, self.device, root))

    def again(self, run: Run, *, backward: bool = False) -> Run:
        """With its derivatives, or else with views followed through their source."""
        evaluation = self.evaluate(run.opening, follows_views=not backward, backward=backward)
        if (root := evaluation.root) is None:
            return run
        root = next((visit for visit in root.walk() if visit.node.id in run.start), root)
        return self.run_of(run.opening, evaluation, root)._replace(start=run.start)

    def to_work(self, run: Run) -> tuple[Run, Kept]:
        """A call that only copies shows its copying, and one that only views shows its views."""
        for extent in Extent:
            has_views = extent == Extent.COPIES and any(visit.is_incidental for visit in run.root.walk())
            run = self.again(run) if has_views else run
            if (kept := run.route(extent)).does_work:
                break
        return run, kept

    def to_ends(self, run: Run) -> tuple[Run, Kept | None]:
        wanted = {end.id for end in self._question.ends}
        if kept := run.work.leading_to(lambda visit: visit.node.id in wanted):
            return run, kept
        if any(visit.is_incidental for visit in run.root.walk()):
            run = self.again(run, backward=any(visit.kind == EdgeKind.BACKWARD for visit in run.root.walk()))
        return run, run.work.leading_to(lambda visit: visit.node.id in wanted)

    def route_of(self, kept: Kept) -> Call:
        return calls_of(self.machine, kept, Reasons(self._store, self.device))

    def graph(
        self,
        run: Run,
        kept: Kept,
        text: str,
        arguments: Arguments,
        notes: Sequence[str] = (),
        opened: Kept | None = None,
    ) -> Graph:
        """`opened` is the route of the same call with its optional arguments unknown."""
        route, evaluation, failure = self.route_of(kept), run.evaluation, None
        route = with_other_kernels(route, self.route_of(opened)) if opened else route
        route = route if self._question.unfold_all else with_one_of_each(route)
        if raised := evaluation.raised:
            place = (
                raised.place if raised.place and raised.place.file else (0, route.node.file, route.node.line)
            )
            failure = Failure(raised.message, *place)
        notes = [*notes, *(f"nothing is known of {text}" for text in evaluation.not_understood)]
        self.machine.assumed = dict(evaluation.assumed)
        assumed = assumptions.rested_on(self.machine, run.root, [call.node for call in route.walk()])
        result = run.root.result if run.start else evaluation.result
        returns = shown(result)
        returns = returns if any(map(str.isalnum, returns)) else ""
        is_whole = arguments == Arguments.DESCRIBED
        return graph_of(self._store, route if is_whole else trimmed(route), notes)._replace(
            raises=failure,
            result=None if failure else self.machine.result_of(result),
            assumed=dict(sorted(assumed.items(), key=lambda entry: entry[0] not in self._changed)),
            evaluated=Evaluated(text, self.device, route, returns, arguments, self._question.backward),
        )
