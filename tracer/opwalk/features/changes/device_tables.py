"""A dispatch table for one device, with the dtypes that its kernel accepts.

A kernel may have several dtype switches, branches beside them, and promotion before them. So the operator's
ordinary call is evaluated once for each dtype.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from opwalk.base.changes import SupportStatus
from opwalk.base.errors import OpwalkError
from opwalk.base.model import DispatchTable, Node, NodeKind, Reason, TableRow
from opwalk.evaluate.call import evaluate, ready
from opwalk.evaluate.values import Enumerator
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.features.changes.rules import ChangeRules
from opwalk.query.described.ordinary import ordinary_call
from opwalk.query.rules import new_machine, rules_of
from opwalk.store.graph import Store

_USUAL_DTYPE = "f32"


def device_table(store: Store, rules: ChangeRules, table: DispatchTable, device: str) -> DispatchTable:
    query, operator = rules_of(store), table.operator
    key = query.devices[device]
    others = tuple(other for other in query.devices.values() if other != key)
    own = [row for row in table.rows if row.key == key] or rules.table_rows(store, operator, key)
    rest = [row for row in table.rows if row.key != key and not row.key.endswith(others)]
    if rules.support(store, operator, device).status == SupportStatus.MISSING:
        own = [row._replace(note=row.note or "it only raises an error") if row.kernel else row for row in own]
    elif own[0].kernel and own[0].reason != Reason.FALLBACK:
        with suppress(OpwalkError):  # the framework has no evaluator, or the call cannot be made
            own[0] = _with_dtypes(own[0], dict(_verdicts(store, operator, device)))
    return table._replace(rows=(*own, *rest))


def _with_dtypes(row: TableRow, verdicts: dict[str, bool | None]) -> TableRow:
    accepted = tuple(name for name, verdict in verdicts.items() if verdict)
    unknown = [name for name, verdict in verdicts.items() if verdict is None]
    if not accepted:
        return row._replace(note=row.note or "its dtypes are unknown")
    return row._replace(dtypes=accepted, note=f"unknown for {', '.join(unknown)}" if unknown else row.note)


def _verdicts(store: Store, operator: Node, device: str) -> Iterator[tuple[str, bool | None]]:
    dtypes, machine = rules_of(store).described_dtypes, ready(new_machine(store, device, {}))
    machine.has_plain_arguments = True
    found = ordinary_call(machine, operator.name, [operator])
    written = re.findall(rf"\b({'|'.join(dtypes)})\[", found.text) if found else []
    if not (found and written):
        return
    # Indices and masks keep their dtypes.
    data = re.compile(rf"\b{_USUAL_DTYPE if _USUAL_DTYPE in written else written[0]}\[")
    for dtype in dtypes:
        with suppress(OpwalkError):  # this framework lacks the dtype
            tensor = machine.result_of(evaluate(machine, f"{dtype}[1]").result)
            if tensor and tensor.dtype:
                yield tensor.dtype, _is_accepted(evaluate(machine, data.sub(f"{dtype}[", found.text)))


def _is_accepted(evaluation: Evaluation) -> bool | None:
    """None if the route is lost, or gets to its work only on an open condition."""
    if evaluation.raised or evaluation.root is None:
        return False if evaluation.raised else None
    if any(map(_may_refuse, evaluation.root.walk())):
        return None
    sure = [visit for visit in _certain(evaluation.root) if not visit.is_incidental]
    if any(visit.computes or visit.node.kind == NodeKind.KERNEL for visit in sure):
        return True
    every = [visit for visit in evaluation.root.walk() if not visit.in_test]
    return None if any(visit.cut or visit.computes or visit.node.file is None for visit in every) else True


def _may_refuse(visit: Visit) -> bool:
    """A dtype switch with no case for its subject, on one side of an open condition."""
    facts = (fact for each in visit.decisions if each.truth is False for fact in each.facts)
    return visit.computes and any([*map(type, fact.operands)] == [Enumerator] for fact in facts)


def _certain(visit: Visit) -> Iterator[Visit]:
    yield visit
    for call in visit.calls:
        if call.is_certain:
            yield from _certain(call)
