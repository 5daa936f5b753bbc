"""Where unknown template arguments leave many specializations that end alike, one stands for them all."""

from collections.abc import Hashable

from opwalk.base.model import Call


def with_one_of_each(call: Call) -> Call:
    groups: dict[Hashable, list[Call]] = {}
    for at, inner in enumerate(call.calls):
        groups.setdefault(_likeness(inner) or at, []).append(with_one_of_each(inner))
    calls = (_standing_for(group) for group in groups.values())
    return call._replace(calls=tuple(calls))


def _likeness(call: Call) -> Hashable:
    """None unless it is a specialization that only may run."""
    if not (call.is_open and call.edge and call.node.signature.startswith("<")):
        return None
    ends = frozenset((each.node.id, each.cut) for each in call.walk() if not each.calls)
    return call.node.qualified, call.edge.line, ends


def _standing_for(group: list[Call]) -> Call:
    call = next((each for each in group if each.edge and each.edge.main), group[0])
    if len(group) == 1 or not call.edge:
        return call
    told = f"one of {len(group)} specializations that end alike"
    return call._replace(edge=call.edge._replace(because="; ".join(filter(None, (told, call.edge.because)))))
