"""Finds an ordinary call for a bare name: the first that its own source does not refuse."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from opwalk.base import limits
from opwalk.base.model import Node
from opwalk.evaluate.call import OperandError, evaluate
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.visits import Evaluation
from opwalk.query.frontier import Frontier

if TYPE_CHECKING:
    from opwalk.evaluate.forms import Form


class Ordinary(NamedTuple):
    text: str
    evaluation: Evaluation


class _Fault(NamedTuple):
    message: str
    identity: Hashable
    is_harmless: bool = False  # the call is sound, but does nothing


def ordinary_call(
    machine: Machine, typed: str, nodes: Sequence[Node], most_tries: int = limits.ORDINARY_CALLS
) -> Ordinary | None:
    """Each refusal says what to change next. The call that passed the most tests is mended first."""
    forms = machine.ordinary_forms(typed, nodes)
    queue: Frontier[Form] = Frontier(forms[:1])
    tried, met = set[str](), set[Hashable]()
    steps, idle = 0, None
    for _, form in queue:
        if len(tried) == most_tries or steps > limits.ORDINARY_STEPS:
            break
        if (text := str(form)) in tried:
            continue
        tried.add(text)
        try:
            evaluation = evaluate(machine, text)
        except OperandError as error:
            fault: _Fault | None = _Fault(str(error), error.place)
        else:
            if evaluation.root is None and not evaluation.raised:
                return None  # a primitive stands in for all of it
            if (fault := _fault_of(machine, evaluation)) is None:
                return Ordinary(text, evaluation)
            idle = idle or (Ordinary(text, evaluation) if fault.is_harmless else None)
        steps += machine.steps
        if fault and fault.identity not in met:
            met.add(fault.identity)
            for mended in form.mended(fault.message, only_as_asked=fault.is_harmless):
                queue.push(-len(machine.tested), mended)
        for other in forms[1:] if len(tried) == 1 else ():
            queue.push(1, other)
    return idle


def _fault_of(machine: Machine, evaluation: Evaluation) -> _Fault | None:
    if raised := evaluation.raised:
        return _Fault(raised.message, raised.place)
    assert evaluation.root
    for visit in evaluation.root.walk():
        if visit.signatures and visit.is_certain:
            return _Fault(" ".join(visit.signatures), visit.node.id)
    objection = machine.objection(evaluation)
    return _Fault(objection, objection, is_harmless=True) if objection else None
