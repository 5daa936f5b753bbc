"""The answer for a bare name, which stands for its ordinary call."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import islice

from opwalk.base import limits
from opwalk.base.model import Arguments, EdgeKind, Graph, Node, NodeKind
from opwalk.evaluate.call import OperandError
from opwalk.evaluate.visits import Visit
from opwalk.query.above import operators_above
from opwalk.query.described.answer import to_derivatives
from opwalk.query.described.asking import Asking, Question, Run
from opwalk.query.described.devices import merged
from opwalk.query.described.ordinary import Ordinary, ordinary_call
from opwalk.query.described.work import Extent, Kept
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_CALLED_BY_NAME = (NodeKind.PYTHON, NodeKind.OPERATOR)
_MOST_OPERATORS = 4
_TRIES_FOR_A_CALLER = 8


def answer_name(store: Store, starts: Sequence[Node], question: Question) -> Graph:
    """With no device given: for that of its file, or else for each usual one on which it can run."""
    rules = rules_of(store)
    own = question.device or (
        starts[0].kind != NodeKind.PYTHON and rules.device_of_file(starts[0].file or "")
    )
    runnable, refused, call = list[Graph](), list[Graph](), None
    for device in [own] if own else rules.usual_devices:
        graph, kept = _on_device(store, starts, question._replace(device=device), call)
        if graph.raises or kept.lacks_kernel:
            refused.append(graph)
            continue
        runnable.append(graph)
        if graph.evaluated and graph.evaluated.arguments == Arguments.ORDINARY:
            call = graph.evaluated.text  # so that the next device's route is that of the same call
    return reduce(partial(merged, store), runnable or refused[:1])


def _on_device(
    store: Store, starts: Sequence[Node], question: Question, call: str | None
) -> tuple[Graph, Kept]:
    is_derivative = starts[0].kind == NodeKind.DERIVATIVE
    asking = Asking(store, question._replace(backward=question.backward or is_derivative))
    asking.machine.has_plain_arguments = True
    run = _ordinary(asking, question.text, starts, call) if starts[0].kind in _CALLED_BY_NAME else None
    run = run or _from_above(store, asking, starts) or _with_unknown_arguments(asking, starts)
    notes: list[str] = []
    if is_derivative:
        run.root.kind = EdgeKind.BACKWARD
    if is_derivative or (question.backward and not run.evaluation.raised):
        kept, notes = to_derivatives(run := run if is_derivative else asking.again(run, backward=True))
    else:
        run, kept = asking.to_work(run)
    if isinstance(run.opening, str):
        is_extensions = not store.sources[starts[0].tree].layout.marker and starts[0].kind == NodeKind.PYTHON
        opened = _with_options_open(asking, starts, question, run.opening) if is_extensions else None
        return asking.graph(run, kept, run.opening, Arguments.ORDINARY, notes, opened), kept
    start = run.opening
    if len(starts) > 1 and start.kind != NodeKind.OPERATOR:
        notes.append(f"this is one of {len(starts)} overloads; a FILE:LINE picks another")
    text = question.text or f"{start.file}:{start.line}"
    return asking.graph(run, kept, text, Arguments.UNKNOWN, notes), kept


def _ordinary(asking: Asking, typed: str, starts: Sequence[Node], call: str | None = None) -> Run | None:
    with suppress(OperandError):
        found = (
            Ordinary(call, asking.evaluate(call)) if call else ordinary_call(asking.machine, typed, starts)
        )
        if found and found.evaluation.root:
            return asking.run_of(found.text, found.evaluation, found.evaluation.root)
    return None


def _from_above(store: Store, asking: Asking, starts: Sequence[Node]) -> Run | None:
    """What Python cannot call is shown as the ordinary call of a nearby operator runs it."""
    wanted, is_derivative = {node.id for node in starts}, starts[0].kind == NodeKind.DERIVATIVE
    nearby = () if starts[0].kind in _CALLED_BY_NAME else operators_above(store, starts, asking.device)
    for operator in islice(nearby, _MOST_OPERATORS):
        if run := _ordinary(asking, "", [operator]):
            run = run._replace(start=frozenset(wanted))
            if (run := asking.again(run, backward=is_derivative)).root.node.id in wanted:
                return run
    return None


def _with_unknown_arguments(asking: Asking, starts: Sequence[Node]) -> Run:
    start = next((node for node in starts if asking.machine.cpp.library.is_built(node)), starts[0])
    evaluation = asking.evaluate(start)
    return asking.run_of(start, evaluation, evaluation.root or Visit(start, EdgeKind.CALL, None))


def _with_options_open(asking: Asking, starts: Sequence[Node], question: Question, plain: str) -> Kept | None:
    """An extension's optional arguments often choose its kernel, and no schema says which is usual."""
    forms = asking.machine.ordinary_forms(question.text, starts)
    if not forms or (text := str(forms[0].opened())) == plain or question.backward:
        return None
    with suppress(OperandError):
        evaluation = asking.evaluate(text, most_steps=limits.OPENED_STEPS)
        if evaluation.root:
            return asking.run_of(text, evaluation, evaluation.root).route(Extent.WORK)
    return None


class Arrivals:
    """Tries the ordinary calls of some names on one device."""

    def __init__(self, store: Store, ends: Sequence[Node], device: str | None) -> None:
        self._asking = Asking(store, Question("", device, ends=ends), most_steps=limits.CALLER_STEPS)

    def of(self, name: Node, *, backward: bool) -> Graph | None:
        """Its route to the ends, if it is sure to take that."""
        asking = self._asking
        asking.machine.has_plain_arguments = True
        found = ordinary_call(asking.machine, name.name, [name], most_tries=_TRIES_FOR_A_CALLER)
        if not (found and found.evaluation.root) or found.evaluation.not_understood:
            return None
        run = asking.run_of(found.text, found.evaluation, found.evaluation.root)
        run, kept = asking.to_ends(asking.again(run, backward=True) if backward else run)
        graph = kept and asking.graph(run, kept, found.text, Arguments.ORDINARY)
        return graph if graph and all(edge.certain for edge in graph.edges if edge.main) else None
