"""The kernels that an extension's optional arguments select, added to the route of its ordinary call."""

from opwalk.base.model import Call, NodeKind

_BECAUSE = "with other arguments"


def with_other_kernels(ordinary: Call, opened: Call) -> Call:
    """`opened` is the route of the same call with nothing known of any argument."""
    shown = {call.node.id for call in ordinary.walk()}
    kernels = (call.node for call in opened.walk() if call.node.kind == NodeKind.KERNEL)
    new = {kernel.id for kernel in kernels if kernel.tree == ordinary.node.tree} - shown
    return _joined(ordinary, opened, new) if new and ordinary.node.id == opened.node.id else ordinary


def _joined(ours: Call, theirs: Call, new: set[str]) -> Call:
    calls = list(ours.calls)
    for call in theirs.calls:
        twin = next((at for at, each in enumerate(calls) if each.node.id == call.node.id), None)
        if twin is not None:
            calls[twin] = _joined(calls[twin], call, new)
        elif (added := _to_new_kernels(call, new)) and added.edge:
            calls.append(added._replace(edge=added.edge._replace(because=_BECAUSE), is_open=True))
    return ours._replace(calls=tuple(calls))


def _to_new_kernels(call: Call, new: set[str]) -> Call | None:
    calls = tuple(filter(None, (_to_new_kernels(each, new) for each in call.calls)))
    if not call.edge or not (calls or call.node.id in new):
        return None
    return call._replace(edge=call.edge._replace(main=False, certain=False), calls=calls, weight=0)
