"""Pinned routes: a name or a call, on a device, must pass through some functions and never reach others."""

import os
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from opwalk.base import limits
from opwalk.base.errors import AmbiguousError, InputError, NotFoundError
from opwalk.base.findings import Finding
from opwalk.base.model import EdgeKind, Node, NodeKind, Place, cited
from opwalk.base.traits import EdgeTrait
from opwalk.evaluate.call import OperandError
from opwalk.features.check.call_pins import Break, PinnedCall
from opwalk.features.check.context import Context
from opwalk.features.check.findings import finding, nearest
from opwalk.features.check.options import Pin, is_named
from opwalk.query.frontier import Frontier
from opwalk.query.names import candidates
from opwalk.query.notation import describes_tensor, is_described
from opwalk.query.rules import rules_of


def broken_routes(context: Context) -> Iterator[Finding]:
    for pin in context.options.pins:
        key = pin.device and rules_of(context.store).devices[pin.device]
        subject = f"{pin.name}{f' on {pin.device}' if pin.device else ''}"
        for problem, place, doubt in _breaks(context, pin):
            place = place if place and place.file else _pin_place(context, pin)
            yield finding(place, "broken-route", pin.name, f"{subject} {problem}", key=key, doubt=doubt)


def _breaks(context: Context, pin: Pin) -> Iterator[Break]:
    store, rules = context.store, rules_of(context.store)
    try:
        # A misspelt name would never be reached, so its pin could not fail.
        for name in pin.never:
            with suppress(AmbiguousError):
                candidates(store, name)
        if is_described(rules, pin.name):
            call = PinnedCall(context, pin)
            if call.evaluation.root:
                yield from call.breaks(call.evaluation.root)
                return
        if describes_tensor(rules, pin.name) or pin.assume or pin.under:
            yield "is pinned, but is not a call that opwalk can evaluate", None, None
        else:
            yield from _name_breaks(context, pin, candidates(store, pin.name))
    except NotFoundError as error:
        hint = f"; the nearest name is {error.suggestions[0].split()[0]}" if error.suggestions else ""
        yield f"is pinned, but {str(error).partition(';')[0]}{hint}", None, None
    except OperandError as error:
        yield f"is pinned, but {error}", None, None
    except InputError as error:
        raise InputError(f"{context.options.file}: the pin {pin.name}: {error}", error.details) from None


def _name_breaks(context: Context, pin: Pin, starts: list[Node]) -> Iterator[Break]:
    """A name stands for every call, so it is enough that some route exists."""
    stops, beyond = _follow(context, pin, starts) if pin.through else (tuple(starts), [])
    if len(stops) <= len(pin.through):
        wanted, last = pin.through[len(stops) - 1], stops[-1]
        dispatchers = (node for node in beyond if node.kind in (NodeKind.STUB, NodeKind.OPERATOR))
        unserved = [node.name for node in dispatchers if not _next(context, node, pin)]
        problem = (
            f"must pass through {' → '.join(pin.through)}, but the last hop that resolves is "
            f"{last.name}, from which {wanted} is not reached"
            + (f"; {unserved[0]} has no kernel for it" if unserved else "")
            + f"; mend the route or the pin{nearest(wanted, (node.name for node in beyond))}"
        )
        yield problem, cited(last), None
    for name in pin.never:
        stops, _ = _follow(context, replace(pin, through=(name,)), starts)
        if len(stops) > 1:
            yield f"must never reach {name}, but some route does; describe the call to narrow it", None, None


def _follow(context: Context, pin: Pin, starts: list[Node]) -> tuple[tuple[Node, ...], list[Node]]:
    """The start and each pinned function that is met, and what can be reached from the last of them."""
    queue = Frontier[tuple[Node, tuple[Node, ...], int]]()
    depths: dict[tuple[str, int], int] = {}
    beyond: dict[int, list[Node]] = {}
    furthest: tuple[Node, ...] = (starts[0],)

    def visit(node: Node, stops: tuple[Node, ...], depth: int) -> None:
        if depth < depths.get((node.id, len(stops)), limits.PIN_HOPS + 1):
            depths[node.id, len(stops)] = depth
            # From the furthest stop first, so that a sound route is confirmed in few steps.
            queue.push(depth - len(stops) * (limits.PIN_HOPS + 1), (node, stops, depth))

    for start in starts:
        visit(start, (start,), 0)
    for _, (node, stops, depth) in queue:
        wanted = pin.through[len(stops) - 1]
        beyond.setdefault(len(stops), []).append(node)
        if is_named(node, wanted) and (depth or len(stops) == 1):
            # An operator and its kernel often share a name, and the kernel is the better place to show.
            is_better = len(stops) + 1 == len(furthest) and furthest[-1].kind != NodeKind.FUNCTION
            if is_better or len(stops) >= len(furthest):
                furthest = (*stops, node)
            if len(stops) == len(pin.through):
                break
            visit(node, (*stops, node), 0)
        for callee in _next(context, node, pin):
            visit(callee, stops, depth + 1)
    return furthest, beyond.get(len(furthest), [])


def _next(context: Context, node: Node, pin: Pin) -> list[Node]:
    store, rules = context.store, rules_of(context.store)
    edges = store.out_edges(node.id)
    wants_derivative = any(map(context.is_derivative_name, pin.through))
    taken = [edge for edge in edges if edge.kind == EdgeKind.BACKWARD and wants_derivative]
    if node.kind in (NodeKind.OPERATOR, NodeKind.STUB) and pin.device:
        taken += rules.serving(edges, rules.devices[pin.device])
    else:
        aside = EdgeTrait.CHECK | EdgeTrait.NOT_EAGER
        taken += [edge for edge in edges if edge.kind != EdgeKind.BACKWARD and not edge.traits & aside]
    store.load(edge.target for edge in taken)
    callees = [store.node(edge.target) for edge in taken]
    return [n for n in callees if n.kind != NodeKind.UNRESOLVED and rules.may_run_on(n, pin.device)]


def _pin_place(context: Context, pin: Pin) -> Place:
    """The pin's own line, as a path from the last tree."""
    tree = len(context.store.trees) - 1
    path = os.path.relpath(context.options.file or ".", context.store.trees[tree].root)
    lines = context.lines(tree, path)
    return Place(tree, path, next((at for at, line in enumerate(lines, 1) if pin.name in line), 1))
