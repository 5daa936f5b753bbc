"""The answer for a described call."""

from opwalk.base.errors import InputError, NotFoundError
from opwalk.base.model import Arguments, EdgeKind, Graph, NodeKind
from opwalk.evaluate.call import OperandError, tensors_in
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.query.described.asking import Asking, Question, Run
from opwalk.query.described.mistakes import lone_visit, refuse_unknown_dtypes, refuse_unknown_names
from opwalk.query.described.work import Extent, Kept
from opwalk.query.notation import describes_tensor
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_RENAMING = (EdgeKind.ALIAS, EdgeKind.BIND)


def answer(store: Store, question: Question) -> Graph | None:
    """None for text that is better read as a name: it describes no tensor, and cannot be evaluated."""
    text = question.text
    refuse_unknown_dtypes(store, text)
    backward = question.backward or any(end.kind == NodeKind.DERIVATIVE for end in question.ends)
    asking = Asking(store, question._replace(backward=backward))
    try:
        evaluation = asking.evaluate(text, follows_views=question.unfold_all, backward=backward)
    except OperandError as error:
        refuse_unknown_names(store, text, str(error))
        raise
    if not question.device and (device := _device_of_operands(asking, evaluation)):
        return answer(store, question._replace(device=device))
    if evaluation.root is None and not describes_tensor(rules_of(store), text):
        return None
    run = asking.run_of(text, evaluation, evaluation.root or lone_visit(store, text, evaluation))
    _refuse_unfit(run.root)
    notes: list[str] = []
    if question.ends:
        run, kept = _to_ends(store, asking, run, question)
    elif question.unfold_all:
        kept = run.route(Extent.VIEWS)
    elif backward and not evaluation.raised:
        kept, notes = to_derivatives(run)
    else:
        run, kept = asking.to_work(run)
    return asking.graph(run, kept, text, Arguments.DESCRIBED, notes)


def _device_of_operands(asking: Asking, evaluation: Evaluation) -> str | None:
    """The one that the call itself puts all its tensors on, unless that is the default."""
    devices = set(map(asking.machine.device_of, tensors_in(evaluation.operands)))
    return devices.pop() if len(devices) == 1 and asking.device not in devices else None


def to_derivatives(run: Run) -> tuple[Kept, list[str]]:
    """That there is none is said only of a route that is whole."""
    if (kept := run.work.derivatives()) is None:
        raise NotFoundError(f"{run.root.node.name} records no derivative; it is not differentiable")
    is_found = any(visit.kind == EdgeKind.BACKWARD for visit in run.root.walk())
    return kept, ["its derivative is unknown: it comes from code that is not followed"] * (not is_found)


def _to_ends(store: Store, asking: Asking, run: Run, question: Question) -> tuple[Run, Kept]:
    from opwalk.query.described.why_not import WhyNot, nearest_gaps

    run, kept = asking.to_ends(run)
    if kept is None:
        gaps = nearest_gaps(store, run.root, question.ends, asking.device)
        raise WhyNot(asking.machine, run.evaluation).error(question.ends[0].name, gaps)
    return run, kept


def _refuse_unfit(root: Visit) -> None:
    """Only the user's own arguments: deeper down, a misfit more likely shows a gap in what is known here."""
    visit = root
    while len(visit.calls) == 1 and (visit.node.generated or visit.calls[0].kind in _RENAMING):
        visit = visit.calls[0]
    # A binding that is written by hand may take more than its operators do.
    if visit.signatures and (visit.node.generated or visit.node.kind != NodeKind.BINDING):
        raise InputError(f"these arguments fit no signature of {root.node.name}:", visit.signatures)
