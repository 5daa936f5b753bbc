"""Evaluates a described call, and makes an answer of what it reached."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.model import Evaluated, Failure, Graph, Node
from opwalk.evaluate import assumptions
from opwalk.evaluate.call import evaluate
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.values import shown
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.query.described.conditions import Reasons
from opwalk.query.described.graph import calls_of, graph_of
from opwalk.query.described.work import Work
from opwalk.query.notation import describes_tensor
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store


class Question(NamedTuple):
    text: str
    device: str | None
    assume: Mapping[str, object]
    ends: Sequence[Node] = ()
    backward: bool = False
    unfold_all: bool = False


class _Run(NamedTuple):
    machine: Machine
    evaluation: Evaluation
    root: Visit
    work: Work


def answer(
    store: Store, new_machine: Callable[[Store, str, Mapping[str, object]], Machine], question: Question
) -> Graph | None:
    """None if the call reaches nothing that the trees define."""
    text, device = question.text, question.device or "cpu"
    if question.backward:
        if describes_tensor(rules_of(store), text):
            raise InputError("a described call is followed forward only; for its derivative, trace its name")
        return None
    changed = (
        assumptions.checked(new_machine(store, device, {}).assumptions, question.assume)
        if question.assume
        else {}
    )

    def run(*, follows_views: bool) -> _Run | None:
        machine = new_machine(store, device, changed)
        machine.follows_views = follows_views
        evaluation = evaluate(machine, text)
        root = evaluation.root
        return _Run(machine, evaluation, root, Work(store, device, root)) if root else None

    if (done := run(follows_views=question.unfold_all)) is None:
        return None
    _refuse_unfit(done)
    raised, everything = done.evaluation.raised, question.unfold_all
    kept = done.work.route(raised.visit if raised else None, with_copies=everything, with_views=everything)
    if not kept.weight:
        done = run(follows_views=True) or done
        raised = done.evaluation.raised
        kept = done.work.route(raised.visit if raised else None, with_copies=True)
        if not kept.does_work:
            kept = done.work.route(raised.visit if raised else None, with_copies=True, with_views=True)
    route, result = calls_of(kept, Reasons(store, device)), done.evaluation.result
    place = raised.place if raised and raised.place and raised.place.file else None
    return graph_of(store, route, ())._replace(
        raises=Failure(raised.message, *(place or (0, route.node.file, route.node.line))) if raised else None,
        result=None if raised else done.machine.result_of(result),
        assumed=assumptions.rested_on(done.machine, done.root),
        evaluated=Evaluated(text, device, route, shown(result)),
    )


def _refuse_unfit(done: _Run) -> None:
    """Deeper down, it more likely shows a gap in what is known here than a fault in the call."""
    visit = done.root
    while len(visit.calls) == 1 and visit.node.generated | (visit.calls[0].kind in ("alias", "bind")):
        visit = visit.calls[0]
    if visit.signatures:
        raise InputError(f"these arguments fit no signature of {done.root.node.name}:", visit.signatures)
