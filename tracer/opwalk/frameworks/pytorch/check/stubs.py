"""Rules for dispatch stubs: each exists, and has a kernel for every device that reaches it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice, takewhile

from opwalk.base.findings import Finding
from opwalk.base.guards import BUILT_WITH
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, cited
from opwalk.features.check.context import times_named
from opwalk.features.check.findings import conditional, finding
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.arrivals import USUAL_DEVICES, Arrival, Arrivals, is_last_resort
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.check.kernels import is_from_schema_file
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, DEVICE_KEYS, device_of_file, device_of_key
from opwalk.frameworks.pytorch.link.table import Missing
from opwalk.frameworks.pytorch.query.dispatcher import serving

_KERNEL_SUFFIXES = ("kernel", "kernel_{}", "{}_kernel", "kernel_impl", "{}", "kernel_{}_impl")
_FARTHEST_OPERATOR = 8
_FARTHEST_DOUBTFUL = 4
# For one stub and device, these many operators are tried, or as many as take these steps.
_MOST_OPERATORS, _MOST_STEPS = 24, 3000


def unknown_stubs(context: TorchContext) -> Iterator[Finding]:
    stubs = [node for node in context.store.nodes(NodeKind.STUB) if node.file]
    names = {stub.name for stub in stubs}
    for place, gap in context.gaps(Missing.STUB) if context.has_framework else ():
        name = gap.symbol.rpartition("::")[2]
        message = (
            f"a {gap.key} kernel is registered for the stub {gap.symbol}, which is not declared; add "
            f"{terms.STUB_DECLARATION} or correct the name"
        ) + context.nearest(name, names)
        doubt = conditional(gap.condition) or context.perhaps_unread(name, place)
        if not context.has_kernels:
            doubt = "a wheel lacks some of the framework's headers"
        if name in names:
            doubt = doubt or "there is one in another namespace"
        yield finding(place, "unknown-stub", gap.symbol, message, doubt=doubt)
    for stub in stubs:
        halves = {symbol.declared for symbol in context.symbols.stubs(stub.name)}
        # Registering needs only the declaration, and the generator defines the stubs that it calls.
        users = context.store.in_edges(stub.id) if len(halves) == 1 else []
        if any(map(is_from_schema_file, context.kernels(stub))):
            continue
        if users and (context.has_framework or True in halves):
            lacking = terms.STUB_DEFINITION if True in halves else terms.STUB_DECLARATION
            message = f"the stub {stub.name} is used at {cited(users[0])} but has no {lacking}; add one"
            doubt = None if any(map(_is_always_built, users)) else "only some builds use it"
            doubt = doubt or context.perhaps_unread(stub.name, cited(stub))
            yield finding(cited(stub), "unknown-stub", stub.name, message, doubt=doubt)


def missing_stub_kernels(context: TorchContext) -> Iterator[Finding]:
    store = context.store
    devices = dict.fromkeys((*USUAL_DEVICES, "mps", *context.options.devices))
    arrivals = cache(partial(Arrivals, store))
    for stub in store.nodes(NodeKind.STUB):
        if not stub.file or not (context.has_kernels or stub.tree in context.own_trees):
            continue  # its registrations cannot be seen
        served = {edge.key for edge in context.kernels(stub)}
        if not served and (found := _without_any_kernel(context, stub)):
            yield found
            continue
        for device in devices:
            if DEVICE_KEYS[device] not in served and (found := _missing_on(context, arrivals, stub, device)):
                yield found


def _is_always_built(edge: Edge) -> bool:
    return not any(clause[0] == BUILT_WITH for clause in edge.clauses)


def _missing_on(
    context: TorchContext, arrivals: Callable[[str], Arrivals], stub: Node, device: str
) -> Finding | None:
    routes = list(islice(_routes(context, stub, device), _MOST_OPERATORS))
    # A kernel that was written for the stub and that nothing uses settles whether the device gets there.
    if routes and (orphan := _unused_kernel(context, stub, device)):
        return _reported(context, routes[0], device, Arrival(), orphan)
    last_step = arrivals(device).steps + _MOST_STEPS if routes else 0
    for route in takewhile(lambda _: arrivals(device).steps < last_step, routes):
        # A composite kernel is offered every device, and a far caller may know what it passes.
        is_near = route[0].key not in ALIAS_KEYS and len(route) <= _FARTHEST_DOUBTFUL
        arrival = arrivals(device).by(route) if is_near or is_last_resort(route) else None
        if arrival and not arrival.doubt:
            return _reported(context, route, device, arrival)
        if arrival and is_near and not arrival.is_chosen:
            is_promised = device in (*USUAL_DEVICES, *context.options.devices)
            call = arrivals(device).by_ordinary_call(route) if is_promised else None
            return _reported(context, route, device, Arrival(call=call) if call else arrival)
    return None


def _reported(
    context: TorchContext, route: Sequence[Edge], device: str, arrival: Arrival, orphan: Node | None = None
) -> Finding:
    place, key, stub = cited(route[-1]), DEVICE_KEYS[device], context.store.node(route[-1].target)
    callers = [context.store.node(edge.source) for edge in route]
    shown = arrival.call or " → ".join(node.name for node in callers if not node.plumbing)
    advice = f"add a REGISTER_DISPATCH for it, or keep {device} away"
    if orphan:
        advice = f"register {orphan.name}, which nothing uses, in {orphan.file}"
    built = (c[1:] for edge in (route[-1:] if orphan else route) for c in edge.clauses if c[0] == BUILT_WITH)
    condition = next(filter(None, [*built, *(node.condition for node in callers if not orphan)]), None)
    doubt = arrival.doubt or conditional(condition) or context.perhaps_unread(stub.name, place)
    message = f"{stub.name} has no {key} kernel, but {shown} reaches it on {device}; {advice}"
    return finding(place, "missing-stub-kernel", stub.name, message, key=key, doubt=doubt)


def _unused_kernel(context: TorchContext, stub: Node, device: str) -> Node | None:
    store, base = context.store, stub.name.removesuffix("_stub")
    for name in (f"{base}_{suffix.format(device)}" for suffix in _KERNEL_SUFFIXES):
        for node in store.by_name(name):
            is_candidate = node.kind == NodeKind.FUNCTION and not node.condition and not node.generated
            if is_candidate and device_of_file(node.file or "") == device and not store.fan_in(node.id):
                # A use that the index missed would still show in the text.
                text = context.text(node.tree, node.file or "")
                if times_named(name, text) == 1:
                    return node
    return None


def _without_any_kernel(context: TorchContext, stub: Node) -> Finding | None:
    """Whichever branch and device lead to it, the call fails."""
    for call in context.store.in_edges(stub.id):
        caller = context.store.node(call.source)
        if not caller.condition and _is_always_built(call):
            message = f"{stub.name} has no kernel for any device, but {caller.name} uses it; register one"
            doubt = context.perhaps_unread(stub.name, cited(call))
            return finding(cited(call), "missing-stub-kernel", stub.name, message, doubt=doubt)
    return None


def _routes(context: TorchContext, stub: Node, device: str) -> Iterator[tuple[Edge, ...]]:
    """By the index's edges, shortest first: an operator's dispatch edge for the device, then calls."""
    store = context.store
    pending: list[tuple[str, tuple[Edge, ...]]] = [(stub.id, ())]
    seen = set()
    for target, route in pending:
        for edge in store.in_edges(target) if len(route) < _FARTHEST_OPERATOR else ():
            caller = store.node(edge.source)
            is_for_device = device_of_file(caller.file or "") in (None, device)
            if caller.kind == NodeKind.OPERATOR and route and _is_taken(context, edge, caller, device):
                yield (edge, *route)
            elif (
                caller.kind in (NodeKind.FUNCTION, NodeKind.KERNEL)
                and is_for_device
                and caller.id not in seen
            ):
                seen.add(caller.id)
                pending.append((caller.id, (edge, *route)))


def _is_taken(context: TorchContext, entry: Edge, operator: Node, device: str) -> bool:
    if entry.kind != EdgeKind.DISPATCH or device_of_key(entry.key or "") == device:
        return entry.kind == EdgeKind.DISPATCH
    # A backend that covers only some operators is not promised by a composite kernel.
    is_composite = entry.key in ALIAS_KEYS and device in USUAL_DEVICES
    return is_composite and entry in serving(context.kernels(operator), DEVICE_KEYS[device])
