"""Evaluates a described call, and makes an answer of what it reached."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.model import Evaluated, Failure, Graph, Node, NodeKind
from opwalk.evaluate import assumptions
from opwalk.evaluate.call import OperandError, evaluate
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.values import shown
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.query.described.conditions import Reasons
from opwalk.query.described.graph import calls_of, graph_of
from opwalk.query.described.mistakes import lone_visit, refuse_unknown_dtypes, refuse_unknown_names
from opwalk.query.described.work import Kept, Work
from opwalk.query.notation import describes_tensor
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

NewMachine = Callable[[Store, str, Mapping[str, object]], Machine]
_DEFAULT_DEVICE = "cpu"


class Question(NamedTuple):
    text: str
    device: str | None
    assume: Mapping[str, object]
    ends: Sequence[Node] = ()
    backward: bool = False
    unfold_all: bool = False
    under: Sequence[str] = ()


class _Run(NamedTuple):
    machine: Machine
    evaluation: Evaluation
    root: Visit
    work: Work

    def route(self, *, with_copies: bool = False, with_views: bool = False) -> Kept:
        raised = self.evaluation.raised
        return self.work.route(
            raised.visit if raised else None, with_copies=with_copies, with_views=with_views
        )


def answer(store: Store, new_machine: NewMachine, question: Question) -> Graph | None:
    """None for text that is better read as a name: it describes no tensor, and cannot be evaluated."""
    if question.backward or any(end.kind == NodeKind.DERIVATIVE for end in question.ends):
        if describes_tensor(rules_of(store), question.text):
            raise InputError("a described call is followed forward only; for its derivative, trace its name")
        return None
    refuse_unknown_dtypes(store, question.text)
    asking = _Asking(store, new_machine, question)
    if run := asking.run(follows_views=question.unfold_all):
        return asking.graph(*(asking.to_ends(run) if question.ends else asking.to_work(run)))
    return None


class _Asking:
    def __init__(self, store: Store, new_machine: NewMachine, question: Question) -> None:
        self._store, self._new_machine, self._question = store, new_machine, question
        self._device = question.device or _DEFAULT_DEVICE
        plain = new_machine(store, self._device, {})
        self._changed = assumptions.checked(plain.assumptions, question.assume)
        self._modes = assumptions.checked_modes(plain.known_modes, question.under)

    def run(self, *, follows_views: bool) -> _Run | None:
        machine = self._new_machine(self._store, self._device, self._changed)
        machine.follows_views, machine.keeps_names = follows_views, bool(self._question.ends)
        machine.modes = self._modes
        try:
            evaluation = evaluate(machine, self._question.text)
        except OperandError as error:
            refuse_unknown_names(self._store, self._question.text, str(error))
            raise
        if (root := evaluation.root) is None:
            if not describes_tensor(rules_of(self._store), self._question.text):
                return None
            root = lone_visit(self._store, self._question.text, evaluation)
        _refuse_unfit(root)
        return _Run(machine, evaluation, root, Work(self._store, self._device, root))

    def to_work(self, run: _Run) -> tuple[_Run, Kept]:
        """A call that only copies shows its copying, and one that only views shows its views."""
        if self._question.unfold_all:
            return run, run.route(with_copies=True, with_views=True)
        if (kept := run.route()).does_work:
            return run, kept
        run = self.run(follows_views=True) or run
        kept = run.route(with_copies=True)
        return run, kept if kept.does_work else run.route(with_copies=True, with_views=True)

    def to_ends(self, run: _Run) -> tuple[_Run, Kept]:
        from opwalk.query.described.why_not import WhyNot, nearest_gaps

        ends = self._question.ends
        wanted = {end.id for end in ends}
        if kept := run.work.leading_to(lambda visit: visit.node.id in wanted):
            return run, kept
        gaps = nearest_gaps(self._store, run.root, ends, self._device)
        is_behind_a_view = any(gap.visit.is_incidental for gap in gaps) and not run.machine.follows_views
        if is_behind_a_view and (deeper := self.run(follows_views=True)):
            return self.to_ends(deeper)
        raise WhyNot(run.machine, run.evaluation).error(ends[0].name, gaps)

    def graph(self, run: _Run, kept: Kept) -> Graph:
        route, evaluation = calls_of(run.machine, kept, Reasons(self._store, self._device)), run.evaluation
        failure = None
        if raised := evaluation.raised:
            is_placed = raised.place and raised.place.file
            tree, file, line = (
                raised.place if raised.place and is_placed else (0, route.node.file, route.node.line)
            )
            failure = Failure(raised.message, tree, file, line)
        notes = [f"nothing is known of {text}" for text in evaluation.not_understood]
        assumed = assumptions.rested_on(run.machine, run.root, [call.node for call in route.walk()])
        returns = shown(evaluation.result)
        return graph_of(self._store, route, notes)._replace(
            raises=failure,
            result=None if failure else run.machine.result_of(evaluation.result),
            assumed=dict(sorted(assumed.items(), key=lambda entry: entry[0] not in self._changed)),
            evaluated=Evaluated(
                self._question.text, self._device, route, returns if any(map(str.isalnum, returns)) else ""
            ),
        )


def _refuse_unfit(root: Visit) -> None:
    """Only the user's own arguments: deeper down, a misfit more likely shows a gap in what is known here."""
    visit = root
    while len(visit.calls) == 1 and (visit.node.generated or visit.calls[0].kind in ("alias", "bind")):
        visit = visit.calls[0]
    # A binding that is written by hand may take more than its operators do.
    if visit.signatures and (visit.node.generated or visit.node.kind != NodeKind.BINDING):
        raise InputError(f"these arguments fit no signature of {root.node.name}:", visit.signatures)
